"""Stored results as files: NetCDF, NWB and bundles."""

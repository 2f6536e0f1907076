"""Results as datasets, tables and files. The client uses the same code."""

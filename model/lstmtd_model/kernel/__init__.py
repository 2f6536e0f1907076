"""Runs any kind's equations on many networks at once: on NumPy, or compiled to vector code."""

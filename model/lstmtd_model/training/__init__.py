"""Trains populations of networks, a few blocks at a time."""

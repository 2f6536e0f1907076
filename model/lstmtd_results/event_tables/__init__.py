"""Reads a lab's own tables of events and signals."""

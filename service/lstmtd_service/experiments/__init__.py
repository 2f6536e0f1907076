"""Admits, submits and probes experiments: the steps between a route and the store."""

"""The HTTP API, its SQL store, and the jobs that train networks."""

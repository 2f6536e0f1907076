"""Alembic migrations, which the server applies at start-up."""

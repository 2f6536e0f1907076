"""Leases, which give each experiment one coordinator. The database's clock judges them.

A lease is for all experiments that need the same models, since servers may have different ones. It
only saves work: two coordinators at once could corrupt nothing, since each commit is checked.
"""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import leases


def take(connection: Connection, name: str, holder: str, seconds: float) -> bool:
    """Take the lease if it is free, or renew it."""
    now: sa.ColumnElement[float] = sa.cast(
        sa.extract("epoch", sa.func.clock_timestamp()), sa.Double
    )
    if connection.dialect.name == "sqlite":
        now = (sa.func.julianday("now") - 2440587.5) * 86400
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    first = dialect.insert(leases).values(name=name, holder=holder, expires_at=0)
    connection.execute(first.on_conflict_do_nothing())
    free = (leases.c.holder == holder) | (leases.c.expires_at < now)
    update = (
        leases.update()
        .where(leases.c.name == name, free)
        .values(holder=holder, expires_at=now + seconds)
    )
    return connection.execute(update).rowcount == 1


def release(connection: Connection, holder: str) -> None:
    connection.execute(leases.update().where(leases.c.holder == holder).values(expires_at=0))


def remove(connection: Connection, name: str, holder: str) -> None:
    connection.execute(leases.delete().where(leases.c.name == name, leases.c.holder == holder))

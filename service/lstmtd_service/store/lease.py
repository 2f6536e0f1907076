"""The lease that makes one coordinator the only one, judged by the database's clock.

It only saves work: two coordinators at once could not corrupt anything, since commits are fenced.
"""

from typing import Any

import sqlalchemy as sa

from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import leases

_OURS = leases.c.name == "coordinator"


def take(connection: Connection, holder: str, seconds: float) -> bool:
    """Take the lease if it is free, or renew it."""
    now: Any = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
    if connection.dialect.name == "sqlite":
        now = (sa.func.julianday("now") - 2440587.5) * 86400
    free = (leases.c.holder == holder) | (leases.c.expires_at < now)
    update = leases.update().where(_OURS, free).values(holder=holder, expires_at=now + seconds)
    return connection.execute(update).rowcount == 1


def release(connection: Connection, holder: str) -> None:
    connection.execute(leases.update().where(_OURS, leases.c.holder == holder).values(expires_at=0))

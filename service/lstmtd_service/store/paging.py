"""Pages that stay put while rows come and go."""

import sqlalchemy as sa

from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import Query, Typed, typed

Position = tuple[float, str] | None  # the time and id of the last row of the page before


def newest_first(
    connection: Connection,
    kind: type[Typed],
    query: Query,
    table: sa.Table,
    after: Position,
    limit: int,
) -> list[Typed]:
    order = table.c.created_at, table.c.id
    query = query.order_by(*(column.desc() for column in order)).limit(limit)
    query = query.where(sa.tuple_(*order) < after) if after else query
    return [typed(kind, row) for row in connection.execute(query)]

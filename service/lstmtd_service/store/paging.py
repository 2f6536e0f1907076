"""Pages that stay put while rows come and go."""

from typing import Any

import sqlalchemy as sa


def newest_first(query: Any, table: sa.Table, after: tuple[float, str] | None, limit: int) -> Any:
    order = table.c.created_at, table.c.id
    query = query.order_by(*(column.desc() for column in order)).limit(limit)
    return query.where(sa.tuple_(*order) < after) if after else query

"""Deleting. A thing is hidden at once, and its rows go once nothing needs them.

A hidden experiment may still train for a child, be open to another owner's link, or be an import
that is not whole yet.
"""

import time
from contextvars import ContextVar

import sqlalchemy as sa

from lstmtd_results.schemas import ACTIVE
from lstmtd_service.store import tables
from lstmtd_service.store.database import BATCH_BYTES, Connection, Database
from lstmtd_service.store.tables import experiments, links

IMPORTING = "importing"  # a status that no user sees
_SILENT_IMPORT_S = 600
_ROWS_A_TURN = 2000
_LARGE = (
    tables.traces.c.data,
    tables.trial_chunks.c.responses,
    tables.curve_chunks.c.data,
    tables.cohorts.c.checkpoint,
)

# The id of what the current request's link opens, which it sees even if that is hidden.
linked_id: ContextVar[str | None] = ContextVar("linked_id", default=None)


def hide(
    connection: Connection, table: sa.Table, owner: str, *where: sa.ColumnElement[bool]
) -> None:
    """The links that `owner` made to these things end with them."""
    chosen = sa.select(table.c.id).where(*where)
    connection.execute(links.delete().where(links.c.owner == owner, links.c.target_id.in_(chosen)))
    connection.execute(table.update().where(*where).values(hidden=True, idempotency_key=None))


def remove_hidden(database: Database) -> None:
    """In short transactions, so that a large experiment keeps no other writer waiting."""
    now = time.time()
    importing = (experiments.c.status == IMPORTING) & (
        experiments.c.created_at > now - _SILENT_IMPORT_S
    )
    for table in tables.probes, tables.predictions, experiments:
        linked = sa.exists().where(links.c.target_id == table.c.id, links.c.expires_at > now)
        needed: sa.ColumnElement[bool]
        if table is experiments:
            needed = importing | experiments.c.status.in_(ACTIVE)
        else:
            needed = sa.exists().where(experiments.c.id == table.c.experiment_id, importing)
        with database.read() as connection:
            query = sa.select(table.c.id).where(table.c.hidden == sa.true(), ~linked, ~needed)
            unwanted = connection.execute(query).scalars().all()
        for key in unwanted:
            gone = False
            while not gone:
                with database.write_in_turn() as connection:
                    if gone := table is not experiments or _remove_arrays(connection, key):
                        connection.execute(table.delete().where(table.c.id == key))


def _remove_arrays(connection: Connection, experiment_id: str) -> bool:
    """Delete a turn's worth of an experiment's large rows, and return whether that was all."""
    room = BATCH_BYTES
    for blob in _LARGE:
        key, own = blob.table.primary_key.columns, blob.table.c.experiment_id == experiment_id
        sizes = sa.select(sa.func.length(blob), *key).where(own).order_by(*key).limit(_ROWS_A_TURN)
        last = None
        for size, *place in connection.execute(sizes).all():
            room, last = room - max(size or 0, BATCH_BYTES // _ROWS_A_TURN), tuple(place)
            if room <= 0:
                break
        if last:
            connection.execute(blob.table.delete().where(own, sa.tuple_(*key) <= last))
        if room <= 0:
            return False
    return True

"""Stored probes and predictions: each a description and an array."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import experiments, idempotency, recordings, removal
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import Position, newest_first
from lstmtd_service.store.rows import Owned, PredictionRow, ProbeRow, typed
from lstmtd_service.store.tables import predictions, probes

Table = sa.Table
Description = dict[str, Any]  # the JSON of an answer, but for its id and its arrays


def add(
    connection: Connection,
    table: sa.Table,
    description: Description,
    values: Array,
    requester: idempotency.Requester,
) -> tuple[str, Description, Array]:
    """What is stored under the request's key: this answer, or the one from its first sending."""
    idempotency.lock_owner(connection, requester)
    if earlier := idempotency.made_before(connection, table, requester):
        return earlier, *load(connection, table, earlier)
    experiments.lock_visible(connection, description["experiment_id"])
    if "recording_id" in table.c:
        recordings.find(connection, description["recording_id"], lock=True)
    return (
        insert(connection, table, description, blobs.pack(values), requester),
        description,
        values,
    )


def insert(
    connection: Connection,
    table: sa.Table,
    description: Description,
    data: bytes,
    requester: idempotency.Requester,
    *,
    hidden: bool = False,
) -> str:
    answer_id = secrets.token_hex(8)
    row: dict[str, object] = {"id": answer_id, "description": description, "data": data}
    row |= {
        name: description[name] for name in ("experiment_id", "recording_id") if name in table.c
    }
    row |= {"hidden": hidden, "created_at": time.time()}
    connection.execute(table.insert(), requester._asdict() | row)
    return answer_id


def reveal_probes(connection: Connection, experiment_id: str) -> None:
    connection.execute(
        probes.update().where(probes.c.experiment_id == experiment_id), {"hidden": False}
    )


def find(connection: Connection, table: sa.Table, answer_id: str, *, lock: bool = False) -> Owned:
    query = sa.select(table.c.id, table.c.owner, table.c.hidden).where(table.c.id == answer_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if not row or (row.hidden and row.id != removal.linked_id.get()):
        raise NotFound(f"There is no {table.name.removesuffix('s')} {answer_id!r}.")
    return typed(Owned, row)


def load(connection: Connection, table: sa.Table, answer_id: str) -> tuple[Description, Array]:
    find(connection, table, answer_id)
    row = connection.execute(sa.select(table).where(table.c.id == answer_id)).one()
    return row.description, blobs.unpack(row.data)


def newest(
    connection: Connection,
    table: sa.Table,
    after: Position,
    limit: int,
    **only: str | None,
) -> list[ProbeRow]:
    names = "id", "experiment_id", "recording_id", "owner", "created_at"
    query = sa.select(
        *(table.c[name] for name in names if name in table.c),
        sa.func.length(table.c.data).label("stored_bytes"),
    ).where(~table.c.hidden, *(table.c[name] == value for name, value in only.items() if value))
    kind = PredictionRow if table is predictions else ProbeRow
    return newest_first(connection, kind, query, table, after, limit)


def delete(connection: Connection, table: sa.Table, answer_id: str, owner: str) -> None:
    removal.hide(connection, table, owner, table.c.id == answer_id)


def delete_own(connection: Connection, source: str, source_id: str, owner: str) -> None:
    """Those that `owner` made from this "experiment_id" or "recording_id". Others' stay."""
    for table in probes, predictions:
        if source in table.c:
            removal.hide(
                connection, table, owner, table.c[source] == source_id, table.c.owner == owner
            )


def probes_of(connection: Connection, experiment_id: str) -> Iterator[tuple[Description, bytes]]:
    ids = sa.select(probes.c.id).where(probes.c.experiment_id == experiment_id, ~probes.c.hidden)
    for probe_id in connection.execute(ids.order_by(probes.c.created_at)).scalars().all():
        row = connection.execute(sa.select(probes).where(probes.c.id == probe_id)).one()
        yield row.description, row.data

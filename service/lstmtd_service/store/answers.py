"""Stored probes and predictions: each a description and an array."""

import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from lstmtd_model.arithmetic import Array
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import experiments, recordings, removal, retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import newest_first
from lstmtd_service.store.tables import predictions, probes


def add(
    connection: Connection,
    table: sa.Table,
    description: dict[str, Any],
    values: Array,
    origin: retries.Origin,
) -> tuple[str, dict[str, Any], Array]:
    """What is stored under the request's key: this answer, or the one from its first sending."""
    retries.take_turn(connection, origin)
    if earlier := retries.made_before(connection, table, origin):
        return earlier, *load(connection, table, earlier)
    experiments.lock_visible(connection, description["experiment_id"])
    if "recording_id" in table.c:
        recordings.find(connection, description["recording_id"], lock=True)
    return insert(connection, table, description, blobs.pack(values), origin), description, values


def insert(
    connection: Connection,
    table: sa.Table,
    description: dict[str, Any],
    data: bytes,
    origin: retries.Origin,
    *,
    hidden: bool = False,
) -> str:
    answer_id = secrets.token_hex(8)
    row: dict[str, Any] = {"id": answer_id, "description": description, "data": data}
    row |= {
        name: description[name] for name in ("experiment_id", "recording_id") if name in table.c
    }
    row |= {"hidden": hidden, "created_at": time.time()}
    connection.execute(table.insert(), origin._asdict() | row)
    return answer_id


def reveal_probes(connection: Connection, experiment_id: str) -> None:
    connection.execute(
        probes.update().where(probes.c.experiment_id == experiment_id), {"hidden": False}
    )


def find(connection: Connection, table: sa.Table, answer_id: str, *, lock: bool = False) -> Any:
    query = sa.select(table.c.id, table.c.owner, table.c.hidden).where(table.c.id == answer_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if not row or (row.hidden and row.id != removal.linked_id.get()):
        raise NotFound(f"There is no {table.name.removesuffix('s')} {answer_id!r}.")
    return row


def load(connection: Connection, table: sa.Table, answer_id: str) -> tuple[dict[str, Any], Array]:
    find(connection, table, answer_id)
    row = connection.execute(sa.select(table).where(table.c.id == answer_id)).one()
    return row.description, blobs.unpack(row.data)


def newest(
    connection: Connection,
    table: sa.Table,
    after: tuple[float, str] | None,
    limit: int,
    **only: str | None,
) -> Sequence[Any]:
    names = "id", "experiment_id", "recording_id", "owner", "created_at"
    query = sa.select(
        *(table.c[name] for name in names if name in table.c),
        sa.func.length(table.c.data).label("stored_bytes"),
    ).where(~table.c.hidden, *(table.c[name] == value for name, value in only.items() if value))
    return connection.execute(newest_first(query, table, after, limit)).all()


def delete(connection: Connection, table: sa.Table, answer_id: str, owner: str) -> None:
    removal.hide(connection, table, owner, table.c.id == answer_id)


def delete_own(connection: Connection, source: str, source_id: str, owner: str) -> None:
    """Those that `owner` made from this "experiment_id" or "recording_id". Others' stay."""
    for table in probes, predictions:
        if source in table.c:
            removal.hide(
                connection, table, owner, table.c[source] == source_id, table.c.owner == owner
            )


def probes_of(connection: Connection, experiment_id: str) -> Iterator[tuple[dict[str, Any], bytes]]:
    ids = sa.select(probes.c.id).where(probes.c.experiment_id == experiment_id, ~probes.c.hidden)
    for probe_id in connection.execute(ids.order_by(probes.c.created_at)).scalars().all():
        row = connection.execute(sa.select(probes).where(probes.c.id == probe_id)).one()
        yield row.description, row.data

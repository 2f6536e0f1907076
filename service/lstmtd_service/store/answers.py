"""Stored probes and predictions: each a description and an array, kept with its experiment."""

import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from lstmtd_model.arithmetic import Array
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import experiments, recordings, retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import probes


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
    experiment = experiments.find(connection, description["experiment_id"], lock=True)
    row = {"id": secrets.token_hex(8), "experiment_id": experiment.id, "description": description}
    if "recording_id" in table.c:
        row["recording_id"] = recordings.find(connection, description["recording_id"], lock=True).id
    connection.execute(table.insert(), origin._asdict() | row | {"data": blobs.pack(values)})
    return row["id"], description, values


def experiment_of(connection: Connection, table: sa.Table, answer_id: str) -> Any:
    found = connection.execute(
        sa.select(table.c.experiment_id).where(table.c.id == answer_id)
    ).scalar()
    if not found:
        raise NotFound(f"There is no {table.name.removesuffix('s')} {answer_id!r}.")
    return experiments.find(connection, found)


def load(connection: Connection, table: sa.Table, answer_id: str) -> tuple[dict[str, Any], Array]:
    experiment_of(connection, table, answer_id)
    row = connection.execute(sa.select(table).where(table.c.id == answer_id)).one()
    return row.description, blobs.unpack(row.data)


def probes_of(connection: Connection, experiment_id: str) -> Iterator[tuple[dict[str, Any], bytes]]:
    ids = sa.select(probes.c.id).where(probes.c.experiment_id == experiment_id)
    for probe_id in connection.execute(ids).scalars().all():
        row = connection.execute(sa.select(probes).where(probes.c.id == probe_id)).one()
        yield row.description, row.data

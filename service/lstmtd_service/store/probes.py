"""Stored probes."""

import secrets
from typing import Any

import sqlalchemy as sa

from lstmtd_model.arithmetic import Array
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import experiments, retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import probes


def add(
    connection: Connection, description: dict[str, Any], signals: Array, origin: retries.Origin
) -> tuple[str, dict[str, Any], Array]:
    """What is stored under the request's key: this probe, or the one from its first sending."""
    retries.take_turn(connection, origin)
    if earlier := retries.made_before(connection, probes, origin):
        return earlier, *load(connection, earlier)
    experiment = experiments.find(connection, description["experiment_id"], lock=True)
    row = {"id": secrets.token_hex(8), "experiment_id": experiment.id, "description": description}
    connection.execute(probes.insert(), origin._asdict() | row | {"data": blobs.pack(signals)})
    return row["id"], description, signals


def load(connection: Connection, probe_id: str) -> tuple[dict[str, Any], Array]:
    row = connection.execute(sa.select(probes).where(probes.c.id == probe_id)).first()
    if not row:
        raise NotFound(f"There is no probe {probe_id!r}.")
    experiments.find(connection, row.experiment_id)
    return row.description, blobs.unpack(row.data)

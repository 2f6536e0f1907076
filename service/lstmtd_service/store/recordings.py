"""Stored recordings. The uploaded file is not kept, only its events."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from lstmtd_service.errors import NotFound
from lstmtd_service.recordings.schemas import Recording
from lstmtd_service.store import retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import newest_first
from lstmtd_service.store.tables import recordings


def add(connection: Connection, recording: Recording, origin: retries.Origin) -> Recording:
    retries.take_turn(connection, origin)
    if earlier := retries.made_before(connection, recordings, origin):
        return load(connection, earlier)
    row = {"id": recording.id, "name": recording.name, "created_at": time.time()}
    connection.execute(
        recordings.insert(), origin._asdict() | row | {"document": recording.model_dump_json()}
    )
    return recording


def find(connection: Connection, recording_id: str, *, lock: bool = False) -> Any:
    query = sa.select(recordings).where(recordings.c.id == recording_id)
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFound(f"There is no recording {recording_id!r}.")


def load(connection: Connection, recording_id: str) -> Recording:
    return Recording.model_validate_json(find(connection, recording_id).document)


def newest(connection: Connection, after: tuple[float, str] | None, limit: int) -> Sequence[Any]:
    query = sa.select(*(recordings.c[name] for name in ("id", "name", "owner", "created_at")))
    return connection.execute(newest_first(query, recordings, after, limit)).all()


def delete(connection: Connection, recording_id: str) -> None:
    connection.execute(recordings.delete().where(recordings.c.id == recording_id))

"""Stored recordings. The uploaded file is not kept, only its events."""

import time

import sqlalchemy as sa
from pydantic import BaseModel

from lstmtd_model.specs.events import Events
from lstmtd_results.recording_schemas import Recording
from lstmtd_service.errors import NotFound
from lstmtd_service.store import idempotency
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import Position, newest_first
from lstmtd_service.store.rows import RecordingRow, typed
from lstmtd_service.store.tables import recordings

_LIGHT = sa.select(*(recordings.c[name] for name in ("id", "name", "owner", "created_at")))


class _OnlyEvents(BaseModel):
    events: Events


def add(
    connection: Connection, recording: Recording, requester: idempotency.Requester
) -> Recording:
    idempotency.lock_owner(connection, requester)
    if earlier := idempotency.made_before(connection, recordings, requester):
        return load(connection, earlier)
    row = {"id": recording.id, "name": recording.name, "created_at": time.time()}
    connection.execute(
        recordings.insert(), requester._asdict() | row | {"document": recording.model_dump_json()}
    )
    return recording


def find(connection: Connection, recording_id: str, *, lock: bool = False) -> RecordingRow:
    query = _LIGHT.where(recordings.c.id == recording_id)
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return typed(RecordingRow, row)
    raise NotFound(f"There is no recording {recording_id!r}.")


def load(connection: Connection, recording_id: str) -> Recording:
    own = recordings.c.id == find(connection, recording_id).id
    document = connection.execute(sa.select(recordings.c.document).where(own)).scalar_one()
    return Recording.model_validate_json(document)


def events(connection: Connection, recording_id: str) -> Events:
    """Without the specs, which take far longer to read."""
    own = recordings.c.id == find(connection, recording_id).id
    document = connection.execute(sa.select(recordings.c.document).where(own)).scalar_one()
    return _OnlyEvents.model_validate_json(document).events


def newest(
    connection: Connection, owner: str | None, after: Position, limit: int
) -> list[RecordingRow]:
    query = _LIGHT.where(recordings.c.owner == owner) if owner else _LIGHT
    return newest_first(connection, RecordingRow, query, recordings, after, limit)


def delete(connection: Connection, recording_id: str) -> None:
    connection.execute(recordings.delete().where(recordings.c.id == recording_id))

"""Recorded signals, which go when their recording does."""

import time

import numpy as np
import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_results.recording_schemas import RecordedTrace
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import idempotency, recordings
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import recorded_traces as table


def add(
    connection: Connection, trace: RecordedTrace, times_s: Array, values: Array,
    requester: idempotency.Requester,
) -> RecordedTrace:  # fmt: skip
    idempotency.lock_owner(connection, requester)
    if earlier := idempotency.made_before(connection, table, requester):
        return find(connection, trace.recording_id, earlier)
    recordings.find(connection, trace.recording_id, lock=True)
    row = {"id": trace.id, "recording_id": trace.recording_id, "created_at": time.time()}
    contents = {
        "document": trace.model_dump_json(),
        "data": blobs.pack(np.array([times_s, values])),
    }
    connection.execute(table.insert(), {**requester._asdict(), **row, **contents})
    return trace


def of_recording(connection: Connection, recording_id: str) -> list[RecordedTrace]:
    query = sa.select(table.c.document).where(table.c.recording_id == recording_id)
    documents = connection.execute(query.order_by(table.c.created_at.desc())).scalars()
    return [RecordedTrace.model_validate_json(document) for document in documents]


def find(connection: Connection, recording_id: str, trace_id: str) -> RecordedTrace:
    return RecordedTrace.model_validate_json(
        _column(connection, "document", recording_id, trace_id)
    )


def samples(connection: Connection, recording_id: str, trace_id: str) -> tuple[Array, Array]:
    times_s, values = blobs.unpack(_column(connection, "data", recording_id, trace_id))
    return times_s, values


def delete(connection: Connection, trace: RecordedTrace) -> None:
    connection.execute(table.delete().where(table.c.id == trace.id))


def _column(connection: Connection, name: str, recording_id: str, trace_id: str) -> bytes:
    own = table.c.id == trace_id, table.c.recording_id == recording_id
    found: bytes | None = connection.execute(sa.select(table.c[name]).where(*own)).scalar()
    if found is None:
        raise NotFound(f"Recording {recording_id!r} has no trace {trace_id!r}.")
    return found

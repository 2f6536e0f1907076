"""A lab's own event tables, and the dopamine that networks predict for them."""

import secrets
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from lstmtd_model.validation import Text
from lstmtd_results.recording_schemas import (
    Inspection,
    Layout,
    Mapping,
    Prediction,
    PredictionSpec,
    RecordedTrace,
    Recording,
    RecordingSummary,
    TraceLayout,
)
from lstmtd_results.schemas import Page
from lstmtd_service.api import caching, files, uploads
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import (
    Cursor,
    Id,
    IdempotencyKey,
    Limit,
    MaxPoints,
    dated_page,
    dated_position,
    path_of,
    reply,
)
from lstmtd_service.api.state import Service
from lstmtd_service.experiments import probing
from lstmtd_service.recordings import predicting
from lstmtd_service.store import answers, recorded_traces, recordings, removal, tables
from lstmtd_service.store.idempotency import Requester

router = APIRouter(tags=["Recordings"])


@router.post("/recordings/inspections", openapi_extra=uploads.BINARY_BODY)
def inspect_table(
    layout: Annotated[Layout, Query()], file: uploads.Table, service: Service
) -> Inspection:
    """A table's labels, their counts and intervals, and its likely unit. Nothing is stored."""
    from lstmtd_service.recordings import reading  # pandas loads on first use

    return reading.inspect(file.read(), layout, service.settings)


@router.post("/recordings", status_code=201, openapi_extra=uploads.BINARY_BODY)
def upload_recording(
    mapping: Annotated[Mapping, Query()],
    file: uploads.Table,
    service: Service,
    caller: Who,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Recording:
    """Read a table's cues and rewards. The answer has specs that train networks on them."""
    from lstmtd_service.recordings import reading

    caller.must_write()
    recording = reading.read(file.read(), mapping, caller.owner, service.settings)
    requester = Requester.of(caller.owner, idempotency_key, mapping, recording.input_hash)
    with service.database.write() as connection:
        recording = recordings.add(connection, recording, requester)
    response.headers["Location"] = path_of(request, "get_recording", id=recording.id)
    return recording


@router.get("/recordings")
def list_recordings(
    service: Service,
    request: Request,
    owner: Annotated[Text | None, Query()] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[RecordingSummary]:
    """Recordings, newest first."""
    with service.database.read() as connection:
        rows = recordings.newest(connection, owner, dated_position(cursor), limit + 1)
    return dated_page(request, rows, limit, lambda row: RecordingSummary(**vars(row)))


@router.get("/recordings/{id}")
def get_recording(id: Id, service: Service) -> Recording:
    """A recording's events and specs."""
    with service.database.read() as connection:
        return recordings.load(connection, id)


@router.delete("/recordings/{id}", status_code=204)
def delete_recording(id: Id, service: Service, caller: Who) -> None:
    """Delete it with its traces, and your predictions of it. Experiments and comparisons stay."""
    with service.database.write() as connection:
        caller.must_own(recordings.find(connection, id, lock=True))
        answers.delete_own(connection, "recording_id", id, caller.owner)
        recordings.delete(connection, id)
    removal.remove_hidden(service.database)


@router.post("/recordings/{id}/traces", status_code=201, openapi_extra=uploads.BINARY_BODY)
def upload_trace(
    id: Id,
    layout: Annotated[TraceLayout, Query()],
    file: uploads.Signal,
    service: Service,
    caller: Who,
    idempotency_key: IdempotencyKey = None,
) -> RecordedTrace:
    """Read a signal that was recorded with these events, to compare models on."""
    from lstmtd_results.event_tables.signals import read_signal

    with service.database.read() as connection:
        caller.must_own(recordings.find(connection, id))
        recording = recordings.load(connection, id)
    requester = Requester.of(caller.owner, idempotency_key, layout, id + uploads.digest(file))
    times_s, values, notes = read_signal(file, layout, recording, service.settings).binned()
    trace = RecordedTrace(
        id=secrets.token_hex(8), recording_id=id, name=PurePath(layout.filename).name,
        samples=len(values), start_s=times_s[0], end_s=times_s[-1], notes=list(notes),
    )  # fmt: skip
    with service.database.write() as connection:
        return recorded_traces.add(connection, trace, times_s, values, requester)


@router.get("/recordings/{id}/traces")
def list_recorded_traces(id: Id, service: Service) -> Page[RecordedTrace]:
    """The signals that were uploaded for it, newest first."""
    with service.database.read() as connection:
        recordings.find(connection, id)
        return Page(items=recorded_traces.of_recording(connection, id), next=None)


@router.delete("/recordings/{id}/traces/{trace}", status_code=204)
def delete_trace(id: Id, trace: Id, service: Service, caller: Who) -> None:
    """Finished comparisons of it stay."""
    with service.database.write() as connection:
        caller.must_own(recordings.find(connection, id, lock=True))
        recorded_traces.delete(connection, recorded_traces.find(connection, id, trace))


@router.post("/recordings/{id}/predictions", status_code=201, response_model=Prediction)
def predict_dopamine(
    id: Id,
    spec: PredictionSpec,
    service: Service,
    caller: Who,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Play the recording through an experiment's networks, and optionally fit your own trace."""
    if spec.store:
        caller.must_write()
    with service.database.read() as connection:
        recording = recordings.load(connection, id)
    prediction, steps = predicting.predict(recording, spec, service.database, service.settings)
    if not spec.store:
        return reply(predicting.with_steps(prediction, steps, spec.max_points), 201)
    requester, description = (
        Requester.of(caller.owner, idempotency_key, spec, id),
        probing.to_store(prediction),
    )
    with service.database.write() as connection:
        stored = answers.add(connection, tables.predictions, description, steps, requester)
    location = path_of(request, "get_prediction", id=stored[0])
    return reply(predicting.stored_prediction(*stored, spec.max_points), 201, location)


@router.get(
    "/predictions/{id}",
    response_model=Prediction,
    responses=files.also(*files.FILES) | caching.NOT_MODIFIED,
    dependencies=[caching.of_prediction],
)
def get_prediction(
    id: Id,
    service: Service,
    format: files.AnyFormat,
    max_points: MaxPoints = None,
    species: files.Species = None,
) -> Response:
    """A stored prediction. The files hold its `steps`."""
    with service.database.read() as connection:
        stored = answers.load(connection, tables.predictions, id)
    whole = format in files.FIGURES  # which thin for themselves
    prediction = predicting.stored_prediction(id, *stored, None if whole else max_points)
    if format == "json":
        return reply(prediction)
    from lstmtd_service.formats import exporting

    return files.send(exporting.of_prediction(prediction), format, species)

"""Submitting, following and ending experiments."""

import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from lstmtd_model.specs.experiment import Chain
from lstmtd_model.studies.phases import tasks_of_phases
from lstmtd_model.validation import Text
from lstmtd_results.schemas import (
    INTERRUPTED,
    Estimate,
    Experiment,
    ExperimentSummary,
    Page,
    Status,
    Submission,
    Submitted,
)
from lstmtd_service.api import caching, examples, files
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import (
    Cursor,
    Id,
    IdempotencyKey,
    Limit,
    dated_page,
    dated_position,
    path_of,
)
from lstmtd_service.api.state import Service, State
from lstmtd_service.errors import ServiceError
from lstmtd_service.experiments import submitting
from lstmtd_service.experiments.admission import admit_chain, estimate_chain
from lstmtd_service.store import conditions, experiments, lifecycle, removal
from lstmtd_service.store.idempotency import Requester

router = APIRouter(tags=["Experiments"])
SpecBody = Annotated[Chain, Body(openapi_examples=examples.SPECS)]
_Tag = Annotated[str, Field(max_length=401, pattern=r"^[^\x00]+:[^\x00]+$")]
_KEEP_ALIVE_S, _MOST_IN_A_STUDY = 1, 500


@router.post("/experiments", status_code=202)
def submit_experiment(
    spec: SpecBody,
    service: Service,
    caller: Who,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
    reuse: Annotated[
        bool, Query(description="Find, and resume, what you submitted with `reuse` before.")
    ] = False,
) -> Submission:
    """Queue an experiment and the phases of its `then`, all or none. `Location` is the first."""
    caller.must_write()
    requester = Requester.of(caller.owner, idempotency_key, spec)
    first, *later = submitting.submit(spec, requester, reuse, service.database, service.settings)
    experiment = accepted(service, request, response, first.id)
    then: list[list[Submitted]] = [[] for _ in spec.then]
    for item in later:
        described = _describe(service, item.id)
        then[item.depth - 1].append(Submitted(**vars(described), started=item.started))
    return Submission(**vars(experiment), started=first.started, then=then)


def accepted(
    service: State, request: Request, response: Response, experiment_id: str
) -> Experiment:
    service.coordinator.wake()
    response.headers["Location"] = path_of(request, "get_experiment", id=experiment_id)
    return _describe(service, experiment_id)


@router.post("/timelines", response_class=Response, responses=files.also(*files.FIGURES))
def draw_timeline(spec: SpecBody, service: Service, format: files.FigureFormat) -> Response:
    """A figure of the trial types of each task in the spec's sweep and phases."""
    from lstmtd_results.figures.designs import draw_designs

    first = admit_chain(spec, service.settings, service.database)[0].plan.spec
    return files.send_figure(lambda: draw_designs(tasks_of_phases([first, *spec.then])), format)


@router.post("/estimates")
def estimate_experiment(spec: SpecBody, service: Service) -> Estimate:
    """The resolved spec, its cost and any warnings. Nothing is run or stored."""
    return estimate_chain(admit_chain(spec, service.settings, service.database))


@router.get("/experiments")
def list_experiments(
    service: Service,
    request: Request,
    status: Annotated[Status | None, Query(description="Only those in this state.")] = None,
    name: Annotated[Text | None, Query(description="Part of it, in any letter case.")] = None,
    owner: Annotated[Text | None, Query()] = None,
    tag: Annotated[
        list[_Tag], Query(max_length=32, description="As key:value; all must match.")
    ] = [],  # noqa: B006
    created_after: Annotated[
        datetime | None, Query(description="Inclusive; UTC by default.")
    ] = None,
    created_before: Annotated[datetime | None, Query()] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[ExperimentSummary]:
    """Experiments, newest first."""
    only = experiments.Filters(status, owner, tag, created_after, created_before, name)
    with service.database.read() as connection:
        rows = experiments.newest(connection, only, dated_position(cursor), limit + 1)
    return dated_page(request, rows, limit, experiments.summarise)


@router.get(
    "/experiments/{id}", responses=caching.NOT_MODIFIED, dependencies=[caching.of_experiment]
)
async def get_experiment(
    id: Id,
    service: Service,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for its end.")] = 0,
) -> Experiment:
    """An experiment, with how many networks of each condition have learned so far."""
    if wait:
        deadline = time.monotonic() + wait
        with service.stream():
            async for _ in service.watch(id):
                if time.monotonic() >= deadline:
                    break
    return await run_in_threadpool(_describe, service, id)


@router.get("/experiments/{id}/study")
def get_study(id: Id, service: Service) -> Page[Experiment]:
    """All the phases that it is one of: the first, and up to 500 that follow from it."""
    with service.database.read() as connection:
        rows = experiments.family(connection, id, _MOST_IN_A_STUDY + 1)
    return Page(items=[_describe(service, row.id) for row in rows], next=None)


async def _open_stream(id: Id, service: Service) -> AsyncIterator[None]:
    with service.stream():
        await run_in_threadpool(service.progress, id)  # a 404 must precede the stream's 200
        yield


@router.get(
    "/experiments/{id}/events",
    dependencies=[Depends(_open_stream)],
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream_progress(id: Id, service: Service) -> StreamingResponse:
    """Server-sent `progress` events, each `{id, status, progress, network_steps, error}`.

    The stream closes after the event with a final status. If it closes sooner, open it again.
    """

    async def events() -> AsyncIterator[str]:
        last, sent_at = None, 0.0
        try:
            async for progress in service.watch(id):
                if progress != last or time.monotonic() > sent_at + _KEEP_ALIVE_S:
                    last, sent_at = progress, time.monotonic()
                    yield f"event: progress\ndata: {progress.model_dump_json()}\n\n"
        except ServiceError:  # the next attempt gets the reason, with its status code
            return

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), headers=headers, media_type="text/event-stream")


@router.post("/experiments/{id}/cancel")
def cancel_experiment(
    id: Id,
    service: Service,
    caller: Who,
    interrupted: Annotated[
        bool, Query(description="Only you are giving up: a client that reuses it may resume it.")
    ] = False,
) -> Experiment:
    """Stop training, and keep what is done. An experiment that has ended stays as it is."""
    with service.database.write() as connection:
        caller.must_own(row := experiments.lock_visible(connection, id))
        lifecycle.end(connection, row, "cancelled", INTERRUPTED if interrupted else None)
    service.announce()
    return _describe(service, id)


@router.post("/experiments/{id}/resume")
def resume_experiment(id: Id, service: Service, caller: Who) -> Experiment:
    """Go on from the checkpoints of a cancelled or failed experiment, to the same result."""
    with service.database.write() as connection:
        caller.must_own(row := experiments.lock_visible(connection, id))
        lifecycle.resume(connection, row, service.settings.max_queued_per_key)
    service.coordinator.wake()
    return _describe(service, id)


@router.delete("/experiments/{id}", status_code=204)
def delete_experiment(id: Id, service: Service, caller: Who) -> None:
    """Delete it with its networks, and the probes, predictions and links that you made of it.

    Those of other owners stay, and its children are not harmed.
    """
    with service.database.write() as connection:
        caller.must_own(row := experiments.lock_visible(connection, id))
        lifecycle.delete(connection, row, caller.owner)
    service.announce()
    removal.remove_hidden(service.database)


def _describe(service: State, experiment_id: str) -> Experiment:
    with service.database.read() as connection:
        row = experiments.find(connection, experiment_id)
        rows = conditions.every(connection, experiment_id)
    summary = experiments.summarise(row)
    summary.stalled = service.stalled(summary)
    return Experiment(**vars(summary), conditions=[row.summary() for row in rows])

"""The routes that every kind of long job has, and its report as a page."""

import time
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from lstmtd_results.job_schemas import JobSummary
from lstmtd_results.schemas import ACTIVE, Page
from lstmtd_service.api.access import Caller, Who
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
from lstmtd_service.errors import Unfinished
from lstmtd_service.store import jobs
from lstmtd_service.store.database import Connection
from lstmtd_service.store.idempotency import Requester
from lstmtd_service.store.rows import JobRow

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for its end.")]
HTML: dict[int | str, dict[str, object]] = {200: {"content": {"text/html": {}}}}


def summary(service: State, row: JobRow) -> JobSummary:
    stalled = service.runner.stalled(row) if row.status in ACTIVE else None
    return JobSummary(**vars(row), stalled=stalled)


async def _queue(
    service: Service,
    caller: Who,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Callable[..., JobSummary]:
    caller.must_write()

    def queue(
        kind: str, name: str | None, asked: BaseModel, settled: BaseModel, models: list[str]
    ) -> JobSummary:
        requester = Requester.of(caller.owner, idempotency_key, asked, kind)
        text, most = settled.model_dump_json(), service.settings.max_queued_per_key
        with service.database.write() as connection:
            key = jobs.add(connection, kind, name, text, models, requester, most)
            row = jobs.find(connection, kind, key)
        service.runner.wake()
        response.headers["Location"] = path_of(request, f"get_{kind}", id=key)
        return summary(service, row)

    return queue


Queue = Annotated[Callable[..., JobSummary], Depends(_queue)]


def find(service: State, kind: str, job_id: str) -> JobRow:
    with service.database.read() as connection:
        return jobs.find(connection, kind, job_id)


async def wait_for(service: State, kind: str, job_id: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    with service.stream():
        while time.monotonic() < deadline and not service.closing:
            if (await run_in_threadpool(find, service, kind, job_id)).status not in ACTIVE:
                return
            await service.next_change()


def result(connection: Connection, row: JobRow, part: str) -> str:
    if row.status != "succeeded":
        raise Unfinished(
            f"This {row.kind} is {row.status} at {row.progress:.0%}; wait, or resume it."
        )
    return jobs.part(connection, row.id, part) or ""


def page(html: str) -> Response:
    """It holds users' text, so it may load nothing and run nothing."""
    policy = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return Response(html, media_type="text/html", headers={"Content-Security-Policy": policy})


def add_routes(router: APIRouter, kind: str) -> None:
    def change(
        service: State, caller: Caller, job_id: str, how: Callable[[Connection], object]
    ) -> None:
        with service.database.write() as connection:
            caller.must_own(jobs.find(connection, kind, job_id))
            how(connection)
        service.runner.wake()
        service.announce()

    @router.get(f"/{kind}s", name=f"list_{kind}s")
    def newest(
        service: Service, request: Request, limit: Limit = 50, cursor: Cursor = None
    ) -> Page[JobSummary]:
        """Newest first."""
        with service.database.read() as connection:
            rows = jobs.newest(connection, kind, dated_position(cursor), limit + 1)
        return dated_page(request, rows, limit, lambda row: summary(service, row))

    @router.post(f"/{kind}s/{{id}}/cancel", name=f"cancel_{kind}")
    def cancel(id: Id, service: Service, caller: Who) -> JobSummary:
        """Stop, and keep what is done."""
        change(service, caller, id, lambda connection: jobs.update(connection, id, "cancelled"))
        return summary(service, find(service, kind, id))

    @router.post(f"/{kind}s/{{id}}/resume", name=f"resume_{kind}")
    def resume(id: Id, service: Service, caller: Who) -> JobSummary:
        """Go on with one that was cancelled, or that failed."""
        change(service, caller, id, lambda connection: jobs.resume(connection, id))
        return summary(service, find(service, kind, id))

    @router.delete(f"/{kind}s/{{id}}", status_code=204, name=f"delete_{kind}")
    def delete(id: Id, service: Service, caller: Who) -> None:
        """Delete it. What it was made from stays."""
        change(service, caller, id, lambda connection: jobs.delete(connection, id))

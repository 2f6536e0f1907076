"""Links that open one result where no key may go."""

import re
from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from lstmtd_model.validation import InputError
from lstmtd_service.api import problems
from lstmtd_service.api.access import Caller, Who
from lstmtd_service.api.conventions import (
    Cursor,
    Id,
    IdempotencyKey,
    Limit,
    dated_page,
    dated_position,
)
from lstmtd_service.api.state import Service, State
from lstmtd_service.errors import ServiceError
from lstmtd_service.schemas import Link, LinkSpec, Page
from lstmtd_service.store import answers, experiments, links, tables
from lstmtd_service.store.retries import Origin

router = APIRouter(tags=["Links"])
_RESULT = re.compile(
    r"/v1/(?:(probes|predictions|networks)/([\w-]+)"
    r"|experiments/(\w+)(?:/(?:curves|traces|ranking|capacities|methods|bundle))?)(?:\?[!-~]*)?",
    re.ASCII,
)


@router.post("/links", status_code=201)
def create_link(
    spec: LinkSpec, service: Service, caller: Who, idempotency_key: IdempotencyKey = None
) -> Link:
    """A signed address at which anyone may GET one result or figure, until it expires."""
    caller.must_write()
    path = spec.path.removeprefix(service.settings.root_path)
    if not (match := _RESULT.fullmatch(path)):
        raise InputError("path", "must be one result's, such as /v1/probes/ID?format=svg")
    with service.database.write() as connection:
        if match[1] in ("probes", "predictions"):
            answers.experiment_of(connection, getattr(tables, match[1]), match[2])
        else:
            experiments.find(connection, match[3] or match[2].partition("-")[0])
        origin = Origin.of(caller.owner, idempotency_key, spec)
        return _describe(
            links.add(connection, path, spec.expires_in_s, caller.key_id, origin), service
        )


@router.get("/links")
def list_links(
    service: Service, caller: Who, request: Request, limit: Limit = 50, cursor: Cursor = None
) -> Page[Link]:
    """Your links that have not expired; for an admin, everyone's."""
    owner = None if caller.scope == "admin" else caller.owner
    with service.database.read() as connection:
        rows = links.newest(connection, owner, dated_position(cursor), limit + 1)
    return dated_page(request, rows, limit, lambda row: _describe(row, service))


@router.delete("/links/{id}", status_code=204)
def revoke_link(id: Id, service: Service, caller: Who) -> None:
    """The link stops working at once."""
    with service.database.write() as connection:
        caller.must_own(links.find(connection, id))
        links.revoke(connection, id)


def _describe(row: Any, service: State) -> Link:
    url = f"{service.settings.root_path}/v1/shared/{links.token(row)}"
    return Link(id=row.id, url=url, path=row.path, owner=row.owner, expires_at=row.expires_at)


class FollowLinks:
    """Turns GET /v1/shared/TOKEN into the signed request, by a caller who may only read."""

    def __init__(self, app: ASGIApp, service: State) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = self.service.settings.root_path
        path = scope.get("path", "").removeprefix(root)
        if scope.get("method") == "GET" and (match := re.fullmatch("/v1/shared/([0-9a-f]+)", path)):
            try:
                link = await run_in_threadpool(self._open, match[1])
            except ServiceError as error:
                await problems.answer(error)(scope, receive, send)
                return
            target, _, query = link.path.partition("?")
            scope["path"], scope["query_string"] = root + target, query.encode()
            scope["headers"] = [item for item in scope["headers"] if item[0] != b"accept"]
            scope["state"]["caller"] = Caller(link.id, link.owner, "read")
        await self.app(scope, receive, send)

    def _open(self, token: str) -> Any:
        with self.service.database.read() as connection:
            return links.open_link(connection, token)

"""Links that open one result where no key may go."""

import re

import anyio
from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmtd_model.validation import InputError
from lstmtd_results.portal_schemas import Link, LinkSpec
from lstmtd_results.schemas import ACTIVE, Page, Problem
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
from lstmtd_service.errors import ServiceError, Unavailable, Unfinished
from lstmtd_service.store import (
    answers,
    experiments,
    idempotency,
    jobs,
    links,
    networks,
    removal,
    tables,
)
from lstmtd_service.store.idempotency import Requester
from lstmtd_service.store.rows import LinkRow

router = APIRouter(tags=["Links"])
_RESULT = re.compile(
    r"/v1/(?:(probes|predictions|networks)/([\w-]+)"
    r"|experiments/(\w+)(?:/(?:curves|trials|acquisition|traces|ranking|capacities|methods|bundle))?"
    r"|(comparison|scorecard|reproduction)s/(\w+)/report)(?:\?[!-~]*)?",
    re.ASCII,
)


@router.post("/links", status_code=201)
async def create_link(
    spec: LinkSpec,
    service: Service,
    caller: Who,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Link:
    """A signed address at which anyone may GET one result or figure, until it expires.

    The result is opened once now, and a link to one that would never open is refused.
    """
    caller.must_write()
    path = spec.path.removeprefix(service.settings.root_path)
    if not (match := _RESULT.fullmatch(path)):
        raise InputError("path", "must be one result's, such as /v1/probes/ID?format=svg")
    target_id = match[3] or match[5] or networks.experiment_of(match[2])
    refusal = await _try_opening(request, service.settings.root_path + path)

    def add() -> LinkRow:
        requester = Requester.of(caller.owner, idempotency_key, spec)
        with service.database.write() as connection:
            idempotency.lock_owner(connection, requester)
            if match[1] in ("probes", "predictions"):
                answers.find(connection, getattr(tables, match[1]), target_id, lock=True)
                training = False
            elif match[4]:
                training = jobs.find(connection, match[4], target_id).status in ACTIVE
            else:
                training = experiments.lock_visible(connection, target_id).status in ACTIVE
            if refusal and not (training and refusal.type == problems.type_of(Unfinished)):
                raise InputError("path", f"would not open: {refusal.detail}")
            return links.add(
                connection, path, target_id, spec.expires_in_s, caller.key_id, requester
            )

    return _describe(await run_in_threadpool(add), service)


async def _try_opening(request: Request, address: str) -> Problem | None:
    """How a GET of this address is refused, if it is. A result is dropped at its first byte."""
    path, _, query = address.partition("?")
    if "wait" in QueryParams(query):
        raise InputError("path", "a link cannot `wait`; leave that out")
    shared = ("type", "asgi", "http_version", "scheme", "server", "client")
    scope = {name: request.scope.get(name) for name in shared} | {
        "method": "GET",
        "path": path,
        "query_string": query.encode(),
        "headers": [],
        "state": dict(request.scope["state"]),
    }
    body = bytearray()

    async def receive() -> Message:
        await anyio.sleep_forever()
        raise AssertionError

    with anyio.CancelScope() as attempt:

        async def send(message: Message) -> None:
            if message.get("status") == 200:
                attempt.cancel()
                await anyio.sleep(0)
            body.extend(message.get("body", b""))

        await request.app(scope, receive, send)
    if attempt.cancel_called:
        return None
    problem = Problem.model_validate_json(body)
    if problem.status >= 500:
        raise Unavailable(problem.detail)
    return problem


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
    removal.remove_hidden(service.database)


def _describe(row: LinkRow, service: State) -> Link:
    url = f"{service.settings.root_path}/v1/shared/{links.token(row)}"
    return Link(id=row.id, url=url, path=row.path, owner=row.owner, expires_at=row.expires_at)


class FollowLinks:
    """Turns GET /v1/shared/TOKEN into the signed request, by a caller who may only read."""

    def __init__(self, app: ASGIApp, service: State) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = self.service.settings.root_path
        path = scope.get("path", "").removeprefix(root)
        match = re.fullmatch("/v1/shared/([0-9a-f]+)", path)
        if not match or scope["method"] not in ("GET", "HEAD"):
            await self.app(scope, receive, send)
            return
        try:
            link = await run_in_threadpool(self._open, match[1])
        except ServiceError as error:
            await problems.answer(error)(scope, receive, send)
            return
        target, _, query = link.path.partition("?")
        scope["state"]["caller"] = Caller(link.id, link.owner, "read")
        # A copy, so that the web server still knows a HEAD as one, and sends no body for it.
        signed = {**scope, "method": "GET", "path": root + target, "query_string": query.encode()}
        signed["headers"] = [item for item in scope["headers"] if item[0] != b"accept"]
        token = removal.linked_id.set(link.target_id)
        try:
            await self.app(signed, receive, send)
        finally:
            removal.linked_id.reset(token)
            scope["route"] = signed.get("route")  # for the log

    def _open(self, token: str) -> LinkRow:
        with self.service.database.read() as connection:
            return links.open_link(connection, token)

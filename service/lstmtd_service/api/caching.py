"""ETags, for results that can no longer change."""

import hashlib
from collections.abc import Callable
from typing import Any

from fastapi import Request, params
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmtd_model.versions import RELEASE
from lstmtd_results.schemas import ACTIVE
from lstmtd_service.api.conventions import Id
from lstmtd_service.api.state import Service
from lstmtd_service.errors import NotModified
from lstmtd_service.store import answers, experiments, networks, tables
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import ExperimentRow, Owned

NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "Your copy is current."}}


def _tagged(find: Callable[[Connection, str], Owned]) -> params.Depends:
    def check(id: Id, request: Request, service: Service) -> None:
        with service.database.read() as connection:
            row = find(connection, id)
        if not (isinstance(row, ExperimentRow) and row.status in ACTIVE):
            version = row.finished_at if isinstance(row, ExperimentRow) else None
            text = repr((RELEASE, version, str(request.url), request.headers.get("accept")))
            request.state.etag = tag = f'"{hashlib.sha256(text.encode()).hexdigest()[:32]}"'
            if tag in request.headers.get("if-none-match", ""):
                raise NotModified

    return params.Depends(check)


of_experiment = _tagged(
    lambda connection, id: experiments.find(connection, networks.experiment_of(id))
)
of_probe = _tagged(lambda c, id: answers.find(c, tables.probes, id))
of_prediction = _tagged(lambda c, id: answers.find(c, tables.predictions, id))


class AddHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "private, no-cache")
                if (tag := scope["state"].get("etag")) and message["status"] in (200, 304):
                    headers["ETag"] = f"W/{tag}"  # weak, since compression varies the bytes
                    headers.add_vary_header("Accept")
            await send(message)

        await self.app(scope, receive, add)

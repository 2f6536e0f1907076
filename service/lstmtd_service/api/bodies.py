"""Reads JSON bodies within the limits, before any route sees them."""

import re
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmtd_model.validation import InputError
from lstmtd_results import documents
from lstmtd_service.api import problems
from lstmtd_service.api.access import authenticate, bearer
from lstmtd_service.api.state import State
from lstmtd_service.errors import ServiceError, TooLarge
from lstmtd_service.settings import Settings

# See uploads.py.
_FILES = re.compile(
    r"/v1/(recordings|recordings/inspections|recordings/[^/]+/traces|bundles"
    r"|specs|comparisons/manifests)$"
)
_ARRAYS = re.compile(r"/v1/(recordings/[^/]+/predictions|networks)$")
_QUICK_BYTES = 20_000


async def limited(request: Request, settings: Settings, limit: str) -> AsyncIterator[bytes]:
    most, size = getattr(settings, limit), 0
    async for chunk in request.stream():
        size += len(chunk)
        if max(size, int(request.headers.get("content-length", 0))) > most:
            raise TooLarge(
                f"The body is over this server's limit of {most:,} bytes "
                f"(LSTMTD_{limit.upper()}); send less."
            )
        yield chunk


class LimitBodies:
    def __init__(self, app: ASGIApp, service: State) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or _FILES.search(scope["path"]):
            await self.app(scope, receive, send)
            return
        try:
            body = await self._read(Request(scope, receive))
        except ClientDisconnect:
            return
        except (InputError, ServiceError) as error:
            await problems.answer(error)(scope, receive, send)
            return
        # Bodies are always JSON, though `curl -d` calls them forms.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        messages = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return messages.pop() if messages else await receive()

        await self.app(scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        # The key comes first, so that a stranger can make us read nothing.
        await authenticate(request, self.service, await bearer(request))
        settings = self.service.settings
        limit = "max_upload_bytes" if _ARRAYS.search(request.scope["path"]) else "max_body_bytes"
        body = b"".join([chunk async for chunk in limited(request, settings, limit)])

        def check() -> None:
            documents.check_size(documents.read_json(body), settings.max_nesting, len(body))

        if len(body) > _QUICK_BYTES:
            await run_in_threadpool(check)
        elif body:
            check()
        return body

"""Reads request bodies within the limits, before any route sees them."""

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmtd_model.validation import InputError
from lstmtd_service import documents
from lstmtd_service.api import problems
from lstmtd_service.errors import TooLarge
from lstmtd_service.settings import Settings


class LimitBodies:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self.app(scope, receive, send)
            return
        try:
            body = await self._read(Request(scope, receive))
        except ClientDisconnect:
            return
        except (InputError, TooLarge) as error:
            await problems.answer(error)(scope, receive, send)
            return
        # Bodies are always JSON, though `curl -d` calls them forms.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        messages = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return messages.pop() if messages else await receive()

        await self.app(scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        body, most = bytearray(), self.settings.max_body_bytes
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise TooLarge(
                    f"The body is over this server's limit of {most:,} bytes "
                    "(LSTMTD_MAX_BODY_BYTES); send less."
                )
        if body:
            documents.check_size(documents.read_json(bytes(body)), self.settings.max_nesting, most)
        return bytes(body)

"""Files sent as a request's whole body."""

import hashlib
import io
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import IO, Annotated, BinaryIO, cast

from fastapi import Depends, Request

from lstmtd_service.api.bodies import limited
from lstmtd_service.api.state import Service

BINARY_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file itself, as `curl --data-binary @FILE` sends it.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def _spooled(limit: str) -> Callable[..., AsyncIterator[IO[bytes]]]:
    async def receive(request: Request, service: Service) -> AsyncIterator[IO[bytes]]:
        with tempfile.TemporaryFile() as file:
            async for chunk in limited(request, service.settings, limit):
                file.write(chunk)
            file.seek(0)
            yield file

    return receive


def digest(file: BinaryIO) -> str:
    found = hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    file.seek(0)
    return found


# Dependencies run after the key is checked, so a stranger can upload nothing.
Table = Annotated[BinaryIO, Depends(_spooled("max_upload_bytes"))]
Document = Annotated[BinaryIO, Depends(_spooled("max_body_bytes"))]
Signal = Annotated[BinaryIO, Depends(_spooled("max_trace_bytes"))]
Archive = Annotated[BinaryIO, Depends(_spooled("max_bundle_bytes"))]

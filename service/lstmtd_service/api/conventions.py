"""Parameters and replies that many routes share."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, cast

import numpy as np
import orjson
from fastapi import Header, Path, Query, Request, Response
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from lstmtd_model.validation import InputError
from lstmtd_results.schemas import Page, as_json
from lstmtd_service.store.rows import Dated

_PART_BYTES = 2**20
Position = TypeVar("Position", bound=tuple[Any, ...])
Row = TypeVar("Row", bound=Dated)
Item = TypeVar("Item")
Id = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,80}$")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[
    str | None, Query(pattern=r"^[a-z0-9._]{1,80}$", description="From the previous page's `next`.")
]
ConditionFilter = Annotated[
    int | None, Query(ge=0, le=2**31 - 1, description="Only the condition with this index.")
]
MaxPoints = Annotated[
    int | None, Query(ge=4, le=10**9, description="Thin long traces, keeping every burst and dip.")
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        pattern=r"^[ -~]{1,200}$",
        description="Any text of your own. Sending it again returns what the first request made.",
    ),
]


def reply(content: object, status: int = 200, location: str | None = None) -> Response:
    """JSON straight from arrays. What is not finite becomes null."""
    body = orjson.dumps(content, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    return _InParts(body, status, {"Location": location} if location else None, "application/json")


class _InParts(Response):
    """Sent whole, a large body would be copied twice more on its way to the socket."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start"} | start)
        for first in range(0, len(self.body), _PART_BYTES):
            end = first + _PART_BYTES
            part = {"body": self.body[first:end], "more_body": end < len(self.body)}
            await send({"type": "http.response.body"} | part)


def _plain(value: object) -> object:
    return as_json(value) if isinstance(value, BaseModel) else np.ascontiguousarray(value)


def path_of(request: Request, route: str, **parameters: str) -> str:
    """A route's path as clients see it, behind a proxy's prefix too."""
    return request.url_for(route, **parameters).path


def next_page(request: Request, *position: object) -> str:
    query = request.url.include_query_params(cursor="_".join(map(str, position))).query
    return f"{path_of(request, request.scope['route'].name, **request.path_params)}?{query}"


def read_cursor(cursor: str | None, start: Position) -> Position:
    """The position in a cursor, which has the types of `start`."""
    if cursor is None:
        return start
    try:
        position = tuple(type(a)(b) for a, b in zip(start, cursor.split("_"), strict=True))
        if all(part < 2**31 for part in position if isinstance(part, int)):
            return cast(Position, position)
    except ValueError:
        pass
    raise InputError("cursor", "is not one of this list's; follow `next` as it is")


def dated_position(cursor: str | None) -> tuple[float, str] | None:
    return read_cursor(cursor, (0.0, "")) if cursor else None


def dated_page(
    request: Request, rows: Sequence[Row], limit: int, describe: Callable[[Row], Item]
) -> Page[Item]:
    """`rows` are newest first, and one more than the limit if there are more."""
    last = rows[limit - 1] if len(rows) > limit else None
    return Page(
        items=[describe(row) for row in rows[:limit]],
        next=next_page(request, last.created_at, last.id) if last else None,
    )

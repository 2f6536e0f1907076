"""Every error, as RFC 9457 problem details."""

import errno
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from lstmtd_model.validation import InputError, explain
from lstmtd_service.errors import DiskFull, NotModified, ServiceError
from lstmtd_service.schemas import FieldError, Problem

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return answer(error)

    for kind in InputError, RequestValidationError, ServiceError, HTTPException, Exception:
        app.add_exception_handler(kind, handle)


def answer(error: Exception) -> Response:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        error = DiskFull(
            "The server's disk for temporary files is full; try again once it has room."
        )
    if isinstance(error, RequestValidationError):
        error = explain(item | {"loc": item["loc"][1:]} for item in error.errors())
    if isinstance(error, InputError):
        return _problem(422, str(error), error.problems)
    if isinstance(error, NotModified):
        return Response(status_code=error.status)
    if isinstance(error, ServiceError):
        return _problem(error.status, str(error), headers=_HEADERS.get(error.status))
    if isinstance(error, HTTPException):
        detail = f"{error.detail}. The routes are listed at /docs."
        return _problem(error.status_code, detail, headers=error.headers)
    return _problem(500, "The server failed; its log has the cause.")


def _problem(
    status: int,
    detail: str,
    fields: list[tuple[str, str]] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    errors = [FieldError(field=field, message=message) for field, message in fields or ()]
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)

"""Every error, as RFC 9457 problem details."""

import errno
import logging
import re
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lstmtd_model.kinds.resolving import OtherEquations
from lstmtd_model.validation import InputError, explain
from lstmtd_results.schemas import PROBLEM_TYPE, Problem
from lstmtd_service.errors import (
    DiskFull,
    MethodNotAllowed,
    ModelUnavailable,
    NoSuchRoute,
    NotModified,
    ServiceError,
)
from lstmtd_service.logs import log

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return answer(error)

    for kind in (
        InputError,
        RequestValidationError,
        OtherEquations,
        ServiceError,
        HTTPException,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, handle)
    # Nobody reads this answer; the code is the one that nginx logs for a client that has left.
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=499))


def type_of(kind: type[ServiceError]) -> str:
    return PROBLEM_TYPE + re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()


def answer(error: Exception) -> Response:
    headers = None
    if isinstance(error, OSError):
        log("a file could not be used", logging.ERROR, cause=repr(error))
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error = DiskFull("The server's disk for temporary files is full; try again later.")
    elif isinstance(error, OtherEquations):
        error = ModelUnavailable(str(error))
    elif isinstance(error, RequestValidationError):
        error = explain(item | {"loc": item["loc"][1:]} for item in error.errors())
    elif isinstance(error, HTTPException):
        headers, detail = error.headers, f"{error.detail}. The routes are listed at /docs."
        kind = {404: NoSuchRoute, 405: MethodNotAllowed}.get(error.status_code)
        error = kind(detail) if kind else InputError("", error.detail)

    if isinstance(error, NotModified):
        return Response(status_code=error.status)
    if isinstance(error, InputError):
        return _send(Problem.of_input(error))
    if not isinstance(error, ServiceError):
        error = ServiceError("The server failed; its log has the cause.")
    problem = Problem(
        type=type_of(type(error)), title=error.__doc__ or "", status=error.status, detail=str(error)
    )
    return _send(problem, headers or _HEADERS.get(error.status))


def _send(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)

"""What the client raises."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from lstmtd_model.validation import InputError
from lstmtd_results.schemas import Problem


class Error(Exception):
    """The base of them all."""


class Unreachable(Error):
    """The server did not answer, or could not be started."""


class ExperimentFailed(Error):
    """An experiment that was waited for failed, or was cancelled."""


class ApiError(Error):
    """A refusal. The message is the server's explanation, and `problem` has its parts."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return self.problem.detail


class InvalidInput(ApiError):
    """422: `problem.errors` names each field at fault."""


class NotAllowed(ApiError):
    """401 or 403."""


class NotFound(ApiError):
    """404."""


class Conflict(ApiError):
    """409."""


_NOT_IN_THE_CLIENT = ("lstmtd_service", "llvmlite", "numba")
_BY_STATUS = {401: NotAllowed, 403: NotAllowed, 404: NotFound, 409: Conflict, 422: InvalidInput}


def from_response(response: httpx.Response) -> ApiError:
    try:
        problem = Problem.model_validate_json(response.read())
    except ValueError:  # a proxy's page, or not our server at all
        status, title = response.status_code, response.reason_phrase
        problem = Problem(title=title, status=status, detail=f"{response.url}: {status} {title}")
    return _BY_STATUS.get(problem.status, ApiError)(problem)


@contextmanager
def as_invalid_input() -> Iterator[None]:
    """Bad input raises the same whether the client or the server finds it."""
    try:
        yield
    except InputError as error:
        raise InvalidInput(Problem.of_input(error)) from None


@contextmanager
def needing_the_full_install(job: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _NOT_IN_THE_CLIENT:
            raise
        raise Error(
            f"{job} needs the full install, and this is the client alone. Run `pip install .` in a "
            "clone; or, to use a lab's server, set LSTMTD_URL and LSTMTD_API_KEY."
        ) from None

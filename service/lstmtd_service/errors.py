"""Refusals other than bad input. Each message names the cause and, if there is one, the cure.

Each class is one `type` of problem in HTTP: its name is part of the API, and its docstring is the
problem's `title`.
"""


class ServiceError(Exception):
    """The server failed"""

    status = 500


class NotModified(ServiceError):
    status = 304


class Unauthorized(ServiceError):
    """No valid key"""

    status = 401


class Forbidden(ServiceError):
    """The key may not do that"""

    status = 403


class NotFound(ServiceError):
    """Not found"""

    status = 404


class NoSuchRoute(NotFound):
    """No such route"""


class MethodNotAllowed(ServiceError):
    """The route takes another method"""

    status = 405


class MissingExtra(ServiceError):
    """The server lacks an optional library"""

    status = 406


class Conflict(ServiceError):
    """The request does not fit what is stored"""

    status = 409


class IdempotencyKeyReused(Conflict):
    """The Idempotency-Key belongs to another request"""


class Unfinished(Conflict):
    """Training has not got far enough"""


class NoneLearned(Conflict):
    """No network has learned"""


class ParentUnavailable(Conflict):
    """The parent experiment cannot hand down its weights"""


class ModelUnavailable(Conflict):
    """The model is not loaded, or its equations have changed"""


class NotASearch(Conflict):
    """The experiment is no capacity search"""


class TooLarge(ServiceError):
    """The body is too large"""

    status = 413


class TooManyRequests(ServiceError):
    """Too many requests"""

    status = 429


class QueueFull(TooManyRequests):
    """Too many unfinished experiments"""


class TooManyStreams(TooManyRequests):
    """Too many open streams"""


class Unavailable(ServiceError):
    """The server cannot train"""

    status = 503


class DatabaseUnavailable(Unavailable):
    """The database does not answer"""


class DatabaseBusy(Unavailable):
    """The database is busy"""


class DiskFull(Unavailable):
    """A disk is full"""

    status = 507

"""Refusals other than bad input. Each message names the cause and, if there is one, the cure."""


class ServiceError(Exception):
    status = 500


class NotModified(ServiceError):
    status = 304


class Unauthorized(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class NotAcceptable(ServiceError):
    status = 406


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class TooMany(ServiceError):
    status = 429


class Unavailable(ServiceError):
    status = 503


class DiskFull(Unavailable):
    status = 507

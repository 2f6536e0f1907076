"""Who is calling, and what they may do."""

import time
from typing import Annotated, NamedTuple

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool

from lstmtd_results.schemas import Scope
from lstmtd_service.api.state import Service, State
from lstmtd_service.errors import Forbidden, TooManyRequests, Unauthorized
from lstmtd_service.store import keys
from lstmtd_service.store.rows import Owned

bearer = HTTPBearer(
    auto_error=False,
    description="LSTMTD_API_KEY, the data folder's `api-key`, or one from `lstmtd keys create`.",
)


class Caller(NamedTuple):
    key_id: str
    owner: str
    scope: Scope

    def must_write(self) -> None:
        if self.scope == "read":
            raise Forbidden('This key may only read, and run probes with "store": false.')

    def must_administer(self) -> None:
        if self.scope != "admin":
            raise Forbidden("Only an admin's key may do that.")

    def must_own(self, thing: Owned) -> None:
        self.must_write()
        if self.scope != "admin" and thing.owner != self.owner:
            raise Forbidden(f"Only its owner, {thing.owner}, or an admin may do that.")


async def authenticate(
    request: Request,
    service: Service,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)],
) -> Caller:
    state = request.scope["state"]
    if "owner" not in state:  # else it was checked before its body was read
        if "caller" not in state:  # else it came by a signed link
            if not credentials:
                raise Unauthorized("Send a key, as the header `Authorization: Bearer KEY`.")
            if (digest := keys.digest(credentials.credentials)) in service.admin_digests:
                state["caller"] = Caller("admin", keys.ADMIN, "admin")
            elif owner := service.lent_keys.get(digest):
                state["caller"] = Caller(f"job of {owner}", owner, "write")
            else:
                state["caller"] = await run_in_threadpool(
                    _look_up, service, credentials.credentials
                )
        state["owner"] = state["caller"].owner
        _spend(service, state["caller"].key_id)
    caller: Caller = state["caller"]
    return caller


def _look_up(service: State, key: str) -> Caller:
    with service.database.read() as connection:
        row = keys.find(connection, key)
    state = keys.state(row) if row else "not known to this server"
    if not row or state != "valid":
        raise Unauthorized(f"This key is {state}; ask the server's admin for a new one.")
    return Caller(row.id, row.owner, row.scope)


def _spend(service: State, key_id: str) -> None:
    """A token bucket for each key, which holds a minute's requests."""
    most, now = service.settings.max_requests_per_minute, time.monotonic()
    left, then = service.allowances.get(key_id, (most, now))
    left = min(most, left + (now - then) * most / 60)
    if left < 1:
        raise TooManyRequests(
            f"This key has made over {most:,} requests a minute, this server's limit "
            "(LSTMTD_MAX_REQUESTS_PER_MINUTE); slow down."
        )
    service.allowances[key_id] = left - 1, now


Who = Annotated[Caller, Depends(authenticate)]

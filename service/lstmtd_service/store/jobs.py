"""Long jobs, and the parts of their results. A job that starts again keeps its parts."""

import secrets
import time

import sqlalchemy as sa

from lstmtd_results.schemas import ACTIVE, Status
from lstmtd_service.errors import NotFound, QueueFull
from lstmtd_service.store import idempotency
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import Position, newest_first
from lstmtd_service.store.rows import JobRow, typed
from lstmtd_service.store.tables import job_parts, jobs, links

_LIGHT = sa.select(*(column for column in jobs.c if column.name != "spec"))


def add(
    connection: Connection, kind: str, name: str | None, spec: str, models: list[str],
    requester: idempotency.Requester, most_queued: int,
) -> str:  # fmt: skip
    idempotency.lock_owner(connection, requester)
    if earlier := idempotency.made_before(connection, jobs, requester):
        return earlier
    waiting = jobs.c.owner == requester.owner, jobs.c.status.in_(ACTIVE)
    if connection.execute(sa.select(sa.func.count()).where(*waiting)).scalar_one() >= most_queued:
        raise QueueFull(
            f"You have {most_queued} unfinished jobs, this server's limit "
            "(LSTMTD_MAX_QUEUED_PER_KEY); wait for one, or cancel it."
        )
    row = {"id": (key := secrets.token_hex(8)), "kind": kind, "name": name, "spec": spec}
    connection.execute(
        jobs.insert(), {**requester._asdict(), **row, "models": models, "created_at": time.time()}
    )
    return key


def find(connection: Connection, kind: str, job_id: str) -> JobRow:
    if row := connection.execute(_LIGHT.where(jobs.c.id == job_id, jobs.c.kind == kind)).first():
        return typed(JobRow, row)
    raise NotFound(f"There is no {kind} {job_id!r}.")


def spec_of(connection: Connection, job: JobRow) -> str:
    return str(connection.execute(sa.select(jobs.c.spec).where(jobs.c.id == job.id)).scalar_one())


def newest(connection: Connection, kind: str, after: Position, limit: int) -> list[JobRow]:
    return newest_first(connection, JobRow, _LIGHT.where(jobs.c.kind == kind), jobs, after, limit)


def active(connection: Connection) -> list[JobRow]:
    query = _LIGHT.where(jobs.c.status.in_(ACTIVE)).order_by(jobs.c.created_at)
    return [typed(JobRow, row) for row in connection.execute(query)]


def update(connection: Connection, job_id: str, status: Status, **values: object) -> bool:
    """Of a job that is still to be done. Returns whether it was."""
    change = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(ACTIVE))
    return connection.execute(change.values(status=status, **values)).rowcount == 1


def resume(connection: Connection, job_id: str) -> None:
    ended = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(["cancelled", "failed"]))
    connection.execute(ended.values(status="queued", error=None))


def delete(connection: Connection, job_id: str) -> None:
    connection.execute(links.delete().where(links.c.target_id == job_id))
    connection.execute(jobs.delete().where(jobs.c.id == job_id))


def save_part(connection: Connection, job_id: str, name: str, content: str) -> None:
    if update(connection, job_id, "running") and part(connection, job_id, name) is None:
        connection.execute(job_parts.insert(), {"job_id": job_id, "name": name, "content": content})


def part(connection: Connection, job_id: str, name: str) -> str | None:
    own = job_parts.c.job_id == job_id, job_parts.c.name == name
    return connection.execute(sa.select(job_parts.c.content).where(*own)).scalar()

"""Reading experiments."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from lstmtd_model.spec import Spec
from lstmtd_model.versions import RELEASE
from lstmtd_service.errors import NotFound
from lstmtd_service.schemas import ExperimentSummary, Progress, Provenance, Status, TrainingState
from lstmtd_service.store import removal, retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import newest_first
from lstmtd_service.store.tables import experiments, tags

_VISIBLE = sa.select(experiments).where(~experiments.c.hidden)
_BY_ID = sa.select(experiments).where(experiments.c.id == sa.bindparam("id"))


class Filters(NamedTuple):
    status: Status | None
    owner: str | None
    tag: list[str]
    created_after: datetime | None
    created_before: datetime | None


def find(connection: Connection, experiment_id: str) -> Any:
    return _visible(connection.execute(_BY_ID, {"id": experiment_id}).first(), experiment_id)


def lock(connection: Connection, experiment_id: str) -> Any:
    """Its row, hidden or not, or None. Every writer comes this way, and so none can deadlock:
    the parents that it waits for are locked before it, since their ending reaches down to it."""
    descent = [experiment_id]
    parent_of = sa.select(experiments.c.waits_for).where(experiments.c.id == sa.bindparam("id"))
    while parent := connection.execute(parent_of, {"id": descent[-1]}).scalar():
        descent.append(parent)
    for key in reversed(descent):
        row = connection.execute(_BY_ID.with_for_update(key_share=True), {"id": key}).first()
    return row


def lock_visible(connection: Connection, experiment_id: str) -> Any:
    return _visible(lock(connection, experiment_id), experiment_id)


def _visible(row: Any, experiment_id: str) -> Any:
    if not row or (row.hidden and row.id != removal.linked_id.get()):
        raise NotFound(f"There is no experiment {experiment_id!r}.")
    return row


def submitted_before(connection: Connection, origin: retries.Origin) -> str | None:
    return retries.made_before(connection, experiments, origin)


def progress(connection: Connection, experiment_id: str) -> Progress:
    return Progress.model_validate(find(connection, experiment_id), from_attributes=True)


def summarise(row: Any) -> ExperimentSummary:
    spec = Spec.model_validate_json(row.spec)
    return ExperimentSummary.model_validate({**row._mapping, "spec": spec, "name": spec.name})


def provenance(row: Any, spec: Spec | None = None) -> Provenance:
    spec = spec or Spec.model_validate_json(row.spec)
    return Provenance(
        experiment_id=row.id,
        spec=spec,
        seed=spec.seed,
        engine_version=row.engine_version,
        version=RELEASE,
        input_hash=hashlib.sha256(row.spec.encode()).hexdigest(),
        training=TrainingState(status=row.status, progress=row.progress),
    )


def newest(
    connection: Connection, only: Filters, after: tuple[float, str] | None, limit: int
) -> Sequence[Any]:
    query = _VISIBLE
    for name in "status", "owner":
        if value := getattr(only, name):
            query = query.where(experiments.c[name] == value)
    for tag in only.tag:
        query = query.where(
            experiments.c.id.in_(sa.select(tags.c.experiment_id).where(tags.c.tag == tag))
        )
    if only.created_after:
        query = query.where(experiments.c.created_at >= _seconds(only.created_after))
    if only.created_before:
        query = query.where(experiments.c.created_at < _seconds(only.created_before))
    return connection.execute(newest_first(query, experiments, after, limit)).all()


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def count_by_status(connection: Connection) -> dict[str, int]:
    query = sa.select(experiments.c.status, sa.func.count()).where(~experiments.c.hidden)
    return {row[0]: row[1] for row in connection.execute(query.group_by(experiments.c.status))}

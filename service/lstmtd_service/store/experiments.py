"""Reading experiments."""

import hashlib
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.versions import RELEASE
from lstmtd_results.schemas import ExperimentSummary, Progress, Provenance, Status, TrainingState
from lstmtd_service.errors import NotFound
from lstmtd_service.store import idempotency, removal
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import Position, newest_first
from lstmtd_service.store.rows import ExperimentRow, typed
from lstmtd_service.store.tables import experiments, tags

_VISIBLE = sa.select(experiments).where(~experiments.c.hidden)
_BY_ID = sa.select(experiments).where(experiments.c.id == sa.bindparam("id"))


class Filters(NamedTuple):
    status: Status | None
    owner: str | None
    tag: list[str]
    created_after: datetime | None
    created_before: datetime | None
    name: str | None = None


def find(connection: Connection, experiment_id: str) -> ExperimentRow:
    row = connection.execute(_BY_ID, {"id": experiment_id}).first()
    return _visible(typed(ExperimentRow, row) if row else None, experiment_id)


def lock(connection: Connection, experiment_id: str) -> ExperimentRow | None:
    """Its row, hidden or not. The parents that it waits for are locked first.

    Every writer locks in this one order, and so none can deadlock.
    """
    descent = [experiment_id]
    parent_of = sa.select(experiments.c.waits_for).where(experiments.c.id == sa.bindparam("id"))
    while parent := connection.execute(parent_of, {"id": descent[-1]}).scalar():
        descent.append(parent)
    for key in reversed(descent):
        row = connection.execute(_BY_ID.with_for_update(key_share=True), {"id": key}).first()
    return typed(ExperimentRow, row) if row else None


def lock_visible(connection: Connection, experiment_id: str) -> ExperimentRow:
    return _visible(lock(connection, experiment_id), experiment_id)


def _visible(row: ExperimentRow | None, experiment_id: str) -> ExperimentRow:
    if not row or (row.hidden and row.id != removal.linked_id.get()):
        raise NotFound(f"There is no experiment {experiment_id!r}.")
    return row


def submitted_before(connection: Connection, requester: idempotency.Requester) -> str | None:
    return idempotency.made_before(connection, experiments, requester)


def progress(connection: Connection, experiment_id: str) -> Progress:
    return Progress.model_validate(find(connection, experiment_id), from_attributes=True)


def summarise(row: ExperimentRow) -> ExperimentSummary:
    spec = row.parsed_spec()
    return ExperimentSummary.model_validate({**vars(row), "spec": spec, "name": spec.name})


def provenance(row: ExperimentRow, spec: Spec | None = None) -> Provenance:
    spec = spec or row.parsed_spec()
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
    connection: Connection, only: Filters, after: Position, limit: int
) -> list[ExperimentRow]:
    query = _VISIBLE
    for name in "status", "owner":
        if value := getattr(only, name):
            query = query.where(experiments.c[name] == value)
    if only.name:
        query = query.where(
            experiments.c.folded_name.contains(only.name.casefold(), autoescape=True)
        )
    for tag in only.tag:
        query = query.where(
            experiments.c.id.in_(sa.select(tags.c.experiment_id).where(tags.c.tag == tag))
        )
    if only.created_after:
        query = query.where(experiments.c.created_at >= _seconds(only.created_after))
    if only.created_before:
        query = query.where(experiments.c.created_at < _seconds(only.created_before))
    return newest_first(connection, ExperimentRow, query, experiments, after, limit)


def family(connection: Connection, experiment_id: str, most: int) -> list[ExperimentRow]:
    """Its earliest ancestor that is left, and all that descend from that, phase by phase."""
    root = find(connection, experiment_id)
    parent_of = sa.select(experiments.c.parent_id).where(experiments.c.id == sa.bindparam("child"))
    while row := connection.execute(
        _VISIBLE.where(experiments.c.id == parent_of.scalar_subquery().correlate(None)),
        {"child": root.id},
    ).first():
        root = typed(ExperimentRow, row)
    found, latest = [root], [root]
    while latest and len(found) < most:
        children = _VISIBLE.where(experiments.c.parent_id.in_([row.id for row in latest]))
        rows = connection.execute(
            children.order_by(experiments.c.created_at).limit(most - len(found))
        )
        found += (latest := [typed(ExperimentRow, row) for row in rows])
    return found


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def count_by_status(connection: Connection) -> dict[str, int]:
    query = sa.select(experiments.c.status, sa.func.count()).where(~experiments.c.hidden)
    return {row[0]: row[1] for row in connection.execute(query.group_by(experiments.c.status))}

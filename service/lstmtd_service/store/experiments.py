"""Reading experiments."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from lstmtd_model.spec import Spec
from lstmtd_service.errors import NotFound
from lstmtd_service.schemas import ExperimentSummary, Progress, Status
from lstmtd_service.store import retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import experiments

_VISIBLE = sa.select(experiments).where(~experiments.c.hidden)
_BY_ID = _VISIBLE.where(experiments.c.id == sa.bindparam("id"))


def find(connection: Connection, experiment_id: str, *, lock: bool = False) -> Any:
    query = _BY_ID.with_for_update(key_share=True) if lock else _BY_ID
    if row := connection.execute(query, {"id": experiment_id}).first():
        return row
    raise NotFound(f"There is no experiment {experiment_id!r}.")


def submitted_before(connection: Connection, origin: retries.Origin) -> str | None:
    return retries.made_before(connection, experiments, origin)


def progress(connection: Connection, experiment_id: str) -> Progress:
    return Progress.model_validate(find(connection, experiment_id), from_attributes=True)


def summarise(row: Any) -> ExperimentSummary:
    spec = Spec.model_validate_json(row.spec)
    return ExperimentSummary.model_validate({**row._mapping, "spec": spec, "name": spec.name})


def newest(
    connection: Connection, status: Status | None, after: tuple[float, str] | None, limit: int
) -> Sequence[Any]:
    order = experiments.c.created_at, experiments.c.id
    query = _VISIBLE.order_by(*(column.desc() for column in order)).limit(limit)
    if status:
        query = query.where(experiments.c.status == status)
    if after:
        query = query.where(sa.tuple_(*order) < after)
    return connection.execute(query).all()


def count_by_status(connection: Connection) -> dict[str, int]:
    query = sa.select(experiments.c.status, sa.func.count()).where(~experiments.c.hidden)
    return {row[0]: row[1] for row in connection.execute(query.group_by(experiments.c.status))}

"""An experiment's conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import sqlalchemy as sa

from lstmtd_model.condition import Condition
from lstmtd_model.sweep import Point
from lstmtd_model.validation import InputError
from lstmtd_service.errors import NotFound
from lstmtd_service.schemas import ConditionDetail, ConditionSummary
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import cohorts, conditions

COHORT_SIZE = 16
_LIGHT = [column for column in conditions.c if column.name not in ("spec", "pooled_curves")]
_FROM = (
    sa.select(*_LIGHT, conditions.c.spec)
    .where(conditions.c.experiment_id == sa.bindparam("id"))
    .where(conditions.c.number >= sa.bindparam("first"))
    .order_by(conditions.c.number)
    .limit(sa.bindparam("most"))
)


def add(
    connection: Connection,
    experiment_id: str,
    points: Mapping[int, Point],
    inherited: dict[str, Any],
) -> int:
    """Store conditions whose networks have yet to train, and return their blocks in all."""
    condition_rows, cohort_rows = [], []
    for number, (values, condition) in points.items():
        networks = condition.spec.networks
        condition_rows.append(
            {
                "number": number,
                "swept": inherited | values,
                "spec": condition.spec.model_dump_json(exclude_none=True),
                "networks": networks,
                "reached_criterion": 0 if condition.shape.kind == "lstm" else None,
                "learned": 0 if condition.test else None,
            }
        )
        kernel = " ".join(map(str, [*astuple(condition.shape), condition.block_steps]))
        for first in range(0, networks, COHORT_SIZE):
            size = min(COHORT_SIZE, networks - first)
            place = {"condition": number, "first_network": first}
            cohort_rows.append(place | {"networks": size, "live": size, "kernel": kernel})
    for table, rows in (conditions, condition_rows), (cohorts, cohort_rows):
        if rows:
            connection.execute(table.insert().values(experiment_id=experiment_id), rows)
    return sum(point.condition.blocks * point.condition.spec.networks for point in points.values())


def every(connection: Connection, experiment_id: str) -> Sequence[Any]:
    query = sa.select(*_LIGHT).where(conditions.c.experiment_id == experiment_id)
    return connection.execute(query.order_by(conditions.c.number)).all()


def starting_at(connection: Connection, experiment_id: str, first: int, most: int) -> Sequence[Any]:
    return connection.execute(_FROM, {"id": experiment_id, "first": first, "most": most}).all()


def find(connection: Connection, experiment_id: str, number: int) -> Any:
    for row in starting_at(connection, experiment_id, number, 1):
        if row.number == number:
            return row
    raise NotFound(f"Experiment {experiment_id} has no condition {number}.")


def choose(connection: Connection, experiment: Any, number: int | None) -> tuple[Any, Condition]:
    """The named condition's row and settings, or the only one's."""
    rows = starting_at(connection, experiment.id, number or 0, 2)
    if number is None and len(rows) > 1:
        raise InputError("condition", "this experiment has several; name one by its index, from 0")
    if not rows or rows[0].number != (number or 0):
        raise InputError("condition", f"there is no condition {number}; use an index that it lists")
    return rows[0], Condition.from_json(rows[0].spec)


def summarise(row: Any) -> ConditionSummary:
    return ConditionSummary.model_validate(
        {**row._mapping, "index": row.number, "values": row.swept}
    )


def describe(row: Any) -> ConditionDetail:
    return ConditionDetail(**vars(summarise(row)), spec=Condition.from_json(row.spec).spec)

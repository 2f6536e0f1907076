"""An experiment's conditions."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sa

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.specs.experiment import Parent, Spec, Swept
from lstmtd_model.studies.condition import Condition
from lstmtd_model.studies.sweep import Point
from lstmtd_model.validation import InputError
from lstmtd_results.counts import Counts
from lstmtd_results.schemas import ConditionDetail
from lstmtd_service.errors import NotFound
from lstmtd_service.store import experiments
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import ConditionRow, ExperimentRow, typed
from lstmtd_service.store.tables import cohorts, conditions

COHORT_SIZE = 16
_LIGHT = [
    column for column in conditions.c if column.name not in ("spec", "shape", "pooled_curves")
]
_FROM = (
    sa.select(*_LIGHT, conditions.c.spec, conditions.c.shape)
    .where(conditions.c.experiment_id == sa.bindparam("id"))
    .where(conditions.c.number >= sa.bindparam("first"))
    .order_by(conditions.c.number)
    .limit(sa.bindparam("most"))
)


def add(
    connection: Connection,
    experiment_id: str,
    points: Mapping[int, Point],
    inherited: Swept,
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
                "shape": condition.shape.text,
                "networks": networks,
                "reached_criterion": 0 if condition.shape.predicts else None,
                "learned": 0 if condition.test else None,
            }
        )
        kernel = f"{digest_of(condition.shape)} {condition.block_steps}"
        for first in range(0, networks, COHORT_SIZE):
            size = min(COHORT_SIZE, networks - first)
            place = {"condition": number, "first_network": first}
            cohort_rows.append(place | {"networks": size, "live": size, "kernel": kernel})
    for table, rows in (conditions, condition_rows), (cohorts, cohort_rows):
        if rows:
            connection.execute(table.insert().values(experiment_id=experiment_id), rows)
    return sum(point.condition.blocks * point.condition.spec.networks for point in points.values())


def digest_of(shape: Shape) -> str:
    """How the `kernel` of its cohorts starts."""
    return hashlib.sha256(shape.text.encode()).hexdigest()[:16]


def every(connection: Connection, experiment_id: str) -> list[Counts]:
    query = sa.select(*_LIGHT).where(conditions.c.experiment_id == experiment_id)
    return [typed(Counts, row) for row in connection.execute(query.order_by(conditions.c.number))]


def starting_at(
    connection: Connection, experiment_id: str, first: int = 0, most: int = 2**31 - 1
) -> list[ConditionRow]:
    rows = connection.execute(_FROM, {"id": experiment_id, "first": first, "most": most})
    return [typed(ConditionRow, row) for row in rows]


def one_for_each_shape(connection: Connection, experiment_id: str) -> list[Condition]:
    own = conditions.c.experiment_id == experiment_id
    firsts = sa.select(sa.func.min(conditions.c.number)).where(own).group_by(conditions.c.shape)
    numbers = connection.execute(firsts).scalars().all()
    return [find(connection, experiment_id, number).condition for number in numbers]


def find(connection: Connection, experiment_id: str, number: int) -> ConditionRow:
    for row in starting_at(connection, experiment_id, number, 1):
        if row.number == number:
            return row
    raise NotFound(f"Experiment {experiment_id} has no condition {number}.")


def ancestors(connection: Connection, spec: Spec) -> list[Condition]:
    """The conditions that its networks trained in before, the latest first, until a deleted one."""
    found = []
    with suppress(NotFound):
        while isinstance(parent := spec.start_from, Parent):
            spec = experiments.find(connection, parent.experiment).parsed_spec()
            found.append(find(connection, parent.experiment, parent.condition or 0).condition)
    return found


def choose(connection: Connection, experiment: ExperimentRow, number: int | None) -> ConditionRow:
    """The named condition, or the only one."""
    rows = starting_at(connection, experiment.id, number or 0, 2)
    if number is None and len(rows) > 1:
        raise InputError("condition", "this experiment has several; name one by its index, from 0")
    if not rows or rows[0].number != (number or 0):
        raise InputError("condition", f"there is no condition {number}; use an index that it lists")
    return rows[0]


def describe(row: ConditionRow) -> ConditionDetail:
    condition = row.condition
    return ConditionDetail(
        **vars(row.summary()),
        spec=condition.spec,
        model=condition.shape.model,
        blocks=condition.blocks,
    )

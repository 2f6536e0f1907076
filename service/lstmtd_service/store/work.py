"""Units of work: derived from what is committed, and committed at most once."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.statistics import median_of_counts
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import costs
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_results.schemas import ACTIVE
from lstmtd_service import blobs
from lstmtd_service.store import lifecycle
from lstmtd_service.store.conditions import digest_of
from lstmtd_service.store.database import Connection
from lstmtd_service.store.experiments import lock
from lstmtd_service.store.rows import ExperimentRow, RunnableRow, typed
from lstmtd_service.store.tables import (
    cohorts,
    conditions,
    curve_chunks,
    experiments,
    traces,
    trial_chunks,
)
from lstmtd_service.units import Outcome, StoredCohort, TraceRow

_LIVE = cohorts.c.live > sa.literal_column("0")  # a literal, so that the partial index applies
_FULL_LANES = 64
_PLACE = sa.tuple_(cohorts.c.condition, cohorts.c.first_network)


class UnitSize(NamedTuple):
    least_networks: int
    most_networks: int
    most_cohorts: int
    most_work: float  # of all its networks, as `costs.block_work` counts it
    shapes: Collection[Shape] = ()  # the only ones that it takes, if there are any


CPU_UNIT = UnitSize(1, 512, 256, 3e8)


def gpu_unit(least_networks: int, shapes: Collection[Shape]) -> UnitSize:
    return UnitSize(least_networks, 65_536, 4096, 1e11, shapes)


def runnable(connection: Connection) -> list[RunnableRow]:
    columns = (experiments.c[name] for name in ("id", "status", "engine_version", "pool_curves"))
    query = sa.select(*columns).where(experiments.c.status.in_(ACTIVE))
    rows = connection.execute(query.where(experiments.c.waits_for.is_(None)))
    return [typed(RunnableRow, row) for row in rows]


def start(connection: Connection, experiment_id: str) -> None:
    row = lock(connection, experiment_id)
    if row and row.status in ACTIVE:
        if row.engine_version != ENGINE_VERSION:
            lifecycle.restart(connection, row)
        lifecycle.change(connection, row.id, status="running")


def next_cohorts(
    connection: Connection,
    experiment_id: str,
    busy: Collection[tuple[int, int]],
    slots: int,
    size: UnitSize = CPU_UNIT,
) -> list[StoredCohort]:
    """The cohorts of the next unit: enough to fill the lanes, but a fair part of what is left."""
    own = cohorts.c.experiment_id == experiment_id
    order = cohorts.c.kernel, cohorts.c.condition, cohorts.c.first_network
    query = sa.select(*order, cohorts.c.live).where(own, _LIVE).order_by(*order)
    if size.shapes:
        query = query.where(
            sa.or_(*(cohorts.c.kernel.startswith(digest_of(s)) for s in size.shapes))
        )
    pending = connection.execute(query.limit(len(busy) + 2 * size.most_cohorts * slots)).all()
    free = [row for row in pending if (row.condition, row.first_network) not in busy]
    if sum(row.live for row in free if row.kernel == free[0].kernel) < size.least_networks:
        return []

    specs = sa.select(conditions.c.number, conditions.c.spec, conditions.c.shape)
    specs = specs.where(conditions.c.experiment_id == experiment_id)
    first = connection.execute(specs.where(conditions.c.number == free[0].condition)).one()
    condition = Condition.stored(first.spec, first.shape)
    affordable = size.most_work / costs.block_work(condition)
    part = math.ceil(sum(row.live for row in pending) / slots)
    if part >= 2 * max(size.least_networks, _FULL_LANES):
        part = math.ceil(part / 2)  # so that one half trains while the other is stored
    wanted = min(size.most_networks, affordable, part)
    chosen: list[tuple[int, int]] = []
    for row in free[: size.most_cohorts]:
        if row.kernel != free[0].kernel or (chosen and wanted < row.live / 2):
            break
        chosen.append((row.condition, row.first_network))
        wanted -= row.live

    specs = specs.where(conditions.c.number.in_({number for number, _ in chosen}))
    texts = {row.number: (row.spec, row.shape) for row in connection.execute(specs)}
    return [
        StoredCohort(
            row.condition, row.first_network, row.networks, row.blocks, row.attempts,
            texts[row.condition][0], texts[row.condition][1], row.checkpoint, row.origin,
        )
        for row in connection.execute(sa.select(cohorts).where(*_among(experiment_id, chosen)))
    ]  # fmt: skip


def commit(
    connection: Connection, experiment_id: str, unit: list[StoredCohort], outcomes: list[Outcome]
) -> int:
    """Store what is still wanted of a unit, and return the steps that this adds."""
    row = lock(connection, experiment_id)
    if not row or row.status != "running" or row.engine_version != ENGINE_VERSION:
        return 0
    steps = store(connection, row, unit, outcomes)
    left = sa.select(cohorts.c.kernel).where(cohorts.c.experiment_id == row.id, _LIVE).limit(1)
    if not connection.execute(left).first():
        lifecycle.end(connection, row, "succeeded")
    return steps


def store(
    connection: Connection, row: ExperimentRow, unit: list[StoredCohort], outcomes: list[Outcome]
) -> int:
    """The part of a commit that an import does too. `row` is the experiment's, locked."""
    experiment_id = row.id
    current = _unchanged(connection, experiment_id, unit)
    fresh = [pair for pair in zip(unit, outcomes, strict=True) if pair[0].place in current]
    if not fresh:
        return 0

    _store_cohorts(connection, experiment_id, fresh)
    _store_conditions(connection, experiment_id, fresh)
    steps = sum(outcome.steps for _, outcome in fresh)
    settled = row.blocks_settled + sum(outcome.blocks_settled for _, outcome in fresh)
    progress = settled / max(1, row.blocks_total)
    if not row.blocks_total and (spec := row.parsed_spec()).search:
        progress = lifecycle.extend_search(connection, row.id, spec)
    lifecycle.change(
        connection, row.id,
        network_steps=row.network_steps + steps, blocks_settled=settled, progress=progress,
    )  # fmt: skip
    return steps


def add_traces(
    connection: Connection, experiment_id: str, recorded: list[tuple[int, TraceRow]]
) -> None:
    """Each with its condition's number."""
    if rows := [trace._asdict() | {"condition": number} for number, trace in recorded]:
        connection.execute(traces.insert().values(experiment_id=experiment_id), rows)


def fail(connection: Connection, experiment_id: str, reason: str) -> None:
    if row := lock(connection, experiment_id):
        lifecycle.end(connection, row, "failed", reason)


def blame(
    connection: Connection, experiment_id: str, unit: list[StoredCohort], reason: str, most: int
) -> None:
    """Count a failed attempt, and fail the experiment once a cohort has used them all."""
    row = lock(connection, experiment_id)
    if not row or not (current := _unchanged(connection, experiment_id, unit)):
        return
    update = cohorts.update().where(*_among(experiment_id, current))
    attempts = update.values(attempts=cohorts.c.attempts + 1).returning(cohorts.c.attempts)
    if max(connection.execute(attempts).scalars()) >= most:
        lifecycle.end(connection, row, "failed", f"Training failed {most} times: {reason}")


def _among(experiment_id: str, places: Collection[tuple[int, int]]) -> list[sa.ColumnElement[bool]]:
    # The plain lists let SQLite use the primary key, which the pairs alone would not.
    return [
        cohorts.c.experiment_id == experiment_id,
        cohorts.c.condition.in_({condition for condition, _ in places}),
        cohorts.c.first_network.in_({first for _, first in places}),
        _PLACE.in_(places),
    ]


def _unchanged(
    connection: Connection, experiment_id: str, unit: list[StoredCohort]
) -> set[tuple[int, int]]:
    """A unit counts only for cohorts that are still where it found them."""
    found = {cohort.place: cohort.blocks for cohort in unit}
    query = sa.select(cohorts.c.condition, cohorts.c.first_network, cohorts.c.blocks)
    rows = connection.execute(query.where(_LIVE, *_among(experiment_id, list(found))))
    return {(number, first) for number, first, blocks in rows if found[number, first] == blocks}


def _store_cohorts(
    connection: Connection, experiment_id: str, fresh: list[tuple[StoredCohort, Outcome]]
) -> None:
    update = (
        cohorts.update()
        .values(attempts=0)
        .where(
            cohorts.c.experiment_id == experiment_id,
            cohorts.c.condition == sa.bindparam("number"),
            cohorts.c.first_network == sa.bindparam("first"),
        )
    )
    checkpoints, chunks, trials, recorded = [], [], [], []
    for cohort, outcome in fresh:
        checkpoints.append(
            {"number": cohort.condition, "first": cohort.first_network}
            | {"checkpoint": outcome.checkpoint, "blocks": outcome.blocks, "live": outcome.live}
        )
        place: dict[str, object] = {"condition": cohort.condition, "blocks_before": cohort.blocks}
        place["first_network"] = cohort.first_network
        if outcome.curves:
            chunks.append(place | {"data": outcome.curves})
        if outcome.trials:
            trials.append(place | outcome.trials)
        recorded += [(cohort.condition, trace) for trace in outcome.traces]
    connection.execute(update, checkpoints)
    for table, rows in (curve_chunks, chunks), (trial_chunks, trials):
        if rows:
            connection.execute(table.insert().values(experiment_id=experiment_id), rows)
    add_traces(connection, experiment_id, recorded)


def _store_conditions(
    connection: Connection, experiment_id: str, fresh: list[tuple[StoredCohort, Outcome]]
) -> None:
    by_condition = defaultdict(list)
    for cohort, outcome in fresh:
        by_condition[cohort.condition].append(outcome)
    own = conditions.c.experiment_id == experiment_id
    updates = []
    for row in connection.execute(
        sa.select(conditions).where(own, conditions.c.number.in_(by_condition))
    ):
        outcomes = by_condition[row.number]
        blocks = Counter(dict(row.criterion_blocks))
        blocks.update(block for outcome in outcomes for block in outcome.criterion_blocks)
        pooled = [o.pooled_curves for o in outcomes if o.pooled_curves is not None]
        if row.pooled_curves:
            pooled.append(blobs.unpack(row.pooled_curves))
        learned = sum(outcome.learned for outcome in outcomes)
        updates.append(
            {
                "which": row.number,
                "finished": row.finished + sum(outcome.finished for outcome in outcomes),
                "diverged": row.diverged + sum(outcome.diverged for outcome in outcomes),
                "learned": None if row.learned is None else row.learned + learned,
                "reached_criterion": None if row.reached_criterion is None else blocks.total(),
                "criterion_blocks": sorted(blocks.items()),
                "median_blocks_to_criterion": median_of_counts(blocks),
                "pooled_curves": blobs.pack(sum(pooled[1:], pooled[0])) if pooled else None,
            }
        )
    which = conditions.c.number == sa.bindparam("which")
    connection.execute(conditions.update().where(own, which), updates)

"""What training left behind: learning curves and recorded signals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from lstmtd_model import curves
from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import Condition
from lstmtd_service import blobs
from lstmtd_service.formats.thinning import extremes
from lstmtd_service.store.conditions import COHORT_SIZE
from lstmtd_service.store.database import Connection
from lstmtd_service.store.networks import network_id
from lstmtd_service.store.tables import cohorts, conditions, curve_chunks, traces

TracePlace = tuple[int, int, int, str]  # condition, network, block, part
_TRACE_ORDER = traces.c.condition, traces.c.network, traces.c.block, traces.c.part


def learning_curves(
    connection: Connection, experiment: Any, row: Any, networks: range | None
) -> dict[str, Any]:
    """In the form of `schemas.Curves`: those of some whole cohorts, or only the means of all."""
    answer = {"condition": row.number, "network_ids": None, "networks": None}
    own = cohorts.c.experiment_id == experiment.id, cohorts.c.condition == row.number
    done = connection.execute(sa.select(sa.func.max(cohorts.c.blocks)).where(*own)).scalar_one()
    blocks = np.arange(1, done + 1)
    if experiment.pool_curves:
        width = curves.bin_width(Condition.from_json(row.spec).blocks)
        blocks = np.arange(width, done + width, width).clip(max=done)
        blob = _pooled(connection, experiment.id, row.number)
        pooled = blobs.unpack(blob) if blob else np.zeros((0, 2, len(curves.MEASURES)))
        means = curves.pooled_means(pooled)[: len(blocks)].T
    else:
        sums, counts = np.zeros((2, len(curves.MEASURES), done))
        tables, some = [], networks or range(row.networks)
        for first in some[::COHORT_SIZE]:
            size = min(COHORT_SIZE, row.networks - first)
            table = _cohort_curves(connection, experiment.id, row.number, first, size, done).T
            sums += np.nansum(table, axis=1, dtype=float)
            counts += (~np.isnan(table)).sum(axis=1)
            tables += [table] if networks else []
        means = (sums / np.where(counts, counts, np.nan)).astype(np.float32)
        if networks:
            answer["network_ids"] = [network_id(experiment.id, row.number, k) for k in networks]
            answer["networks"] = dict(zip(curves.MEASURES, np.hstack(tables), strict=True))
    return answer | {"block": blocks, "mean": dict(zip(curves.MEASURES, means, strict=True))}


def training_traces(
    connection: Connection,
    experiment_id: str,
    start: TracePlace,
    limit: int,
    max_points: int | None,
    **only: int | None,
) -> Iterator[tuple[TracePlace, int, dict[str, Any]]]:
    """Each trace's place, its number of values, and the trace in the form of `schemas.Trace`."""
    query = sa.select(*_TRACE_ORDER, traces.c.first_step, conditions.c.spec).join(
        conditions,
        (conditions.c.experiment_id == experiment_id) & (conditions.c.number == traces.c.condition),
    )
    query = query.where(*_matching(experiment_id, only), sa.tuple_(*_TRACE_ORDER) >= start)
    for row in connection.execute(query.order_by(*_TRACE_ORDER).limit(limit)).all():
        place = row.condition, row.network, row.block, row.part
        values = blobs.unpack(_trace_data(connection, experiment_id, place))
        condition = Condition.from_json(row.spec)
        kept = extremes(values["dopamine"], max_points)
        steps, values = (row.first_step + np.arange(len(values)))[kept], values[kept]
        trace = {
            "network_id": network_id(experiment_id, row.condition, row.network),
            "condition": row.condition,
            "block": row.block,
            "part": row.part,
            "time_s": (steps * condition.clock.step_s).round(9),
            "cs": values["cs"],
            "us": values["us"],
            "signals": {name: values[name] for name in condition.shape.signal_shapes},
        }
        yield place, values.nbytes // values["us"].itemsize, trace


def recorded_conditions(
    connection: Connection, experiment_id: str, **only: int | None
) -> list[int]:
    query = sa.select(traces.c.condition).where(*_matching(experiment_id, only)).distinct()
    return sorted(connection.execute(query).scalars())


def members(connection: Connection, experiment: Any, number: int) -> Iterator[tuple[str, bytes]]:
    """A condition's arrays, by their names in a bundle. None depends on how the work was cut."""
    own = cohorts.c.experiment_id == experiment.id, cohorts.c.condition == number
    firsts = sa.select(cohorts.c.first_network).where(*own).order_by(cohorts.c.first_network)
    for first in connection.execute(firsts).scalars().all():
        row = connection.execute(
            sa.select(cohorts).where(*own, cohorts.c.first_network == first)
        ).one()
        yield f"{first}.checkpoint", row.checkpoint
        if row.origin:
            yield f"{first}.origin", row.origin
        if not experiment.pool_curves:
            table = _cohort_curves(
                connection, experiment.id, number, first, row.networks, row.blocks
            )
            yield f"{first}.curves", blobs.pack(table)
        elif not first:
            yield "0.curves", _pooled(connection, experiment.id, number)
    query = sa.select(*_TRACE_ORDER, traces.c.first_step).where(
        *_matching(experiment.id, {"condition": number})
    )
    for trace in connection.execute(query).all():
        yield (
            f"traces/{'-'.join(map(str, trace[1:]))}",
            _trace_data(connection, experiment.id, trace[:4]),
        )


def _cohort_curves(
    connection: Connection, experiment_id: str, number: int, first: int, networks: int, blocks: int
) -> Array:
    table = np.full((blocks, networks, len(curves.MEASURES)), np.nan, np.float32)
    query = sa.select(curve_chunks.c.blocks_before, curve_chunks.c.data).where(
        curve_chunks.c.experiment_id == experiment_id,
        curve_chunks.c.condition == number,
        curve_chunks.c.first_network == first,
    )
    for before, blob in connection.execute(query):
        values = blobs.unpack(blob)  # whose NaNs may have any sign
        np.copyto(table[before : before + len(values)], values, where=np.isfinite(values))
    return table


def _pooled(connection: Connection, experiment_id: str, number: int) -> Any:
    own = conditions.c.experiment_id == experiment_id, conditions.c.number == number
    return connection.execute(sa.select(conditions.c.pooled_curves).where(*own)).scalar_one()


def _matching(experiment_id: str, only: dict[str, int | None]) -> list[Any]:
    filters = [traces.c[name] == value for name, value in only.items() if value is not None]
    return [traces.c.experiment_id == experiment_id, *filters]


def _trace_data(connection: Connection, experiment_id: str, place: Any) -> Any:
    """One at a time, since traces are large and the caller may stop early."""
    at = (column == value for column, value in zip(_TRACE_ORDER, place, strict=True))
    query = sa.select(traces.c.data).where(traces.c.experiment_id == experiment_id, *at)
    return connection.execute(query).scalar_one()

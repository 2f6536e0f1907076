"""What training left behind: recorded signals, and every array for a bundle."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from lstmtd_model.condition import Condition
from lstmtd_service import blobs
from lstmtd_service.formats.thinning import extremes
from lstmtd_service.store.conditions import find
from lstmtd_service.store.curves import StoredCurves
from lstmtd_service.store.database import Connection
from lstmtd_service.store.networks import network_id
from lstmtd_service.store.tables import cohorts, conditions, traces

TracePlace = tuple[int, int, int, str]  # condition, network, block, part
_TRACE_ORDER = traces.c.condition, traces.c.network, traces.c.block, traces.c.part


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
            "step_s": condition.clock.step_s,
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
    stored = StoredCurves(connection, experiment, find(connection, experiment.id, number))
    firsts = sa.select(cohorts.c.first_network).where(*own).order_by(cohorts.c.first_network)
    for first in connection.execute(firsts).scalars().all():
        row = connection.execute(
            sa.select(cohorts).where(*own, cohorts.c.first_network == first)
        ).one()
        yield f"{first}.checkpoint", row.checkpoint
        if row.origin:
            yield f"{first}.origin", row.origin
        if not experiment.pool_curves:
            table = stored.table(range(first, first + row.networks), range(row.blocks))
            yield f"{first}.curves", blobs.pack(table)
        elif not first:
            yield "0.curves", stored.pooled()
    query = sa.select(*_TRACE_ORDER, traces.c.first_step).where(
        *_matching(experiment.id, {"condition": number})
    )
    for trace in connection.execute(query).all():
        yield (
            f"traces/{'-'.join(map(str, trace[1:]))}",
            _trace_data(connection, experiment.id, trace[:4]),
        )


def _matching(experiment_id: str, only: dict[str, int | None]) -> list[Any]:
    filters = [traces.c[name] == value for name, value in only.items() if value is not None]
    return [traces.c.experiment_id == experiment_id, *filters]


def _trace_data(connection: Connection, experiment_id: str, place: Any) -> Any:
    """One at a time, since traces are large and the caller may stop early."""
    at = (column == value for column, value in zip(_TRACE_ORDER, place, strict=True))
    query = sa.select(traces.c.data).where(traces.c.experiment_id == experiment_id, *at)
    return connection.execute(query).scalar_one()

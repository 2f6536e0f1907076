"""What training left behind: learning curves and recorded signals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from lstmtd_model import curves
from lstmtd_model.condition import Condition
from lstmtd_service import blobs
from lstmtd_service.store.database import Connection
from lstmtd_service.store.networks import network_id
from lstmtd_service.store.tables import cohorts, conditions, curve_chunks, traces

TracePlace = tuple[int, int, int, str]  # condition, network, block, part


def learning_curves(
    connection: Connection, experiment: Any, row: Any, each: bool
) -> dict[str, Any]:
    """A condition's curves, in the form of `schemas.Curves`."""
    answer = {"condition": row.number, "network_ids": None, "networks": None}
    own = cohorts.c.experiment_id == experiment.id, cohorts.c.condition == row.number
    done = connection.execute(sa.select(sa.func.max(cohorts.c.blocks)).where(*own)).scalar_one()
    if experiment.pool_curves:
        query = sa.select(conditions.c.pooled_curves).where(
            conditions.c.experiment_id == experiment.id, conditions.c.number == row.number
        )
        blob = connection.execute(query).scalar_one()
        width = curves.bin_width(Condition.from_json(row.spec).blocks)
        blocks = np.arange(width, done + width, width).clip(max=done)
        pooled = blobs.unpack(blob) if blob else np.zeros((0, 2, len(curves.MEASURES)))
        means = curves.pooled_means(pooled)[: len(blocks)].T
    else:
        table = np.full((len(curves.MEASURES), row.networks, done), np.nan, np.float32)
        chunks = sa.select(curve_chunks).where(
            curve_chunks.c.experiment_id == experiment.id, curve_chunks.c.condition == row.number
        )
        for chunk in connection.execute(chunks):
            values = blobs.unpack(chunk.data).T
            target = table[:, chunk.first_network :, chunk.blocks_before :]
            target[:, : values.shape[1], : values.shape[2]] = values
        blocks = np.arange(1, done + 1)
        means = np.ma.masked_invalid(table).mean(axis=1, dtype=float).filled(np.nan).astype("f4")
        if each:
            ids = [network_id(experiment.id, row.number, index) for index in range(row.networks)]
            answer |= {
                "network_ids": ids,
                "networks": dict(zip(curves.MEASURES, table, strict=True)),
            }
    return answer | {"block": blocks, "mean": dict(zip(curves.MEASURES, means, strict=True))}


def training_traces(
    connection: Connection, experiment_id: str, start: TracePlace, limit: int, **only: int | None
) -> Iterator[tuple[TracePlace, int, dict[str, Any]]]:
    """Each trace's place, its number of values, and the trace in the form of `schemas.Trace`."""
    order = traces.c.condition, traces.c.network, traces.c.block, traces.c.part
    query = sa.select(*order, traces.c.first_step, conditions.c.spec).join(
        conditions,
        (conditions.c.experiment_id == experiment_id) & (conditions.c.number == traces.c.condition),
    )
    own = traces.c.experiment_id == experiment_id
    filters = [traces.c[name] == value for name, value in only.items() if value is not None]
    query = query.where(own, sa.tuple_(*order) >= start, *filters).order_by(*order).limit(limit)
    for row in connection.execute(query).all():
        # One blob at a time, since the caller may stop early.
        place = row.condition, row.network, row.block, row.part
        blob = sa.select(traces.c.data).where(own, sa.tuple_(*order) == place)
        values = blobs.unpack(connection.execute(blob).scalar_one())
        condition = Condition.from_json(row.spec)
        steps = row.first_step + np.arange(len(values))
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

"""Signals that were recorded during training."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from lstmtd_results.schemas import Trace
from lstmtd_results.thinning import extremes
from lstmtd_service import blobs
from lstmtd_service.store import conditions
from lstmtd_service.store.database import Connection
from lstmtd_service.store.networks import network_id
from lstmtd_service.store.tables import traces

_ORDER = traces.c.condition, traces.c.network, traces.c.block, traces.c.part
_DATA = sa.select(traces.c.data).where(
    *(column == sa.bindparam(column.name) for column in (traces.c.experiment_id, *_ORDER))
)


class Place(NamedTuple):
    condition: int = 0
    network: int = 0
    block: int = 0
    part: str = ""


class Found(NamedTuple):
    place: Place
    size: int  # in values
    trace: Trace  # with arrays, where its schema says lists


def starting_at(
    connection: Connection,
    experiment_id: str,
    start: Place,
    limit: int,
    max_points: int | None,
    **only: int | None,
) -> Iterator[Found]:
    row = None
    for place, first_step, blob in stored(connection, experiment_id, start, limit, **only):
        if not row or row.number != place.condition:
            row = conditions.find(connection, experiment_id, place.condition)
        values, shape, clock = blobs.unpack(blob), row.condition.shape, row.condition.clock
        kept = extremes(values["dopamine"], max_points)
        steps, values = (first_step + np.arange(len(values)))[kept], values[kept]
        fields: dict[str, Any] = {
            "network_id": network_id(experiment_id, place.condition, place.network),
            "condition": place.condition,
            "block": place.block,
            "part": place.part,
            "step_s": clock.step_s,
            "time_s": clock.times(steps),
            "cues": list(row.condition.design.cues),
            "cs": values["cs"],
            "us": values["us"],
            "signals": {name: values[name] for name in shape.signal_shapes},
            "model": shape.model,
        }
        yield Found(place, values.nbytes // values["us"].itemsize, Trace.model_construct(**fields))


def stored(
    connection: Connection, experiment_id: str, start: Place, limit: int | None, **only: int | None
) -> Iterator[tuple[Place, int, bytes]]:
    """Each one's place, first step and data. They are large, so they are fetched one by one."""
    own = _matching(experiment_id, only)
    query = sa.select(*_ORDER, traces.c.first_step).where(*own, sa.tuple_(*_ORDER) >= tuple(start))
    for *place, first_step in connection.execute(query.order_by(*_ORDER).limit(limit)).all():
        at = Place(*place)._asdict() | {"experiment_id": experiment_id}
        blob = connection.execute(_DATA, at).scalar_one()
        yield Place(*place), first_step, blob


def recorded_conditions(
    connection: Connection, experiment_id: str, **only: int | None
) -> list[int]:
    query = sa.select(traces.c.condition).where(*_matching(experiment_id, only)).distinct()
    return sorted(connection.execute(query).scalars())


def _matching(experiment_id: str, only: dict[str, int | None]) -> list[sa.ColumnElement[bool]]:
    filters = [traces.c[name] == value for name, value in only.items() if value is not None]
    return [traces.c.experiment_id == experiment_id, *filters]

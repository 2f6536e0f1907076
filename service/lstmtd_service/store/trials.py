"""Training trial by trial, put together from the chunks that units stored."""

from typing import Literal

import numpy as np
import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_model.training.trial_records import in_order
from lstmtd_service import blobs
from lstmtd_service.store.database import Connection
from lstmtd_service.store.tables import trial_chunks

Place = tuple[int, int]  # a cohort's condition and first network
_PLACE = trial_chunks.c.condition, trial_chunks.c.first_network


def recorded_cohorts(
    connection: Connection, experiment_id: str, condition: int | None
) -> list[Place]:
    query = sa.select(*_PLACE).where(trial_chunks.c.experiment_id == experiment_id).distinct()
    if condition is not None:
        query = query.where(trial_chunks.c.condition == condition)
    return [(number, first) for number, first in connection.execute(query.order_by(*_PLACE))]


def load(
    connection: Connection, experiment_id: str, place: Place, part: Literal["responses", "courses"]
) -> Array:
    own = (column == value for column, value in zip(_PLACE, place, strict=True))
    query = sa.select(trial_chunks.c[part]).where(
        trial_chunks.c.experiment_id == experiment_id, *own
    )
    return in_order(np.concatenate([*map(blobs.unpack, connection.execute(query).scalars())]))

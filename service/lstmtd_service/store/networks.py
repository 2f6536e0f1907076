"""Networks, read out of their cohorts' checkpoints."""

import re
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import checkpoint
from lstmtd_results.schemas import Network, NetworkSummary
from lstmtd_service import blobs
from lstmtd_service.errors import NotFound
from lstmtd_service.store import conditions, experiments
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import ConditionRow, ExperimentRow
from lstmtd_service.store.tables import cohorts

_SOME = sa.select(cohorts.c.first_network, cohorts.c.checkpoint).where(
    cohorts.c.experiment_id == sa.bindparam("id"),
    cohorts.c.condition == sa.bindparam("number"),
    cohorts.c.first_network.between(sa.bindparam("low"), sa.bindparam("high")),
)


def network_id(experiment_id: str, condition: int, index: int) -> str:
    return f"{experiment_id}-{condition}-{index}"


class Place(NamedTuple):
    """A network's id, in its parts."""

    experiment_id: str
    condition: int
    network: int


def split_id(identifier: str) -> Place | None:
    match = re.fullmatch(r"(\w+)-([0-9]{1,9})-([0-9]{1,9})", identifier)
    return Place(match[1], int(match[2]), int(match[3])) if match else None


def experiment_of(identifier: str) -> str:
    """The experiment's id, given that or one of its networks'."""
    return place.experiment_id if (place := split_id(identifier)) else identifier


def locate(connection: Connection, identifier: str) -> tuple[ExperimentRow, ConditionRow, int]:
    """A network's experiment, its condition, and its index."""
    if place := split_id(identifier):
        experiment = experiments.find(connection, place.experiment_id)
        row = conditions.find(connection, place.experiment_id, place.condition)
        if place.network < row.networks:
            return experiment, row, place.network
    raise NotFound(f"There is no network {identifier!r}.")


def load(
    connection: Connection, experiment_id: str, number: int, condition: Condition, indices: range
) -> Array:
    """Checkpoint records. Those of networks that have not started have 0 blocks."""
    low = indices.start - indices.start % conditions.COHORT_SIZE
    records = np.zeros(indices.stop - low, checkpoint.dtype(condition.shape))
    records["index"] = range(low, indices.stop)
    bounds = {"id": experiment_id, "number": number, "low": low, "high": indices.stop - 1}
    for first, blob in connection.execute(_SOME, bounds):
        if blob:
            stored = blobs.unpack(blob)[: indices.stop - first]
            records[first - low : first - low + len(stored)] = stored
    return records[indices.start - low :]


def summarise(
    experiment_id: str, number: int, condition: Condition, records: Array
) -> list[NetworkSummary]:
    learned = checkpoint.learned(records, condition)
    kept_blocks = checkpoint.kept_blocks(records, condition).tolist()
    return [
        NetworkSummary(
            id=network_id(experiment_id, number, record["index"]),
            experiment_id=experiment_id,
            condition=number,
            index=int(record["index"]),
            blocks=int(record["blocks"]),
            kept_block=kept_blocks[row],
            learned=None if learned is None else bool(learned[row]),
            criterion_block=int(record["criterion_block"]) or None,
            diverged=bool(record["diverged"]),
        )
        for row, record in enumerate(records)
    ]


def page(
    connection: Connection, experiment_id: str, only: int | None, start: tuple[int, int], limit: int
) -> list[NetworkSummary]:
    """Up to `limit` networks from the (condition, index) `start`, of one condition or of all."""
    items: list[NetworkSummary] = []
    start = max(start, (only or 0, 0))
    for row in conditions.starting_at(connection, experiment_id, start[0], limit + 1):
        first = start[1] if row.number == start[0] else 0
        indices = range(first, min(row.networks, first + limit - len(items)))
        if indices and only in (None, row.number):
            condition = row.condition
            records = load(connection, experiment_id, row.number, condition, indices)
            items += summarise(experiment_id, row.number, condition, records)
    return items


def describe(connection: Connection, identifier: str) -> Network:
    experiment, row, index = locate(connection, identifier)
    experiment_id, number, condition = experiment.id, row.number, row.condition
    records = load(connection, experiment_id, number, condition, range(index, index + 1))
    (summary,) = summarise(experiment_id, number, condition, records)
    named = condition.shape.name_weights(checkpoint.kept_weights(records, condition)[0])
    weights = {name: values.tolist() for name, values in named.items()}
    return Network(
        **vars(summary),
        parameters=condition.spec.model.model_dump(exclude_none=True),
        weights=weights if checkpoint.started(records)[0] else None,
    )

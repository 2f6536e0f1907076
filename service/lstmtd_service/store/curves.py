"""Learning curves, put together from the chunks that units stored."""

from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_model.statistics import quartiles
from lstmtd_model.training import curves
from lstmtd_results.schemas import Curves, Measures
from lstmtd_service import blobs
from lstmtd_service.store.database import Connection
from lstmtd_service.store.networks import network_id
from lstmtd_service.store.rows import ConditionRow, ExperimentRow
from lstmtd_service.store.tables import cohorts, conditions, curve_chunks

_VALUES_AT_A_TIME = 4_000_000
_STATISTICS = ("mean", "lower_quartile", "median", "upper_quartile")


class StoredCurves:
    """One condition's. The answers hold arrays, where their schema says lists."""

    def __init__(
        self, connection: Connection, experiment: ExperimentRow, row: ConditionRow
    ) -> None:
        self._connection, self._experiment, self._row = connection, experiment, row
        self.condition = row.condition
        self.columns = curves.columns(self.condition.design, experiment.engine_version)

    def summary(self, *, each: bool = False) -> Curves:
        """Statistics over the networks and, with `each`, their own curves where those are kept."""
        done, everyone = self._blocks_done(), range(self._row.networks)
        if self._experiment.pool_curves:
            size = curves.bin_width(self.condition.blocks)
            blocks = np.arange(size, done + size, size).clip(max=done)
            blob = self.pooled()
            pooled = blobs.unpack(blob) if blob else np.zeros((0, 2, self.columns.width))
            pooled = pooled[: len(blocks)]
            used = np.ceil(pooled[:, 1].max(axis=1) / np.diff(blocks, prepend=0)).astype(int)
            means = {"mean": curves.pooled_means(pooled).T}
            return self._answer(means, block=blocks, statistic="mean", networks_used=used)

        statistics = np.empty((len(_STATISTICS), self.columns.width, done), np.float32)
        used, parts = np.empty(done, int), []
        at_a_time = max(1, _VALUES_AT_A_TIME // (len(everyone) * self.columns.width))
        for start in range(0, max(done, 1), at_a_time):
            some = slice(start, min(start + at_a_time, done))
            table = self.table(everyone, range(some.start, some.stop))
            counts = np.isfinite(table).sum(axis=1)
            means = np.nansum(table, axis=1, dtype=float) / np.where(counts, counts, np.nan)
            statistics[0, :, some] = means.T
            statistics[1:, :, some] = quartiles(table.transpose(1, 2, 0))
            used[some] = counts.max(axis=1)
            parts += [table] if each else []
        answer = dict(zip(_STATISTICS, statistics, strict=True))
        about: dict[str, object] = {
            "block": np.arange(1, done + 1),
            "statistic": "median",
            "networks_used": used,
        }
        if each:
            answer["networks"], about["network_ids"] = np.concatenate(parts).T, self._ids(everyone)
        return self._answer(answer, **about)

    def of_networks(self, networks: range) -> Curves:
        """The curves of some whole cohorts, without statistics."""
        done = self._blocks_done()
        about = {"block": np.arange(1, done + 1), "network_ids": self._ids(networks)}
        return self._answer({"networks": self.table(networks, range(done)).T}, **about)

    def table(self, networks: range, blocks: range) -> Array:
        """[block, network, column] for whole cohorts, with NaN after a network has stopped."""
        table = np.full((len(blocks), len(networks), self.columns.width), np.nan, np.float32)
        own = (
            curve_chunks.c.experiment_id == self._experiment.id,
            curve_chunks.c.condition == self._row.number,
            curve_chunks.c.first_network.between(networks.start, networks.stop - 1),
            curve_chunks.c.blocks_before < blocks.stop,
        )
        place = curve_chunks.c.first_network, curve_chunks.c.blocks_before
        query = sa.select(*place, curve_chunks.c.data).where(*own)
        if blocks.start:  # each cohort's last chunk that starts earlier may reach in
            earlier = sa.select(*place).where(*own, curve_chunks.c.blocks_before <= blocks.start)
            found = [*self._connection.execute(earlier.order_by(*place)), (None, None)]
            latest = [tuple(chunk) for chunk, after in pairwise(found) if chunk[0] != after[0]]
            query = query.where((place[1] > blocks.start) | sa.tuple_(*place).in_(latest))
        for first, before, blob in self._connection.execute(query):
            values = blobs.unpack(blob)[max(0, blocks.start - before) : blocks.stop - before]
            top, left = max(0, before - blocks.start), first - networks.start
            part = table[top : top + len(values), left : left + values.shape[1]]
            np.copyto(part, values, where=np.isfinite(values))  # stored NaNs may have any sign
        return table

    def pooled(self) -> bytes | None:
        query = sa.select(conditions.c.pooled_curves).where(
            conditions.c.experiment_id == self._experiment.id,
            conditions.c.number == self._row.number,
        )
        blob: bytes | None = self._connection.execute(query).scalar_one()
        return blob

    def _blocks_done(self) -> int:
        query = sa.select(sa.func.max(cohorts.c.blocks)).where(
            cohorts.c.experiment_id == self._experiment.id, cohorts.c.condition == self._row.number
        )
        return int(self._connection.execute(query).scalar_one())

    def _ids(self, networks: range) -> list[str]:
        return [network_id(self._experiment.id, self._row.number, index) for index in networks]

    def _answer(self, arrays: dict[str, Array], **about: object) -> Curves:
        """Each array has the table's columns as its first axis."""

        def measures(columns: dict[str, int | None]) -> dict[str, Any]:
            named: dict[str, Any] = dict.fromkeys((*_STATISTICS, "networks"))
            for key, values in arrays.items():
                named[key] = {
                    name: np.full_like(values[0], np.nan) if column is None else values[column]
                    for name, column in columns.items()
                    if name != "criterion" or key in ("mean", "networks")  # it is 0 or 1
                }
            return named

        fields: dict[str, Any] = measures(self.columns.overall) | {
            "condition": self._row.number,
            "networks_total": self._row.networks,
            "network_ids": None,
            "trial_types": {
                name: Measures.model_construct(**measures(own))
                for name, own in self.columns.by_type.items()
            },
        }
        fields.update(about)
        return Curves.model_construct(**fields)

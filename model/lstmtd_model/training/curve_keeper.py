"""Keeps a population's learning curves, as its blocks are played."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.training import curves
from lstmtd_model.training.cohort import Cohort


class CurveKeeper:
    """Pooled curves are added up at once, so that a long run needs no more memory for them."""

    def __init__(self, cohorts: Sequence[Cohort], cohort_of: Array, blocks_before: Array) -> None:
        self._cohorts, self._cohort_of, self._first = cohorts, cohort_of, blocks_before.copy()
        self.width = max(curves.width(cohort.condition.design) for cohort in cohorts)
        self._rounds: list[tuple[Array, Array, Array]] = []
        self._pools, self._keeps = (
            any(cohort.pool_curves == wanted for cohort in cohorts) for wanted in (True, False)
        )
        self._bin_widths = np.array([curves.bin_width(c.condition.blocks) for c in cohorts])
        self._pooled = np.zeros((len(cohorts), curves.MOST_BINS, 2, self.width), np.int64)

    def add(self, which: Array, before: Array, measured: Array) -> None:
        """`measured` is [block, place, column], for the networks `which` after `before` blocks."""
        if self._pools:
            groups = self._cohort_of[which]
            curves.pool(measured, before, self._bin_widths[groups], groups, self._pooled)
        if self._keeps:
            self._rounds.append((which, before, measured))

    def of(self, number: int, rows: slice, blocks: Array) -> Array:
        """A cohort's, given how many blocks its networks have had by now."""
        cohort = self._cohorts[number]
        width = curves.width(cohort.condition.design)
        if cohort.pool_curves:
            return self._pooled[number, : curves.bins(cohort.condition.blocks), :, :width].copy()
        return self._table[: blocks.max() - self._first[rows].max(), rows, :width]

    @cached_property
    def _table(self) -> Array:
        # Those that play together have had equally many blocks since the start.
        parts = [(w, int(b[0] - self._first[w[0]]), m) for w, b, m in self._rounds if len(w)]
        total = max((start + len(measured) for _, start, measured in parts), default=0)
        table = np.full((total, len(self._first), self.width), np.nan, np.float32)
        for which, start, measured in parts:
            table[start : start + len(measured), which] = measured
        return table

"""Keeps a population's first trials one by one, as its blocks are played."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.trainers import Watcher
from lstmtd_model.studies.condition import Condition
from lstmtd_model.tasks.schedule import Draws
from lstmtd_model.training import trial_records
from lstmtd_model.training.trial_records import Layout, TrialRecords


class TrialKeeper:
    """Its arrays have a row for each network. Designs may differ, so stretches are padded."""

    def __init__(
        self, conditions: Sequence[Condition], condition_of: Array, recorded: Array
    ) -> None:
        def each(read: Callable[[Condition], int]) -> Array:
            return np.array([read(condition) for condition in conditions])[condition_of]

        self.wanted = each(trial_records.wanted) * recorded
        self.seen = np.zeros(len(recorded), np.int64)
        self._found: list[TrialRecords] = []
        if not self.wanted.any():
            return
        self._every = each(trial_records.course_every)
        layouts = {c.design: trial_records.layout(c.design) for c in conditions}
        numbers = {design: number for number, design in enumerate(layouts)}
        self._design_of = each(lambda condition: numbers[condition.design])
        self._first_outcome = np.cumsum([0, *(len(own.events) for own in layouts.values())])
        self._events = _stacked([own.events for own in layouts.values()])
        self._bins = _stacked([own.bins[None] for own in layouts.values()])
        self._widest = Layout(self._events, self._bins[0], 0)

    def wants(self, networks: Array) -> Array:
        more: Array = self.seen[networks] < self.wanted[networks]
        return more

    def watcher(self, draws: Draws, networks: Array, first_blocks: Array) -> Watcher:
        """For `draws` of these networks."""

        def watch(later: int, some: slice, dopamine: Array) -> None:
            own = networks[some]
            before, begun = self.seen[own], draws.trials[: len(own)]
            self.seen[own] += begun
            drawn = draws.trials_of(some.start, (self.wanted[own] - before).clip(0, begun))
            network, design = own[drawn.lane], self._design_of[own[drawn.lane]]
            kept = np.empty(len(network), self._widest.responses)
            kept["network"], kept["trial"] = network, before[drawn.lane] + drawn.number + 1
            kept["outcome"], kept["step"] = drawn.outcome, drawn.step
            kept["block"] = first_blocks[some][drawn.lane] + later
            events = self._first_outcome[design] + drawn.outcome
            kept["dopamine"] = draws.gather(dopamine, drawn.lane, drawn.row, self._events, events)

            due = (kept["trial"] - 1) % self._every[network] == 0
            courses = np.empty(due.sum(), self._widest.courses)
            for name in "network", "trial", "outcome":
                courses[name] = kept[name][due]
            sums = draws.gather(dopamine, drawn.lane[due], drawn.row[due], self._bins, design[due])
            courses["dopamine"] = sums.clip(-6e4, 6e4)
            self._found.append(TrialRecords(kept, courses))

        return watch

    @cached_property
    def _in_order(self) -> TrialRecords:
        whole = (np.concatenate(parts) for parts in zip(*self._found, strict=True))
        return TrialRecords(*map(trial_records.in_order, whole))

    def records(self, rows: slice, networks: Array, condition: Condition) -> TrialRecords | None:
        """Of a cohort, given its checkpoints. Blocks past a network's last are dropped."""
        if not self._found or not self.wanted[rows].any():
            return None
        responses, courses = (
            part[bisect_left(part["network"], rows.start) : bisect_left(part["network"], rows.stop)]
            for part in self._in_order
        )
        last_blocks = networks["blocks"] - networks["diverged"]
        responses = responses[responses["block"] <= last_blocks[responses["network"] - rows.start]]
        last_trials = np.zeros(len(networks), int)
        last_trials[responses["network"] - rows.start] = responses["trial"]
        courses = courses[courses["trial"] <= last_trials[courses["network"] - rows.start]]

        own, narrowed = trial_records.layout(condition.design).none(), []
        for wide, dtype in (responses, own.responses.dtype), (courses, own.courses.dtype):
            narrowed.append(part := np.empty(len(wide), dtype))
            for name in (dtype.names or ())[:-1]:
                part[name] = wide[name]
            part["network"] = networks["index"][wide["network"] - rows.start]
            part["dopamine"] = wide["dopamine"][:, : dtype["dopamine"].shape[0]]
        return TrialRecords(*narrowed) if len(responses) else None


def _stacked(tables: list[Array]) -> Array:
    """Tables of [row, stretch, 2], each padded with empty stretches."""
    widest = max(table.shape[1] for table in tables)
    return np.concatenate([np.pad(t, ((0, 0), (0, widest - t.shape[1]), (0, 0))) for t in tables])

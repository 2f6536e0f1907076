"""The capacity search: how long an interval can fresh networks learn?

Each series, which is one repeat of one condition, tries longer and longer intervals.
"""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from lstmtd_model.kinds import resolving
from lstmtd_model.specs.experiment import Spec, Swept
from lstmtd_model.studies.condition import Resolver
from lstmtd_model.studies.sweep import Check, Point, expand, vary
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.validation import InputError

INTERVAL = "task.interval_s"


def resolve_search(given: Spec, check: Check = lambda _: None) -> Spec:
    """The spec with its defaults filled in, but for those that follow the interval."""
    spec = given.model_copy(deep=True)
    if "networks" not in spec.model_fields_set:
        spec.networks = 20
    if spec.training.stop != "criterion" and "stop" in spec.training.model_fields_set:
        raise InputError("training.stop", "a search stops each network at the criterion; remove it")
    spec.training.stop = "criterion"
    if spec.training.blocks == 0:
        raise InputError("training.blocks", "must be at least 1 in a search")
    if spec.start_from:
        raise InputError("start_from", "a search trains fresh networks; remove one of the two")
    for path in (INTERVAL, "step_s"):
        if path in spec.sweep:
            raise InputError(f"sweep.{path}", "cannot be swept in a search; remove it")
    spec, points = expand(spec, check)
    if not all(point.condition.spec.task.paradigm for point in points):
        raise InputError("search", "needs task.paradigm, whose interval it lengthens")
    spec.task.cs_duration_s, spec.training.block_s = (
        given.task.cs_duration_s,
        given.training.block_s,
    )

    search, clock = spec.search, points[0].condition.clock
    assert search
    first = clock.nearest(spec.task.interval_s or 0)
    increment = clock.given_or("search.increment_s", search.increment_s, clock.step_s)
    last = clock.given_or(
        "search.max_interval_s", search.max_interval_s, clock.seconds(first + 300)
    )
    if last < first:
        raise InputError("search.max_interval_s", "must be at least task.interval_s")
    search.increment_s, search.max_interval_s = clock.seconds(increment), clock.seconds(last)
    return spec


@dataclass(frozen=True)
class SearchPlan:
    """The conditions that a resolved search may come to need."""

    spec: Spec
    series: list[Swept]
    intervals: range  # in steps
    clock: Clock
    failures: int

    @classmethod
    def of(cls, spec: Spec) -> "SearchPlan":
        search, clock = spec.search, Clock(spec.step_s or 0)
        assert search
        axes = spec.sweep | {"repeat": list(range(search.repeats))}
        series = [dict(zip(axes, item, strict=True)) for item in itertools.product(*axes.values())]
        times = spec.task.interval_s, search.max_interval_s, search.increment_s
        first, last, increment = (clock.nearest(time or 0) for time in times)
        return cls(spec, series, range(first, last + 1, increment), clock, search.failures)

    def index(self, series: int, interval: int) -> int:
        """A condition's index, which does not depend on the order in which series advance."""
        return interval * len(self.series) + series

    def point(self, series: int, interval: int, resolve: Resolver = resolving.resolve) -> Point:
        values = self.series[series] | {INTERVAL: self.clock.seconds(self.intervals[interval])}
        settings = {path: value for path, value in values.items() if path != "repeat"}
        seed = int(values.get("seed", self.spec.seed))
        name = f"{seed} {values['repeat']} {self.intervals[interval]}"
        seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 11
        return Point(values, vary(self.spec, settings | {"seed": seed}, resolve=resolve))

    def point_at(self, index: int, resolve: Resolver = resolving.resolve) -> Point:
        interval, series = divmod(index, len(self.series))
        return self.point(series, interval, resolve)

    def due(self, succeeded: Sequence[bool]) -> range:
        """The intervals to add to a series, given which of its intervals have had a success so far.

        These are needed even if every undecided interval fails, so they can run at once, and the
        intervals that a search ends with do not depend on timing.
        """
        spare = self.failures - succeeded.count(False)
        return range(len(succeeded), min(len(succeeded) + spare, len(self.intervals)))

"""From a spec to its conditions: one, or a sweep's product."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, NamedTuple

from lstmtd_model.kinds import resolving
from lstmtd_model.specs.experiment import MOST_TRIALS, Spec, Swept, Training
from lstmtd_model.specs.model import Model
from lstmtd_model.specs.task import Task
from lstmtd_model.studies.condition import Condition, Resolver
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import InputError, nearest, parse

# Above this many networks in all, an experiment keeps less of each.
LARGE = 1000
USUAL_EACH_TRIAL = 1000
_LONG_GAP = 20_000  # steps, past which a few recorded trials would be nearly all gap
Check = Callable[[Condition], None]


class Point(NamedTuple):
    """A condition, and the values that set it apart from the others."""

    values: Swept
    condition: Condition


def sweepable() -> list[str]:
    return [
        "seed",
        "step_s",
        "precision",
        *(f"task.{name}" for name in Task.model_fields),
        *(f"model.{name}" for name in ("kind", *resolving.parameter_names())),
        *(f"training.{name}" for name in Training.model_fields),
    ]


def count_conditions(spec: Spec) -> int:
    return math.prod(map(len, spec.sweep.values()))


def sets_the_design(path: str) -> bool:
    return path.startswith(("task.", "step_s"))


def expand(
    spec: Spec, check: Check = lambda _: None, resolve: Resolver = resolving.resolve
) -> tuple[Spec, list[Point]]:
    """The spec with each default that its conditions share, and the conditions.

    `check` sees each condition as it is made, and may refuse before the rest are.
    """
    spec = spec.model_copy(deep=True)
    if spec.record.networks is None:
        large = spec.search or spec.networks * count_conditions(spec) > LARGE
        if large and spec.record.blocks:
            raise InputError("record.networks", "say how many networks to record these blocks of")
        spec.record.networks = 0 if large else min(spec.networks, 30)
    if spec.record.each_trial is None:
        typed = spec.sweep.get("training.trials", [spec.training.trials])
        counts = [n for n in typed if isinstance(n, int | float) and 1 <= n <= MOST_TRIALS]
        spec.record.each_trial = int(max(counts, default=USUAL_EACH_TRIAL))

    points, tasks = [], dict[str, ResolvedTask]()
    for values in combinations(spec):
        design = repr([id(value) for path, value in values.items() if sets_the_design(path)])
        with blamed_on_point(values):
            condition = vary(spec, values, tasks.get(design), resolve)
        tasks[design] = condition.task
        check(condition)
        points.append(Point(values, condition))

    long_gaps = any(point.condition.design.mean_gap > _LONG_GAP for point in points)
    if long_gaps and "trials" not in spec.record.model_fields_set:
        for own in spec, *(point.condition.spec for point in points):
            own.record.trials = 0

    for path in sweepable():
        read = attrgetter(path)
        used = [v for point in points if (v := read(point.condition.spec)) is not None]
        if not used and (path in spec.sweep or read(spec) is not None):
            kinds = " or ".join(spec.sweep.get("model.kind", [spec.model.kind]))
            raise InputError(path, f"has no effect on a model of the kind {kinds}; remove it")
        shared = used and all(value is used[0] or value == used[0] for value in used)
        if path.startswith("training.") and len(used) < len(points):
            continue  # some conditions count blocks, and others trials
        if shared and path not in spec.sweep and read(spec) in (None, used[0]):
            section, _, field = path.rpartition(".")
            setattr(getattr(spec, section) if section else spec, field, used[0])
    # In the kind's own order, so that specs that mean the same read the same.
    order = dict.fromkeys(name for _, c in points for name in c.spec.model.parameters)
    shared_parameters = {name: getattr(spec.model, name) for name in order}
    kind = points[0].condition.spec.model.kind  # not the default, which a sweep may lack
    spec.model = Model(kind=kind, **shared_parameters)
    return spec, points


def combinations(spec: Spec) -> Iterator[Swept]:
    """The swept fields' values for each condition, with the last field varying fastest."""
    known = sweepable()
    for path, values in spec.sweep.items():
        if path not in known:
            raise InputError(f"sweep.{path}", f"cannot be swept; {nearest(path, known)}")
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"sweep.{path}", "lists a value twice; remove the repeat")
    for combination in itertools.product(*spec.sweep.values()):
        yield dict(zip(spec.sweep, combination, strict=True))


def vary(
    spec: Spec,
    values: Swept,
    task: ResolvedTask | None = None,
    resolve: Resolver = resolving.resolve,
) -> Condition:
    """The condition in which the fields named by dotted paths have other values."""
    return Condition.of(with_values(spec, values, keep_task=not task), task, resolve)


def with_values(spec: Spec, values: Swept, keep_task: bool = True) -> Spec:
    apart = {"name", "tags", "sweep", "search", "start_from", *([] if keep_task else ["task"])}
    data: dict[str, Any] = {"task": {}} | spec.model_dump(exclude=apart)
    for path, value in values.items():
        section, _, field = path.rpartition(".")
        if keep_task or section != "task":
            (data[section] if section else data)[field] = value
    return parse(Spec, data)


@contextmanager
def blamed_on_point(values: Swept) -> Iterator[None]:
    """An error says which of a sweep's values it is of."""
    try:
        yield
    except InputError as error:
        if not values or not error.problems[0][0]:
            raise
        field, message = error.problems[0]
        if field in values:
            raise type(error)(f"sweep.{field}", message) from None
        where = ", ".join(f"{path} = {value!a:.60}" for path, value in values.items())
        raise type(error)(field, f"{message} (where {where})") from None

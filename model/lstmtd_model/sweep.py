"""From a spec to its conditions: one, or a sweep's product."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lstmtd_model.condition import Condition
from lstmtd_model.spec import Model, Spec, Training
from lstmtd_model.task_spec import Task
from lstmtd_model.validation import Input, InputError, nearest, parse, within

# Above this many networks in all, an experiment keeps less of each.
LARGE = 1000
MOST_DESIGNS = 25  # one more than a timeline has room for, so that it can say that there are more
_SECTIONS: dict[str, type[Input]] = {"task": Task, "model": Model, "training": Training}
SWEEPABLE = (
    "seed",
    "step_s",
    "precision",
    *(f"{name}.{field}" for name, model in _SECTIONS.items() for field in model.model_fields),
)


class Point(NamedTuple):
    """A condition, and the values that set it apart from the others."""

    values: dict[str, Any]
    condition: Condition


def count_conditions(spec: Spec) -> int:
    return math.prod(map(len, spec.sweep.values()))


def sets_the_design(path: str) -> bool:
    return path.startswith(("task.", "step_s"))


def expand(
    spec: Spec, check: Callable[[Condition], None] = lambda _: None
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
    points = []
    for point in _points(spec):
        check(point.condition)
        points.append(point)

    for path in SWEEPABLE:
        if path in spec.sweep:
            continue
        values = [_get(point.condition.spec, path) for point in points]
        used = [value for value in values if value is not None]
        if _get(spec, path) is not None:
            if not used:
                raise _unused(path, spec)
        elif used and all(value is used[0] or value == used[0] for value in used):
            setattr(*_place(spec, path), used[0])
    for path in spec.sweep:
        if all(_get(point.condition.spec, path) is None for point in points):
            raise _unused(path, spec)
    return spec, points


def vary(spec: Spec, values: dict[str, Any], same_task: Condition | None = None) -> Condition:
    """The condition in which the fields named by dotted paths have other values."""
    apart = {"name", "tags", "sweep", "search", "start_from", *(["task"] if same_task else [])}
    data: dict[str, Any] = {"task": {}} | spec.model_dump(exclude=apart)
    for path, value in values.items():
        section, _, field = path.rpartition(".")
        if not (same_task and section == "task"):
            (data[section] if section else data)[field] = value
    return Condition.of(parse(Spec, data), same_task)


def inherit(given: Spec, parent: Condition) -> Spec:
    """What the spec leaves unsaid about its networks is as in the parent."""
    spec = given.model_copy(deep=True)
    for field in ("seed", "networks", "precision", "preset"):
        if field not in given.model_fields_set:
            setattr(spec, field, getattr(parent.spec, field))
    spec.step_s = spec.step_s or parent.spec.step_s
    own = given.model.model_dump(exclude_unset=True, exclude_none=True)
    spec.model = parent.spec.model.model_copy(update=own)
    if spec.task.trial_types and not spec.task.cues:
        spec.task.cues = list(parent.design.cues)
    if spec.networks > parent.spec.networks:
        raise InputError("networks", f"the parent has only {parent.spec.networks}; ask for no more")
    return spec


def handed_down(values: dict[str, Any], phase: int, child: Spec) -> dict[str, Any]:
    """What set a parent's condition apart, as it sets its child apart.

    A value that may no longer hold gets its phase before its path: `phase1.task.paradigm`.
    """
    own = {
        *child.sweep,
        *child.model_fields_set,
        *(f"model.{name}" for name in child.model.model_fields_set),
    }

    def renamed(path: str) -> str:
        inherited = path.startswith(("model.", "seed", "step_s", "precision")) and path not in own
        return path if inherited or path.startswith("phase") else f"phase{phase}.{path}"

    return {renamed(path): value for path, value in values.items()}


def designs_of_phases(phases: list[Spec]) -> list[list[Point]]:
    """For each phase of a chain, a condition for each of its tasks, up to `MOST_DESIGNS`."""
    found: list[list[Point]] = []
    for depth, phase in enumerate(phases):
        # A task takes only its step and its cues from the phase before.
        parents = {(c.clock, c.design.cues): c for _, c in found[-1]} if found else {}
        with within(f"then[{depth - 1}]" if depth else ""):
            specs = [inherit(phase, parent) for parent in parents.values()] or [phase]
            points = itertools.chain.from_iterable(map(_one_for_each_design, specs))
            found.append(list(itertools.islice(points, MOST_DESIGNS)))
    return found


def _one_for_each_design(spec: Spec) -> Iterator[Point]:
    axes = {path: v if sets_the_design(path) else v[:1] for path, v in spec.sweep.items()}
    for values, condition in _points(spec.model_copy(update={"sweep": axes})):
        yield Point({k: v for k, v in values.items() if sets_the_design(k)}, condition)


def _points(spec: Spec) -> Iterator[Point]:
    for path, values in spec.sweep.items():
        if path not in SWEEPABLE:
            raise InputError(f"sweep.{path}", f"cannot be swept; {nearest(path, SWEEPABLE)}")
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"sweep.{path}", "lists a value twice; remove the repeat")
    by_task: dict[tuple[int, ...], Condition] = {}
    for places in itertools.product(*(range(len(values)) for values in spec.sweep.values())):
        chosen = dict(zip(spec.sweep, places, strict=True))
        point = {path: spec.sweep[path][place] for path, place in chosen.items()}
        task = tuple(place for path, place in chosen.items() if sets_the_design(path))
        try:
            condition = by_task[task] = vary(spec, point, by_task.get(task))
        except InputError as error:
            if not point:
                raise
            field, message = error.problems[0]
            if field in point:
                raise InputError(f"sweep.{field}", message) from None
            where = ", ".join(f"{path} = {value!a:.60}" for path, value in point.items())
            raise type(error)(field, f"{message} (where {where})") from None
        yield Point(point, condition)


def _place(spec: Spec, path: str) -> tuple[Any, str]:
    section, _, field = path.rpartition(".")
    return getattr(spec, section) if section else spec, field


def _get(spec: Spec, path: str) -> Any:
    return getattr(*_place(spec, path))


def _unused(path: str, spec: Spec) -> InputError:
    kinds = " or ".join(spec.sweep.get("model.kind", [spec.model.kind]))
    return InputError(path, f"has no effect on a model of the kind {kinds}; remove it")

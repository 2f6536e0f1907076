"""From a spec to its conditions: one, or a sweep's product."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from lstmtd_model.condition import Condition
from lstmtd_model.spec import Model, Spec, Training
from lstmtd_model.task_spec import Task
from lstmtd_model.validation import Input, InputError, nearest, parse

# Above this many networks in all, an experiment keeps less of each.
LARGE = 1000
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


def expand(spec: Spec) -> tuple[Spec, list[Point]]:
    """The spec with each default that its conditions share, and the conditions."""
    spec = spec.model_copy(deep=True)
    if spec.record.networks is None:
        large = spec.search or spec.networks * count_conditions(spec) > LARGE
        if large and spec.record.blocks:
            raise InputError("record.networks", "say how many networks to record these blocks of")
        spec.record.networks = 0 if large else min(spec.networks, 30)
    points = list(_points(spec))

    for path in SWEEPABLE:
        if path in spec.sweep:
            continue
        values = [_get(point.condition.spec, path) for point in points]
        used = [value for value in values if value is not None]
        if _get(spec, path) is not None:
            if not used:
                raise _unused(path, spec)
        elif used and all(value == used[0] for value in used):
            setattr(*_place(spec, path), used[0])
    for path in spec.sweep:
        if all(_get(point.condition.spec, path) is None for point in points):
            raise _unused(path, spec)
    return spec, points


def vary(spec: Spec, values: dict[str, Any]) -> Condition:
    """The condition in which the fields named by dotted paths have other values."""
    data = spec.model_dump(exclude={"name", "tags", "sweep", "search", "start_from"})
    for path, value in values.items():
        section, _, field = path.rpartition(".")
        (data[section] if section else data)[field] = value
    return Condition.of(parse(Spec, data))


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


def first_condition(spec: Spec) -> Condition:
    return next(_points(spec)).condition


def _points(spec: Spec) -> Iterator[Point]:
    for path, values in spec.sweep.items():
        if path not in SWEEPABLE:
            raise InputError(f"sweep.{path}", f"cannot be swept; {nearest(path, SWEEPABLE)}")
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"sweep.{path}", "lists a value twice; remove the repeat")
    for combination in itertools.product(*spec.sweep.values()):
        point = dict(zip(spec.sweep, combination, strict=True))
        try:
            yield Point(point, vary(spec, point))
        except InputError as error:
            if not point:
                raise
            field, message = error.problems[0]
            if field in point:
                raise InputError(f"sweep.{field}", message) from None
            where = ", ".join(f"{path} = {value!a:.60}" for path, value in point.items())
            raise InputError(field, f"{message} (where {where})") from None


def _place(spec: Spec, path: str) -> tuple[Any, str]:
    section, _, field = path.rpartition(".")
    return getattr(spec, section) if section else spec, field


def _get(spec: Spec, path: str) -> Any:
    return getattr(*_place(spec, path))


def _unused(path: str, spec: Spec) -> InputError:
    kinds = " or ".join(spec.sweep.get("model.kind", [spec.model.kind]))
    return InputError(path, f"has no effect on a model of the kind {kinds}; remove it")

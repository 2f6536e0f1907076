"""Turns a submitted spec into a plan: defaults resolved, limits checked, cost estimated."""

import math
from typing import Any, NamedTuple

from lstmtd_model import curves
from lstmtd_model.capacity import Ladder, resolve_search
from lstmtd_model.condition import Condition
from lstmtd_model.design import Design
from lstmtd_model.spec import Chain, Parent, Spec
from lstmtd_model.sweep import (
    LARGE,
    Point,
    count_conditions,
    expand,
    handed_down,
    inherit,
    sets_the_design,
)
from lstmtd_model.validation import InputError, within
from lstmtd_service.errors import NotFound
from lstmtd_service.schemas import Estimate
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, experiments
from lstmtd_service.store.database import Database
from lstmtd_service.store.lifecycle import Plan

# Rules of thumb for the longest interval, in steps, that is easy to learn (docs/designs.md).
_EASY_STEPS = {"gap": 15, "bridged": 25}
_WEIGHT_STEPS_PER_S = 1e10
_COMPILE_S, _COMPILE_S_PER_WEIGHT = 0.5, 0.003


class Planned(NamedTuple):
    """One experiment of a chain."""

    depth: int  # 0 for the first phase
    given: Spec
    plan: Plan
    parent: tuple[int, int] | None  # its parent's place in the chain's list, and which condition


class _Source(NamedTuple):
    """The condition that an experiment starts from."""

    condition: Condition
    values: dict[str, Any]
    phase: int


class _Effort:
    """What one request has cost to work out so far. It refuses as soon as that is too much."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._design_size, self.spec_bytes = settings, 0, 0
        self._bytes_by_design: dict[Design, int] = {}

    def count(self, condition: Condition) -> None:
        if (design := condition.design) not in self._bytes_by_design:
            self._bytes_by_design[design] = len(condition.spec.model_dump_json(exclude_none=True))
            self._design_size += design.size
            cure = "sweep fewer tasks, or give them fewer gap lengths, reward times or trials"
            what = "or more parts of designs"
            self._settings.check("max_design_size", self._design_size, "task", what, cure)
        self.spec_bytes += self._bytes_by_design[design]
        what, cure = "or more bytes of conditions' specs", "sweep fewer values, or shorten the task"
        self._settings.check("max_spec_bytes", self.spec_bytes, "sweep", what, cure)


def admit_chain(chain: Chain, settings: Settings, database: Database) -> list[Planned]:
    """Every experiment of the chain, parents first. A later phase's `start_from` is left open."""
    first, *later = chain.phases()
    effort, width, count = _Effort(settings), count_conditions(first), 1
    for phase in later:
        count, width = count + width, width * count_conditions(phase)
    cure = "each condition starts one in the next phase, so sweep fewer values"
    settings.check("max_queued_per_key", count, "then", "experiments", cure)

    planned = [Planned(0, first, admit(first, settings, database, effort), None)]
    for depth, phase in enumerate(later, 1):
        parents = [(k, item.plan) for k, item in enumerate(planned) if item.depth == depth - 1]
        for place, parent in parents:
            for number, (values, condition) in enumerate(parent.points):
                source = _Source(condition, parent.inherited | values, parent.phase)
                with within(f"then[{depth - 1}]"):
                    plan = _plan(phase, source, settings, effort)
                planned.append(Planned(depth, phase, plan, (place, number)))
    return planned


def estimate_chain(planned: list[Planned]) -> Estimate:
    parts = [item.plan.estimate for item in planned]
    names = "conditions", "networks", "network_steps", "stored_bytes"
    totals: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in names}
    # Later phases have the first one's shapes.
    training_s = sum(part.core_seconds - part.compile_seconds for part in parts)
    totals["core_seconds"] = round(training_s + parts[0].compile_seconds, 2)
    totals["warnings"] = list(dict.fromkeys(text for part in parts for text in part.warnings))[:10]
    return parts[0].model_copy(update=totals)


def admit(
    spec: Spec, settings: Settings, database: Database, effort: _Effort | None = None
) -> Plan:
    source = None
    if spec.start_from and not spec.search:
        parent, source = _find_parent(spec.start_from, database)
        spec = spec.model_copy(update={"start_from": parent})
    return _plan(spec, source, settings, effort or _Effort(settings))


def _plan(given: Spec, source: _Source | None, settings: Settings, effort: _Effort) -> Plan:
    spec, bytes_before = inherit(given, source.condition) if source else given, effort.spec_bytes

    # Sizes come first, so that a huge sweep is never expanded.
    count = count_conditions(spec) * (spec.search.repeats if spec.search else 1)
    tasks = math.prod(len(values) for path, values in spec.sweep.items() if sets_the_design(path))
    settings.check("max_conditions", count, "sweep", "conditions", "sweep fewer values")
    settings.check("max_tasks", tasks, "sweep", "different tasks", "sweep fewer values")
    settings.check("max_networks", count * spec.networks, "networks", "networks", "train fewer")
    points: list[Point] = []
    if spec.search:
        spec = resolve_search(spec, effort.count)
        ladder = Ladder.of(spec)
        rungs, cure = len(ladder.intervals), "lower search.max_interval_s or search.repeats"
        settings.check("max_conditions", count * rungs, "search", "possible conditions", cure)
        settings.check("max_networks", count * rungs * spec.networks, "search", "networks", cure)
        sized = []
        for series in range(count):  # the longest interval is the dearest, and likeliest invalid
            sized += [ladder.point(series, rungs - 1).condition] * rungs
            effort.count(sized[-1])
    else:
        spec, points = expand(spec, effort.count)
        sized = [point.condition for point in points]
    if source:
        for condition in sized:
            _check_fit(condition, source.condition)

    networks = len(sized) * spec.networks
    pooled = networks > LARGE or bool(spec.search)
    steps = sum(condition.steps_per_network for condition in sized) * spec.networks
    values = sum(_stored_values(condition, pooled) for condition in sized)
    work = sum(c.steps_per_network * c.shape.weight_count for c in sized) * spec.networks
    shapes = {condition.shape for condition in sized}
    compile_s = sum(_COMPILE_S + _COMPILE_S_PER_WEIGHT * shape.weight_count for shape in shapes)
    settings.check("max_shapes", len(shapes), "sweep", "shapes of network", "sweep fewer sizes")
    settings.check("max_network_steps", steps, "training.blocks", "network-steps", "train less")
    settings.check(
        "max_stored_values",
        values,
        "record",
        "stored values",
        "record less, or train fewer networks",
    )
    estimate = Estimate(
        spec=spec,
        conditions=len(sized),
        networks=networks,
        network_steps=steps,
        core_seconds=round(work / _WEIGHT_STEPS_PER_S + compile_s, 2),
        compile_seconds=round(compile_s, 2),
        stored_bytes=values * (4 if spec.precision == "float32" else 8)
        + effort.spec_bytes
        - bytes_before,
        warnings=list(dict.fromkeys(filter(None, (_warn(p.condition) for p in points))))[:10],
    )
    if not source:
        return Plan(spec, points, pooled, estimate, 1, {})
    inherited = handed_down(source.values, source.phase, given)
    return Plan(spec, points, pooled, estimate, source.phase + 1, inherited)


def _find_parent(named: Parent | str, database: Database) -> tuple[Parent, _Source]:
    parent = named if isinstance(named, Parent) else Parent(experiment=named)
    try:
        with database.read() as connection:
            experiment = experiments.find(connection, parent.experiment)
            row, condition = conditions.choose(connection, experiment, parent.condition)
    except NotFound as error:
        raise InputError("start_from", str(error)) from None
    except InputError as error:
        raise InputError("start_from.condition", error.problems[0][1]) from None
    source = _Source(condition, row.swept, experiment.phase)
    return Parent(experiment=parent.experiment, condition=row.number), source


def _check_fit(child: Condition, parent: Condition) -> None:
    sizes = "kind", "memory_blocks", "cells_per_block", "csc_length_s", "microstimuli"
    pairs = {
        f"model.{name}": [getattr(c.spec.model, name) for c in (child, parent)] for name in sizes
    }
    pairs["step_s"] = [child.spec.step_s, parent.spec.step_s]
    pairs["precision"] = [child.spec.precision, parent.spec.precision]
    if child.shape.cues > 1 or parent.shape.cues > 1:
        pairs["task.cues"] = [list(child.design.cues), list(parent.design.cues)]
    for field, (own, inherited) in pairs.items():
        if own != inherited:
            raise InputError(field, f"must be {inherited!r}, as in the parent, to fit its weights")


def _stored_values(condition: Condition, pooled: bool) -> int:
    spec, shape = condition.spec, condition.shape
    points = 4 * curves.MOST_BINS if pooled else spec.networks * condition.blocks
    some = min(condition.block_steps, math.ceil(spec.record.trials * condition.design.mean_cycle))
    steps = 2 * some + len(spec.record.blocks) * condition.block_steps
    width = 1 + shape.cues + sum(map(math.prod, shape.signal_shapes.values()))
    traces = min(spec.record.networks or 0, spec.networks) * steps * width
    return (
        (2 * shape.weight_count + 5) * spec.networks
        + points * curves.width(condition.design)
        + traces
    )


def _warn(condition: Condition) -> str | None:
    longest = condition.design.longest_interval
    if condition.test and longest > _EASY_STEPS["bridged" if condition.design.bridged else "gap"]:
        return (
            f"An interval of {condition.clock.seconds(longest):g} s is {longest} steps, more than "
            "the LSTM tends to learn. It does best near 10 steps: try step_s = "
            f"{condition.clock.seconds(longest) / 10:.10g}, with any times that you type in whole "
            "steps of that."
        )
    return None

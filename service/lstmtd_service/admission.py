"""Turns a submitted spec into a plan: defaults resolved, limits checked, cost estimated."""

import math

from lstmtd_model import curves
from lstmtd_model.capacity import Ladder, resolve_search
from lstmtd_model.condition import Condition
from lstmtd_model.spec import Parent, Spec
from lstmtd_model.sweep import LARGE, Point, count_conditions, expand, inherit
from lstmtd_model.validation import InputError
from lstmtd_service.errors import NotFound
from lstmtd_service.schemas import Estimate
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, experiments
from lstmtd_service.store.database import Database
from lstmtd_service.store.lifecycle import Plan

# Rules of thumb for the longest interval, in steps, that is easy to learn (docs/designs.md).
_EASY_STEPS = {"gap": 15, "bridged": 25}
_WEIGHT_STEPS_PER_S = 1e10


def admit(spec: Spec, settings: Settings, database: Database) -> Plan:
    parent = None
    if spec.start_from and not spec.search:
        spec, parent = _inherit(spec, database)

    # Sizes come first, so that a huge sweep is never expanded.
    count = count_conditions(spec) * (spec.search.repeats if spec.search else 1)
    tasks = math.prod(len(v) for k, v in spec.sweep.items() if k.startswith(("task.", "step_s")))
    settings.check("max_conditions", count, "sweep", "conditions", "sweep fewer values")
    settings.check("max_tasks", tasks, "sweep", "different tasks", "sweep fewer values")
    settings.check("max_networks", count * spec.networks, "networks", "networks", "train fewer")
    points: list[Point] = []
    if spec.search:
        spec = resolve_search(spec)
        ladder = Ladder.of(spec)
        rungs, cure = len(ladder.intervals), "lower search.max_interval_s or search.repeats"
        settings.check("max_conditions", count * rungs, "search", "possible conditions", cure)
        settings.check("max_networks", count * rungs * spec.networks, "search", "networks", cure)
        # The longest interval is the dearest, and the likeliest to be invalid.
        sized = [ladder.point(series, rungs - 1).condition for series in range(count)] * rungs
    else:
        spec, points = expand(spec)
        sized = [point.condition for point in points]
    if parent:
        for condition in sized:
            _check_fit(condition, parent)

    networks = len(sized) * spec.networks
    pooled = networks > LARGE or bool(spec.search)
    steps = sum(condition.steps_per_network for condition in sized) * spec.networks
    values = sum(_stored_values(condition, pooled) for condition in sized)
    work = sum(c.steps_per_network * c.shape.weight_count for c in sized) * spec.networks
    shapes = len({condition.shape for condition in sized})
    settings.check("max_shapes", shapes, "sweep", "shapes of network", "sweep fewer sizes")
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
        core_seconds=round(work / _WEIGHT_STEPS_PER_S, 2),
        stored_bytes=values * (4 if spec.precision == "float32" else 8),
        warnings=list(dict.fromkeys(filter(None, (_warn(p.condition) for p in points))))[:10],
    )
    return Plan(spec, points, pooled, estimate)


def _inherit(given: Spec, database: Database) -> tuple[Spec, Condition]:
    source = given.start_from
    source = source if isinstance(source, Parent) else Parent(experiment=source or "")
    try:
        with database.read() as connection:
            row = experiments.find(connection, source.experiment)
            index, parent = conditions.choose(connection, row, source.condition)
    except NotFound as error:
        raise InputError("start_from", str(error)) from None
    except InputError as error:
        raise InputError("start_from.condition", error.problems[0][1]) from None

    spec = inherit(given, parent)
    spec.start_from = Parent(experiment=source.experiment, condition=index)
    return spec, parent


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
    return (2 * shape.weight_count + 5) * spec.networks + points * len(curves.MEASURES) + traces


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

"""Turns a submitted spec into a plan: defaults resolved, limits checked, cost estimated."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from lstmtd_model.specs.experiment import Chain, Parent, Spec, Swept
from lstmtd_model.studies.capacity import SearchPlan, resolve_search
from lstmtd_model.studies.condition import Condition
from lstmtd_model.studies.phases import check_fit, handed_down, inherit
from lstmtd_model.studies.sweep import LARGE, Point, count_conditions, expand, sets_the_design
from lstmtd_model.tasks.design import Design
from lstmtd_model.training import costs
from lstmtd_model.validation import InputError, within
from lstmtd_results.schemas import Estimate
from lstmtd_service.errors import NotFound
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, experiments
from lstmtd_service.store.database import Database
from lstmtd_service.store.lifecycle import Plan

_MOST_WARNINGS = 10


class Planned(NamedTuple):
    """One experiment of a chain."""

    depth: int  # 0 for the first phase
    plan: Plan
    parent: tuple[int, int] | None  # its parent's place in the chain's list, and which condition


class _Source(NamedTuple):
    """The condition that an experiment starts from."""

    condition: Condition
    values: Swept
    phase: int


class Effort:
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
    later = [phase.model_copy(update={"tags": first.tags | phase.tags}) for phase in later]
    effort, width, count = Effort(settings), count_conditions(first), 1
    for phase in later:
        count, width = count + width, width * count_conditions(phase)
    cure = "each condition starts one in the next phase, so sweep fewer values"
    settings.check("max_queued_per_key", count, "then", "experiments", cure)

    planned = [Planned(0, admit(first, settings, database, effort), None)]
    for depth, phase in enumerate(later, 1):
        parents = [(k, item.plan) for k, item in enumerate(planned) if item.depth == depth - 1]
        for place, parent in parents:
            for number, (values, condition) in parent.points.items():
                source = _Source(condition, parent.inherited | values, parent.phase)
                with within(f"then[{depth - 1}]"):
                    plan = _plan(phase, source, settings, effort)
                planned.append(Planned(depth, plan, (place, number)))
    return planned


def estimate_chain(planned: list[Planned]) -> Estimate:
    parts = [item.plan.estimate for item in planned]
    names = "conditions", "networks", "network_steps", "stored_bytes"
    totals: dict[str, object] = {name: sum(getattr(part, name) for part in parts) for name in names}
    # Later phases have the first one's shapes.
    training_s = sum(part.core_seconds - part.compile_seconds for part in parts)
    totals["core_seconds"] = round(training_s + parts[0].compile_seconds, 2)
    totals["warnings"] = list(dict.fromkeys(text for part in parts for text in part.warnings))[
        :_MOST_WARNINGS
    ]
    return parts[0].model_copy(update=totals)


def admit(spec: Spec, settings: Settings, database: Database, effort: Effort | None = None) -> Plan:
    source = None
    if spec.start_from and not spec.search:
        parent, source = _find_parent(spec.start_from, database)
        spec = spec.model_copy(update={"start_from": parent})
    return _plan(spec, source, settings, effort or Effort(settings))


def check_counts(spec: Spec, settings: Settings) -> int:
    """These come first, so that a huge sweep is never expanded. Returns how many conditions."""
    count = count_conditions(spec) * (spec.search.repeats if spec.search else 1)
    tasks = math.prod(len(values) for path, values in spec.sweep.items() if sets_the_design(path))
    settings.check("max_conditions", count, "sweep", "conditions", "sweep fewer values")
    settings.check("max_tasks", tasks, "sweep", "different tasks", "sweep fewer values")
    settings.check("max_networks", count * spec.networks, "networks", "networks", "train fewer")
    return count


def _plan(given: Spec, source: _Source | None, settings: Settings, effort: Effort) -> Plan:
    spec, bytes_before = inherit(given, source.condition) if source else given, effort.spec_bytes
    count = check_counts(spec, settings)
    points: list[Point] = []
    if spec.search:
        spec = resolve_search(spec, effort.count)
        search = SearchPlan.of(spec)
        most, cure = len(search.intervals), "lower search.max_interval_s or search.repeats"
        settings.check("max_conditions", count * most, "search", "possible conditions", cure)
        settings.check("max_networks", count * most * spec.networks, "search", "networks", cure)
        sized = []
        for series in range(count):  # the longest interval is the dearest, and likeliest invalid
            sized += [search.point(series, most - 1).condition] * most
            effort.count(sized[-1])
    else:
        spec, points = expand(spec, effort.count)
        sized = [point.condition for point in points]
    if source:
        for condition in sized:
            check_fit(condition, source.condition)

    plan = plan_of(spec, dict(enumerate(points)), sized, settings)
    plan.estimate.stored_bytes += effort.spec_bytes - bytes_before
    trained = {(c.shape, c.design): c for _, c in points if c.blocks}.values()
    advice = (condition.sized.kind.advice(condition.task) for condition in trained)
    plan.estimate.warnings = list(dict.fromkeys(filter(None, advice)))[:_MOST_WARNINGS]
    if not source:
        return plan
    return plan._replace(
        phase=source.phase + 1, inherited=handed_down(source.values, source.phase, given)
    )


def plan_of(
    spec: Spec, points: Mapping[int, Point], sized: list[Condition], settings: Settings
) -> Plan:
    """`sized` has the conditions to cost, which for a search are all that it may come to."""
    networks, shapes = len(sized) * spec.networks, {c.shape for c in sized if not c.shape.loops}
    pooled = networks > LARGE or bool(spec.search)
    steps = sum(condition.steps_per_network for condition in sized) * spec.networks
    values = sum(costs.stored_values(condition, pooled) for condition in sized)
    settings.check("max_networks", networks, "networks", "networks", "train fewer")
    settings.check("max_shapes", len(shapes), "sweep", "shapes of network", "sweep fewer sizes")
    length = "training.trials" if sized[0].block_trials else "training.blocks"
    settings.check("max_network_steps", steps, length, "network-steps", "train less")
    cure = "record less, or train fewer networks"
    settings.check("max_stored_values", values, "record", "stored values", cure)
    compile_s = sum(map(costs.compile_seconds, shapes))
    estimate = Estimate(
        spec=spec,
        conditions=len(sized),
        networks=networks,
        network_steps=steps,
        core_seconds=round(sum(map(costs.training_seconds, sized)) + compile_s, 2),
        compile_seconds=round(compile_s, 2),
        stored_bytes=values * (4 if spec.precision == "float32" else 8),
        warnings=[],
    )
    return Plan(spec, dict(points), pooled, estimate, 1, {})


def _find_parent(named: Parent | str, database: Database) -> tuple[Parent, _Source]:
    parent = named if isinstance(named, Parent) else Parent(experiment=named)
    try:
        with database.read() as connection:
            experiment = experiments.find(connection, parent.experiment)
            row = conditions.choose(connection, experiment, parent.condition)
    except NotFound as error:
        raise InputError("start_from", str(error)) from None
    except InputError as error:
        raise InputError("start_from.condition", error.problems[0][1]) from None
    row.condition.require_model()
    source = _Source(row.condition, row.swept, experiment.phase)
    return Parent(experiment=parent.experiment, condition=row.number), source

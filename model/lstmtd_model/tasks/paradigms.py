"""From a spec's task to its design. The three paradigms are shorthand for one trial type."""

import math
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.task import (
    Paradigm,
    Reward,
    Span,
    Task,
    TrialType,
)
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import Design, Trial, TrialOutcomes
from lstmtd_model.tasks.times import (
    MOST_DISTINCT_TRIALS,
    MOST_GAP_STEPS,
    Gaps,
    gap_odds,
    refuse_too_many,
)
from lstmtd_model.tasks.trial_types import outcomes_of
from lstmtd_model.validation import InputError, nearest, parse

_PARADIGM_FIELDS = ("interval_s", "cs_duration_s", "reward_probability")


def cs_steps(paradigm: Paradigm, interval: int, clock: Clock) -> int:
    """How long the CS lasts by default."""
    return {"trace": max(1, clock.nearest(0.2)), "delay": interval + 1, "extended": 2 * interval}[
        paradigm
    ]


class ResolvedTask(NamedTuple):
    spec: Task  # with its defaults filled in
    clock: Clock
    design: Design
    preset: str

    @property
    def cues(self) -> int:
        return len(self.design.cues)

    @property
    def step_s(self) -> float:
        return self.clock.step_s


def resolve_task(spec: Spec) -> ResolvedTask:
    clock = Clock(spec.step_s or (0.2 if spec.preset == "2010" else 0.1))
    task, design = _resolve(spec.task.model_dump_json(), clock)
    return ResolvedTask(task, clock, design, spec.preset)


def plain_task(cues: int = 1, step_s: float | None = None) -> ResolvedTask:
    """Delay conditioning to any one of the cues, for when a model is run without an experiment."""
    names, reward = [f"cue {k}" for k in range(cues)], [{"at_s": 10 * (step_s or 0.1)}]
    types = [{"name": n, "cues": [{"cue": n, "off_s": "reward"}], "rewards": reward} for n in names]
    return resolve_task(
        parse(Spec, {"step_s": step_s, "task": {"cues": names, "trial_types": types}})
    )


def sample_trials(task: ResolvedTask) -> tuple[Array, Array, Array]:
    """cs, us and omissions for one network: eight trials, of which the last has no reward."""
    trials, gap = task.design.trials, task.design.shortest_gap
    cycle = gap + trials[0].length
    cs, us = np.zeros((8 * cycle + gap, task.cues, 1), np.uint8), np.zeros((8 * cycle + gap, 1))
    for number in range(8):
        trials[number % len(trials)].draw(cs[..., 0], us[:, 0], number * cycle + gap)
    omitted = us * (np.arange(len(us)) >= 7 * cycle)[:, None]
    return cs, us - omitted, omitted


@lru_cache(maxsize=256)  # the conditions of a sweep mostly share a task
def _resolve(text: str, clock: Clock) -> tuple[Task, Design]:
    task = Task.model_validate_json(text)
    if task.sequence and task.iti_s:
        raise InputError("task.iti_s", "cannot go with task.sequence, which has the gaps")
    if task.iti_s is None and not task.sequence:
        shortest, longest = (clock.seconds(max(1, clock.nearest(s))) for s in (4, 6))
        task.iti_s = shortest, longest
    if task.paradigm:
        for field in ("cues", "trial_types", "sequence"):
            if getattr(task, field):
                raise InputError(f"task.{field}", "cannot go with task.paradigm; give one of them")
        cues, types = ["cs"], [_expand_paradigm(task, task.paradigm, clock)]
    elif task.trial_types:
        for field in _PARADIGM_FIELDS:
            if getattr(task, field) is not None:
                raise InputError(f"task.{field}", "belongs to a paradigm; set it in trial_types")
        if not task.cues:
            raise InputError("task.cues", "is required with trial_types; list the cues' names")
        cues, types = task.cues, task.trial_types
    else:
        raise InputError("task", "needs a paradigm (trace, delay or extended) or trial_types")
    if task.sequence:
        design = _replay(cues, types, task.sequence, clock)
    else:
        assert task.iti_s
        design = _design(cues, types, task.iti_s, clock)
    return task, replace(design, background=_background(task.background_rewards_per_s, clock))


def _expand_paradigm(task: Task, paradigm: Paradigm, clock: Clock) -> TrialType:
    n = clock.given_or("task.interval_s", task.interval_s, 1.0)
    typed = task.cs_duration_s
    cs = clock.exactly("task.cs_duration_s", typed) if typed else cs_steps(paradigm, n, clock)
    task.interval_s, task.cs_duration_s = clock.seconds(n), clock.seconds(cs)
    fitting = "trace" if cs < n else "delay" if cs <= n + 1 else "extended"
    if fitting != paradigm:
        through = clock.seconds(n + 1)
        rule = {
            "trace": f"ends before the US, so it is shorter than {task.interval_s:g} s",
            "delay": f"ends with the US, so it lasts {task.interval_s:g} or {through:g} s",
            "extended": f"outlasts the US, so it is longer than {through:g} s",
        }[paradigm]
        raise InputError(
            "task.cs_duration_s" if typed else "task.interval_s",
            f"in {paradigm} conditioning the CS {rule}, but this one lasts "
            f"{task.cs_duration_s:g} s; "
            f"change {'it' if typed else 'the interval'}, or use the paradigm {fitting!r}",
        )
    if task.reward_probability is None:
        task.reward_probability = 1.0
    return TrialType.model_construct(
        name="normal",
        cues=[Span.model_construct(cue="cs", off_s=task.cs_duration_s)],
        rewards=[Reward.model_construct(at_s=task.interval_s, probability=task.reward_probability)],
    )


def _design(cues: list[str], types: list[TrialType], gaps: Gaps, clock: Clock) -> Design:
    for field, names in ("cues", cues), ("trial_types", [kind.name for kind in types]):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"task.{field}", f"{name!r} appears twice; names must differ")
    total = math.fsum(kind.weight for kind in types)
    if not total:
        raise InputError("task.trial_types", "the weights sum to 0; give one a positive weight")

    made: dict[str, tuple[Trial, list[tuple[Trial, float]]]] = {}
    worked_out = 0
    for index, kind in sorted(enumerate(types), key=lambda item: _is_blank(item[1])):
        if _is_blank(kind) and not kind.duration_s:
            longest = max((typical.length for typical, _ in made.values()), default=1)
            kind = kind.model_copy(update={"duration_s": clock.seconds(longest)})
        made[kind.name] = outcomes_of(kind, cues, clock, place := f"task.trial_types[{index}]")
        worked_out += len(made[kind.name][1])  # which counts repeats, and types for probes only
        refuse_too_many(worked_out, place, 16 * MOST_DISTINCT_TRIALS)

    odds: dict[Trial, float] = {}
    kinds = {kind.name: TrialOutcomes(kind.weight / total, *made[kind.name]) for kind in types}
    for index, (share, _, outcomes) in enumerate(kinds.values()):
        for trial, p in outcomes:
            if chance := p * share:
                odds[trial.as_seen] = odds.get(trial.as_seen, 0.0) + chance
        refuse_too_many(len(odds), f"task.trial_types[{index}]")
    return Design(tuple(cues), tuple(odds), tuple(odds.values()), *gap_odds(gaps, clock), kinds)


def _is_blank(kind: TrialType) -> bool:
    return not kind.cues and not kind.rewards


def _replay(
    cues: list[str], types: list[TrialType], sequence: list[tuple[float, str]], clock: Clock
) -> Design:
    """Trial types weigh as often as they occur, and probes use the median gap."""
    counts = Counter(name for _, name in sequence)
    known = [kind.name for kind in types]
    for name in counts.keys() - known:
        raise InputError("task.sequence", f"unknown trial type {name!r}; {nearest(name, known)}")
    gaps = [clock.exactly(f"task.sequence[{k}]", gap) for k, (gap, _) in enumerate(sequence)]
    usual = clock.seconds(min(max(1, sorted(gaps)[len(gaps) // 2]), MOST_GAP_STEPS))
    weighted = [kind.model_copy(update={"weight": counts[kind.name]}) for kind in types]
    design = _design(cues, weighted, (usual, usual), clock)
    for name in counts:
        if len(design.types[name].outcomes) > 1:
            raise InputError(
                "task.sequence", f"{name!r} has drawn rewards or cues; replayed ones are fixed"
            )
    index_of = {outcome.trial_type: k for k, outcome in enumerate(design.outcomes)}
    order = tuple((gap, index_of[name]) for gap, (_, name) in zip(gaps, sequence, strict=True))
    return replace(design, sequence=order)


def _background(per_s: float | None, clock: Clock) -> float:
    if (chance := (per_s or 0) * clock.step_s) > 0.5:
        raise InputError(
            "task.background_rewards_per_s",
            f"would fill most steps; use at most {0.5 / clock.step_s:g}, or lower step_s",
        )
    return chance

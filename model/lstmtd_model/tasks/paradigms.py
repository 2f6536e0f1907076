"""From a spec's task to its design. The three paradigms are shorthand for one trial type."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.task import (
    DrawnTime,
    ExponentialGaps,
    Paradigm,
    Reward,
    Span,
    Task,
    TrialType,
)
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import Design, Trial, TrialOutcomes, make_trial
from lstmtd_model.validation import InputError, OverLimit, nearest, parse

MOST_DISTINCT_TRIALS = 1024
MOST_GAP_STEPS = 50_000
Gaps = tuple[float, float] | ExponentialGaps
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
        return task, _replay(cues, types, task.sequence, clock)
    assert task.iti_s
    return task, _design(cues, types, task.iti_s, clock)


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

    odds: dict[Trial, float] = {}
    kinds, worked_out = {}, 0
    for index, kind in enumerate(types):
        place = f"task.trial_types[{index}]"
        typical, outcomes = _outcomes(kind, cues, clock, place)
        kinds[kind.name] = TrialOutcomes(kind.weight / total, typical, outcomes)
        for trial, p in outcomes:
            if chance := p * kind.weight / total:
                odds[trial] = odds.get(trial, 0.0) + chance
        _refuse_too_many(len(odds), place)
        worked_out += len(outcomes)  # which counts repeats, and types that only probes use
        _refuse_too_many(worked_out, place, 16 * MOST_DISTINCT_TRIALS)
    return Design(tuple(cues), tuple(odds), tuple(odds.values()), *_gaps(gaps, clock), kinds)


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
    numbers, index_of = {trial: number for number, trial in enumerate(design.trials)}, {}
    for name in counts:
        (trial, _), *others = design.types[name].outcomes
        if others:
            raise InputError(
                "task.sequence", f"{name!r} has drawn rewards; replayed ones are fixed"
            )
        index_of[name] = numbers[trial]
    order = tuple((gap, index_of[name]) for gap, (_, name) in zip(gaps, sequence, strict=True))
    return replace(design, sequence=order)


class _Due(NamedTuple):
    step: int
    size: float  # 0 if omitted
    probability: float


def _outcomes(
    kind: TrialType, cues: list[str], clock: Clock, place: str
) -> tuple[Trial, list[tuple[Trial, float]]]:
    """The type's typical trial, and every trial that it can produce."""
    if not kind.cues and not kind.rewards:
        raise InputError(place, "has neither cues nor rewards; give it one")
    options, medians = [], []
    for index, reward in enumerate(kind.rewards):
        times = _times(reward.at_s, clock, f"{place}.rewards[{index}].at_s")
        fates = (reward.size, reward.probability), (0.0, 1 - reward.probability)
        options.append([_Due(t, size, p * q) for t, p in times.items() for size, q in fates if q])
        _refuse_too_many(math.prod(map(len, options)), place)
        shares = zip(times, itertools.accumulate(times.values()), strict=True)
        medians.append(_Due(next(t for t, share in shares if share > 0.5 - 1e-9), reward.size, 1))

    def build(due: Sequence[_Due]) -> Trial:
        steps = [item.step for item in due]
        if len(set(steps)) < len(steps):
            raise InputError(f"{place}.rewards", "two can fall on one step; keep their times apart")
        spans = resolve_spans(kind.cues, cues, min(steps, default=None), clock, f"{place}.cues")
        rewards = sorted((item.step, item.size) for item in due if item.size)
        return make_trial(spans, rewards, max(steps, default=0) + 1)

    return build(medians), [
        (build(due), math.prod(item.probability for item in due))
        for due in itertools.product(*options)
    ]


def resolve_spans(
    spans: list[Span], cues: Sequence[str], first_reward: int | None, clock: Clock, place: str
) -> list[tuple[int, int, int]]:
    resolved = []
    for index, span in enumerate(spans):
        here = f"{place}[{index}]"
        if span.cue not in cues:
            raise InputError(f"{here}.cue", f"unknown cue {span.cue!r}; {nearest(span.cue, cues)}")
        on = clock.exactly(f"{here}.on_s", span.on_s)
        if not isinstance(span.off_s, str):
            off = clock.exactly(f"{here}.off_s", span.off_s)
        elif first_reward is None:
            raise InputError(f"{here}.off_s", "the trial has no reward to end with; give a time")
        else:
            off = first_reward + 1
        if off <= on:
            raise InputError(f"{here}.off_s", f"must come after on_s, which is {span.on_s:g} s")
        resolved.append((cues.index(span.cue), on, off))
    return resolved


def _times(time: float | DrawnTime, clock: Clock, place: str) -> dict[int, float]:
    """The probability of each step, in order."""
    if not isinstance(time, DrawnTime):
        return {clock.exactly(place, time): 1.0}
    if [time.choice, time.uniform, time.normal].count(None) != 2:
        raise InputError(place, "give exactly one of choice, uniform and normal")
    weights: dict[int, float]
    if time.choice:
        steps = Counter(clock.exactly(f"{place}.choice", seconds) for seconds in time.choice)
        weights = dict(sorted(steps.items()))
    elif time.uniform:
        weights = dict.fromkeys(_range(*time.uniform, clock, f"{place}.uniform"), 1.0)
    else:
        assert time.normal
        mean, sd = time.normal.mean_s, max(time.normal.sd_s, 1e-9)
        span = _range(time.normal.min_s, time.normal.max_s, clock, f"{place}.normal")
        if not time.normal.min_s <= mean <= time.normal.max_s:
            raise InputError(f"{place}.normal.mean_s", "must lie between min_s and max_s")
        _refuse_too_many(len(span), place)
        scores = [((clock.seconds(step) - mean) / sd) ** 2 / 2 for step in span]
        least = min(scores)
        weights = {t: _exp(least - score) for t, score in zip(span, scores, strict=True)}
    total = math.fsum(weights.values())
    return {step: weight / total for step, weight in weights.items() if weight}


def _gaps(gaps: Gaps, clock: Clock) -> tuple[int, tuple[float, ...]]:
    if isinstance(gaps, ExponentialGaps):
        span = _range(gaps.min_s, gaps.max_s, clock, "task.iti_s")
        ratio = _exp(-clock.step_s / gaps.scale_s)
    else:
        span, ratio = _range(gaps[0], gaps[1], clock, "task.iti_s"), 1.0
    weights = list(itertools.accumulate(span[1:], lambda weight, _: weight * ratio, initial=1.0))
    total = math.fsum(weights)
    return span.start, tuple(weight / total for weight in weights)


def _range(first_s: float, last_s: float, clock: Clock, place: str) -> range:
    first, last = clock.exactly(place, first_s), clock.exactly(place, last_s)
    if first > last:
        raise InputError(place, f"runs from {first_s:g} s to {last_s:g} s; put the shorter first")
    if last > MOST_GAP_STEPS:
        raise InputError(place, f"is over {MOST_GAP_STEPS:,} steps; shorten it or raise step_s")
    return range(first, last + 1)


def _exp(z: float) -> float:
    # math.exp differs in the last bit between platforms, and a draw could turn on that bit.
    return float(Decimal(max(z, -1000.0)).exp())


def _refuse_too_many(count: int, place: str, most: int = MOST_DISTINCT_TRIALS) -> None:
    if count > most:
        raise OverLimit(
            place,
            f"the design has over {most:,} distinct trials; "
            "draw reward times from fewer steps, or raise step_s",
        )

"""An animal's days, as steps for the models and as samples in folds for the fits."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.measures import inference
from lstmtd_model.measures.stepping import Stepped, Timing, gaps_between
from lstmtd_model.specs.events import Events
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import Trial
from lstmtd_model.tasks.times import MOST_DISTINCT_TRIALS
from lstmtd_model.validation import parse

FOLDS, BEFORE_S, AFTER_S = 5, 1.0, 3.0


class Stimuli(NamedTuple):
    cs: Array  # [step, cue]
    us: Array
    omitted: Array
    times_s: Array  # of each step
    starts: Array  # the step of each trial

    def first(self, trials: int) -> "Stimuli":
        end = self.starts[trials] if trials < len(self.starts) else len(self.us)
        return Stimuli._make([*(part[:end] for part in self[:4]), self.starts[:trials]])


class EventKind(NamedTuple):
    """What the nulls know of: a cue's onset, or an outcome, perhaps weighed by its size."""

    label: str
    is_cue: bool
    by_size: bool = False


@dataclass
class Day:
    stimuli: Stimuli
    pulses: Array  # [step, kind of event]
    # For each trial:
    types: list[str]
    cue_s: Array  # NaN without a cue
    due_s: Array  # when its reward came, or was due
    folds: Array
    edges_s: Array  # its samples lie between this edge and the next
    # For each sample within the trials:
    times_s: Array
    values: Array

    def trial_at(self, times_s: Array) -> Array:
        trials: Array = np.searchsorted(self.edges_s, times_s, side="right") - 1
        return trials.clip(0, len(self.folds) - 1)


@dataclass
class Schedule:
    """What all of an animal's days have in common."""

    cues: list[str]
    kinds: list[EventKind]
    step_s: float
    timing: Timing
    full_size: float
    design: Spec  # of the days' trials together, which gives a model its sizes

    @classmethod
    def of(
        cls, days: Callable[[], Iterable[Events]], step_s: float, full_size: float
    ) -> "Schedule":
        cues: dict[str, None] = {}
        sizes: dict[str, set[float]] = {}
        for events in days():
            cues |= {cue: None for cue, spans in events.cues.items() if spans}
            for label, size in _labelled_sizes(events):
                sizes.setdefault(label, set()).add(size)
        kinds = [EventKind(cue, True) for cue in cues] + [EventKind(k, False) for k in sizes]
        kinds += [EventKind(label, False, True) for label, own in sizes.items() if len(own) > 1]
        schedule = cls([*cues], kinds, step_s, Timing.of(days()), full_size, Spec.model_construct())  # type: ignore[call-arg]
        schedule.design = _design(map(schedule.stepped, days()))
        return schedule

    def stepped(self, events: Events) -> Stepped:
        cues = {cue: events.cues.get(cue, []) for cue in self.cues}
        sizes = [size for _, size in _labelled_sizes(events)]
        alike = events.model_copy(
            update={"cues": cues, "sizes": sizes, "full_size": self.full_size}
        )
        return Stepped.of(alike, self.step_s, self.timing)

    @property
    def trial_s(self) -> float:
        """How long after a cue there is still a response to look at."""
        return max(self.timing.interval_s, *self.timing.by_cue.values()) + AFTER_S

    def day(self, events: Events, number: int, times_s: Array, values: Array) -> Day:
        stepped = self.stepped(events)
        trials, clock = stepped.trials, stepped.times()
        starts = np.array([item.start for item in trials])
        stimuli = Stimuli(*stepped.stimuli(), stepped.omissions(), clock, starts)

        ends_s = clock[starts + [item.trial.length - 1 for item in trials]]
        earliest_s = np.append(-np.inf, (ends_s[:-1] + clock[starts[1:]]) / 2)
        last_s = min(max(clock[starts[-1]] + self.trial_s, ends_s[-1] + AFTER_S), clock[-1])
        edges_s = np.append(np.maximum(clock[starts] - BEFORE_S, earliest_s), last_s)
        inside = (times_s >= edges_s[0]) & (times_s < last_s)

        # Each type is dealt out in turn, so that rare trials fall in different folds.
        types = [stepped.name(item.trial) for item in trials]
        folds = np.empty(len(trials), np.int64)
        folds[np.argsort(types, kind="stable")] = (number + np.arange(len(trials))) % FOLDS
        return Day(
            stimuli, self._pulses(events, stimuli), types,
            np.where([bool(item.trial.spans) for item in trials], clock[starts], np.nan),
            clock[starts + [stepped.reward_due(item.trial) for item in trials]],
            folds, edges_s, times_s[inside], values[inside],
        )  # fmt: skip

    def _pulses(self, events: Events, stimuli: Stimuli) -> Array:
        pulses, paid = np.zeros((len(stimuli.us), len(self.kinds))), np.flatnonzero(stimuli.us)
        labels = np.array([label for label, _ in _labelled_sizes(events)], object)
        for place, kind in enumerate(self.kinds):
            if kind.is_cue:
                onsets_s = [on for on, _ in events.cues.get(kind.label, [])]
                steps = np.interp(onsets_s, stimuli.times_s, np.arange(len(stimuli.us)))
                pulses[steps.round().astype(int), place] = 1
            else:
                steps = paid[labels == kind.label]
                pulses[steps, place] = abs(stimuli.us[steps]) if kind.by_size else 1
        return pulses


def _labelled_sizes(events: Events) -> list[tuple[str, float]]:
    sizes = events.sizes or [1.0] * len(events.rewards)
    labels = events.labels or ["reward"] * len(sizes)
    return [
        (k if size > 0 else f"{k}, aversive", size) for k, size in zip(labels, sizes, strict=True)
    ]


def _design(days: Iterable[Stepped]) -> Spec:
    trials: Counter[Trial] = Counter()
    gaps: list[int] = []
    for stepped in days:
        trials.update(item.trial for item in stepped.trials)
        gaps += gaps_between(stepped.trials)
    types = [
        inference.fixed_type(stepped, trial, str(number)) | {"weight": count}
        for number, (trial, count) in enumerate(trials.most_common(min(1024, MOST_DISTINCT_TRIALS)))
    ]
    task = {"cues": stepped.cues, "trial_types": types, "iti_s": _gaps(stepped.clock, gaps or [1])}
    return parse(Spec, {"step_s": stepped.clock.step_s, "task": task})


def _gaps(clock: Clock, gaps: list[int]) -> object:
    """Exponential if they lean toward the short end, and otherwise uniform."""
    low, middle, high = np.quantile(gaps, [0.02, 0.5, 0.95])
    if middle - low >= 0.36 * (high - low) or high - low < 4:
        return inference.uniform_gaps(clock, gaps)
    least, scale = max(1, int(low)), max(1, round((middle - low) / np.log(2)))
    steps = {"min_s": least, "scale_s": scale, "max_s": least + 4 * scale}
    return {name: min(clock.seconds(value), 86_400) for name, value in steps.items()}

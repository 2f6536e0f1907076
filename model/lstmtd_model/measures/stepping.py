"""Events in seconds as trials in steps, and the way back to the recording's clock.

Each cue goes to the step nearest its own time, so nothing drifts. Its offset and rewards are
counted from there, so that a constant interval stays constant.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.specs.events import Events
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import Trial, make_trial
from lstmtd_model.tasks.paradigms import cs_steps
from lstmtd_model.validation import InputError

MOST_STEPS = 5_000_000
_OFTEN_PAID = 0.1
_OWN_REWARD = 3  # a reward over this many of a cue's median intervals after it is not its own


class Placed(NamedTuple):
    start: int
    trial: Trial
    onset_s: float
    reward_s: float  # NaN if there was none


class _Event(NamedTuple):
    """A cue or a reward, with the steps for which it holds its trial open."""

    start: int
    end: int
    time_s: float
    cue: int | None  # None for a reward
    steps: int  # how long a cue lasts, or the step of a reward
    size: float = 0.0


class Timing(NamedTuple):
    """When rewards usually come, in seconds after a cue."""

    interval_s: float  # the median
    by_cue: dict[str, float]

    @classmethod
    def of(cls, days: Iterable[Events]) -> "Timing":
        """A day without rewards, as in extinction, says nothing of this."""
        every: list[float] = []
        own: dict[str, list[float]] = defaultdict(list)
        trials: dict[str, int] = defaultdict(int)
        for events in days:
            every += (lags := cued_lags(events)).values()
            for cue, spans in events.cues.items() if lags else ():
                own[cue] += [lags[on] for on, _ in spans if on in lags]
                trials[cue] += len(spans)
        if not every:
            raise InputError("reward", "no reward follows a cue; are the two labels swapped?")
        interval_s = round(float(np.median(every)), 6)
        return cls(interval_s, {cue: _usual_lag(own[cue], trials[cue], interval_s) for cue in own})


def cued_lags(events: Events) -> dict[float, float]:
    """By cue onset: the time to the first outcome, if that comes before another cue does."""
    onsets, due = events.onsets, [time for time, _ in events.outcomes]
    cued, first = np.unique(np.searchsorted(onsets, due) - 1, return_index=True)
    return {onsets[k]: due[r] - onsets[k] for k, r in zip(cued, first, strict=True) if k >= 0}


def _usual_lag(lags: list[float], trials: int, interval_s: float) -> float:
    """A cue's own interval. One that is followed by rewards only by chance has the recording's."""
    if not lags:
        return interval_s
    median = float(np.median(lags))
    regular = len(lags) > 1 and np.median(np.abs(np.array(lags) - median)) <= median / 10
    return median if regular or 2 * len(lags) >= trials else min(median, interval_s)


def default_step(interval_s: float) -> float:
    """The model learns best where the interval is about ten steps."""
    return min(60.0, max(0.001, float(f"{interval_s / 10:.2g}")))


@dataclass(frozen=True)
class Stepped:
    clock: Clock
    cues: list[str]
    trials: list[Placed]
    gap: int  # the median, which also opens and closes the recording
    interval: int
    usual: list[int]  # each cue's own interval
    anchors: tuple[list[int], list[float]]  # steps whose true times are known

    @classmethod
    def of(cls, events: Events, step_s: float, timing: Timing | None = None) -> "Stepped":
        """One of several days takes the `timing` of them all."""
        clock, outcomes = Clock(step_s), events.outcomes
        interval_s, by_cue = timing or Timing.of([events])
        cues = sorted(
            ((on, cue, off) for cue, spans in enumerate(events.cues.values()) for on, off in spans),
            key=lambda span: span[:2],
        )
        origin = (cues or outcomes)[0][0]
        moments = [origin, *(time for time, _ in outcomes), *(off or on for on, _, off in cues)]
        if np.ptp(moments) / step_s > MOST_STEPS:
            raise InputError(
                "step_s",
                f"the recording is over {MOST_STEPS:,} steps of {step_s:g} s; check its unit and "
                "its first and last times, or split it",
            )

        def steps(later: float, earlier: float) -> int:
            return clock.nearest(round(later - earlier, 6))

        onsets = np.array([on for on, _, _ in cues])
        usual_s = [by_cue.get(cue, interval_s) for cue in events.cues]
        rewards: list[tuple[int, float, float | None, float]] = []  # step, time, cue's onset, size
        lag_of: dict[float, int] = {}
        latest = np.searchsorted(onsets, [time for time, _ in outcomes], side="right") - 1
        for (time, size), index in zip(outcomes, latest, strict=True):
            own = index >= 0 and time - onsets[index] <= _OWN_REWARD * usual_s[cues[index][1]]
            onset = float(onsets[index]) if own else None
            base = time if onset is None else onset
            step = steps(base, origin) + steps(time, base)
            step = max(step, rewards[-1][0] + 1) if rewards else step  # none is lost to a neighbour
            rewards.append((step, time, onset, size))
            if onset is not None:
                lag_of.setdefault(onset, step - steps(onset, origin))

        interval = max(1, clock.nearest(interval_s))
        usual = [max(1, clock.nearest(seconds)) for seconds in usual_s]
        items: list[_Event] = []
        for on, cue, off in cues:
            lag = lag_of.get(on, usual[cue])
            lasts = (
                cs_steps(events.paradigm or "delay", lag, clock) if off is None else steps(off, on)
            )
            start, lasts = steps(on, origin), max(1, lasts)
            items.append(_Event(start, start + max(lasts, lag_of.get(on, 0) + 1), on, cue, lasts))
        first_step: dict[float, int] = {}
        for step, time, onset, size in rewards:  # each holds its trial open from the cue onward
            start = step if onset is None else first_step.setdefault(onset, steps(onset, origin))
            items.append(_Event(start, step + 1, time, None, step, size))
        trials = _group(sorted(items, key=lambda item: (item.start, item.time_s)))

        gap = max(1, int(np.median(gaps_between(trials) or [5 * interval])))
        shift = gap - trials[0].start
        known = [(steps(on, origin), on) for on, _, _ in cues] + [item[:2] for item in rewards]
        anchors: tuple[list[int], list[float]] = [], []
        for step, time in sorted(known):
            if not anchors[0] or (step + shift > anchors[0][-1] and time > anchors[1][-1]):
                anchors[0].append(step + shift)
                anchors[1].append(time)
        trials = [item._replace(start=item.start + shift) for item in trials]
        return cls(clock, list(events.cues), trials, gap, interval, usual, anchors)

    @property
    def steps(self) -> int:
        return self.trials[-1].start + self.trials[-1].trial.length + self.gap + max(self.usual)

    def times(self) -> Array:
        """When each step begins. Steps stretch a little, to meet every event at its true time."""
        known, seconds = self.anchors
        step_s = self.clock.step_s
        edges = seconds[0] - known[0] * step_s, seconds[-1] + (self.steps - known[-1]) * step_s
        times = np.interp(
            range(self.steps), [0, *known, self.steps], [edges[0], *seconds, edges[1]]
        )
        return np.asarray(times.round(6))

    def stimuli(self) -> tuple[Array, Array]:
        cs, us = np.zeros((self.steps, len(self.cues)), np.uint8), np.zeros(self.steps)
        for item in self.trials:
            item.trial.draw(cs, us, item.start)
        return cs, us

    def omissions(self) -> Array:
        """1 on each step that `omitted` gives."""
        marks = np.zeros(self.steps)
        for item in self.trials:
            if (due := self.omitted(item.trial)) is not None:
                marks[item.start + due] = 1
        return marks

    def reward_due(self, trial: Trial) -> int:
        """The step of its first reward, or on which its last cue usually brings one."""
        cue, on, _ = trial.spans[-1] if trial.spans else (0, 0, 0)
        return next((step for step, _ in trial.rewards or trial.due), on + self.usual[cue])

    def omitted(self, trial: Trial) -> int | None:
        """The step on which its reward was due, if it had none but its cues often bring one."""
        paid = self._paid_shares.get(_cues(trial), 0)
        return self.reward_due(trial) if not trial.rewards and paid >= _OFTEN_PAID else None

    @cached_property
    def _paid_shares(self) -> dict[frozenset[int], float]:
        paid = defaultdict(list)
        for item in self.trials:
            paid[_cues(item.trial)].append(bool(item.trial.rewards))
        return {cues: sum(own) / len(own) for cues, own in paid.items()}

    def name(self, trial: Trial) -> str:
        present = sorted({cue for cue, _, _ in trial.spans})
        cues = " and ".join(self.cues[cue][: 140 // len(present)] for cue in present) or "no cue"
        total = sum(size for _, size in trial.rewards)
        return f"{cues}, {'aversive' if total < 0 else 'rewarded' if total else 'unrewarded'}"


def _cues(trial: Trial) -> frozenset[int]:
    return frozenset(cue for cue, _, _ in trial.spans)


def gaps_between(trials: list[Placed]) -> list[int]:
    return [b.start - a.start - a.trial.length for a, b in pairwise(trials)]


def _group(items: list[_Event]) -> list[Placed]:
    """Events that overlap in time make one trial."""
    groups: list[list[_Event]] = []
    end = 0
    for item in items:
        if not groups or item.start >= end:
            groups.append([])
            end = item.end
        groups[-1].append(item)
        end = max(end, item.end)
    trials = []
    for group in groups:
        start = group[0].start
        spans = [
            (e.cue, e.start - start, e.start - start + e.steps) for e in group if e.cue is not None
        ]
        due = [event for event in group if event.cue is None]
        trial = make_trial(spans, [(event.steps - start, event.size) for event in due])
        reward_s = next((event.time_s for event in due if event.size), np.nan)
        trials.append(Placed(start, trial, group[0].time_s, reward_s))
    return trials

"""Training trial by trial: dopamine at each cue and reward, and its course through the trial.

The records are a stored format. Their size follows the number of trials, however long the gaps.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.studies.condition import Condition
from lstmtd_model.tasks.design import Design

MOST_COURSES, _MOST_BINS = 1000, 64
_STEPS_BEFORE, _STEPS_AFTER = 5, 10


class TrialRecords(NamedTuple):
    responses: Array  # of every recorded trial
    courses: Array  # of every so many, which is enough for a heat map


class Layout(NamedTuple):
    """Where a design's trials are read. Stretches are [first, end] steps from a trial's start."""

    events: Array  # [outcome, each cue and then each reward, 2]; empty where there is none
    bins: Array  # [bin, 2]
    cues: int

    @property
    def responses(self) -> np.dtype[Any]:
        counters = [(name, "i4") for name in ("network", "trial", "outcome", "block", "step")]
        return np.dtype([*counters, ("dopamine", "f4", self.events.shape[1:2])])

    @property
    def courses(self) -> np.dtype[Any]:
        counters = [(name, "i4") for name in ("network", "trial", "outcome")]
        return np.dtype([*counters, ("dopamine", "f2", (len(self.bins),))])

    def none(self) -> TrialRecords:
        return TrialRecords(np.zeros(0, self.responses), np.zeros(0, self.courses))


@lru_cache(maxsize=256)
def layout(design: Design) -> Layout:
    cues, trials = len(design.cues), [outcome.trial for outcome in design.outcomes]
    events = np.zeros((len(trials), cues + max(len(trial.due) for trial in trials), 2), np.int32)
    for own, trial in zip(events, trials, strict=True):
        for cue, on, _ in sorted(trial.spans, reverse=True):  # which leaves each cue's first onset
            own[cue] = on, on + 1
        for place, (step, _) in enumerate(trial.due, cues):
            own[place] = step, step + 1
    end = design.longest_trial + _STEPS_AFTER
    width = math.ceil((_STEPS_BEFORE + end) / _MOST_BINS)
    starts = np.arange(-math.ceil(_STEPS_BEFORE / width) * width, end, width, dtype=np.int32)
    return Layout(events, np.column_stack([starts, starts + width]), cues)


def longest_rest(design: Design) -> int:
    """The most steps of a silence that reading a trial can reach into."""
    bins = layout(design).bins
    return int(bins[-1, 1] - bins[0, 0])


def wanted(condition: Condition) -> int:
    """How many trials each recorded network keeps, at most."""
    return min(condition.spec.record.each_trial or 0, condition.spec.training.trials or 2**31)


def course_every(condition: Condition) -> int:
    return max(1, math.ceil(min(wanted(condition), condition.usual_trials) / MOST_COURSES))


def in_order(records: Array) -> Array:
    """Of network and trial, however the work was cut up."""
    ordered: Array = records[np.lexsort((records["trial"], records["network"]))]
    return ordered

"""A design as a hidden Markov model: what an observer who knows it can infer from step to step.

An observation is a number: a bit for each cue that is on, and `REWARD` if there is one.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.specs.task import MOST_CUES, ExponentialGaps
from lstmtd_model.tasks.design import Design, Trial
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.tasks.times import exp
from lstmtd_model.validation import OverLimit

SILENCE, REWARD = 0, 1 << MOST_CUES
MOST_STATES, _MOST_EDGES = 49_000, 2_000_000
_FAR_OUT = 3  # an exponential wait that is cut at this many times its mean counts as uncut
# ("trial", a hash of all that was seen), ("tail", steps to come) or ("gap", steps so far).
State = tuple[str, int]
_ROOT = "trial", 0


@dataclass(frozen=True, eq=False)
class HiddenModel:
    """Its edges are in the order of the states that they leave."""

    states: tuple[State, ...]  # the last is the one that waits for a trial
    first_edges: Array  # [state + 1]
    targets: Array  # [edge]
    observations: Array  # [edge]
    probabilities: Array  # [edge]: of moving there, and showing that
    design: Design | None = None  # that it was made from

    @classmethod
    def of_edges(cls, states: tuple[State, ...], edges: Array) -> "HiddenModel":
        """Each row of `edges` is from, to, observation and probability."""
        edges = edges[edges[:, 3] > 0]
        edges = edges[np.argsort(edges[:, 0], kind="stable")]
        first = np.searchsorted(edges[:, 0], np.arange(len(states) + 1))
        return cls(
            states, first, edges[:, 1].astype(int), edges[:, 2].astype(int), edges[:, 3].copy()
        )

    def __repr__(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        parts = self.first_edges, self.targets, self.observations, self.probabilities.round(9)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


def hidden_model(task: ResolvedTask) -> HiddenModel:
    gaps, hazard = task.spec.iti_s, None
    if isinstance(gaps, ExponentialGaps) and gaps.max_s - gaps.min_s >= _FAR_OUT * gaps.scale_s:
        hazard = 1 - exp(-task.step_s / gaps.scale_s)
    return _hidden_model(task.design, hazard)


@lru_cache(maxsize=64)
def _hidden_model(design: Design, lasting_hazard: float | None) -> HiddenModel:
    _refuse_over(sum(trial.length for trial in design.trials), _MOST_EDGES)
    paths: dict[State, dict[tuple[State, int], float]] = defaultdict(lambda: defaultdict(float))
    longest_tail = 0
    for trial, probability in zip(design.trials, design.probabilities, strict=True):
        *early, last = _observations(trial)
        state = _ROOT
        for seen in early:
            following = _after(state, seen)
            paths[state][following, seen] += probability
            state = following
        tail = trial.length - 1 - len(early)
        paths[state][_tail(tail), last] += probability
        longest_tail = max(longest_tail, tail)
        _refuse_over(len(paths), MOST_STATES)
    for tail in range(1, longest_tail + 1):
        paths[_tail(tail)][_tail(tail - 1), SILENCE] = 1
    starts = paths.pop(_ROOT)

    hazards = _hazards(design, lasting_hazard)
    _refuse_over(len(paths) + len(hazards), MOST_STATES)
    _refuse_over(len(starts) * len(hazards), _MOST_EDGES)
    states = (*paths, *(("gap", age) for age in range(len(hazards))))
    number = {state: place for place, state in enumerate(states)}
    within = [
        (number[state], number[to], seen, odds / sum(onward.values()))
        for state, onward in paths.items()
        for (to, seen), odds in onward.items()
    ]
    gap = len(paths) + np.arange(len(hazards))
    older = np.minimum(gap + 1, gap[-1])
    between = [
        (gap, older, SILENCE, (1 - hazards) * (1 - design.background)),
        (gap, older, REWARD, (1 - hazards) * design.background),
        *((gap, number[to], seen, hazards * odds) for (to, seen), odds in starts.items()),
    ]
    tables = [np.column_stack(np.broadcast_arrays(*columns)) for columns in between]
    edges = np.concatenate([np.reshape(within, (-1, 4)), *tables])
    return replace(HiddenModel.of_edges(states, edges), design=design)


def tail_histories(design: Design) -> dict[State, dict[State, float]]:
    """For each tail state, what may have been seen by then, and how likely that is.

    In another design, whose trial still has an event to come, such a history is a state.
    """
    found: dict[State, dict[State, float]] = defaultdict(lambda: defaultdict(float))
    for trial, probability in zip(design.trials, design.probabilities, strict=True):
        seen = _observations(trial)
        history = reduce(_after, seen, _ROOT)
        for tail in range(trial.length - len(seen), 0, -1):
            found[_tail(tail)][history] += probability
            history = _after(history, SILENCE)
    return found


def _after(state: State, seen: int) -> State:
    history = hashlib.blake2b(repr((state, seen)).encode(), digest_size=8).digest()
    return "trial", int.from_bytes(history)


def _observations(trial: Trial) -> list[int]:
    """Up to its last event."""
    seen = np.zeros(trial.length, int)
    for cue, on, off in trial.spans:
        seen[on:off] |= 1 << cue
    seen[[step for step, _ in trial.rewards]] |= REWARD
    return np.trim_zeros(seen, "b").tolist() or [SILENCE]


def _tail(steps: int) -> State:
    return ("tail", steps) if steps else ("gap", 0)


def _hazards(design: Design, lasting: float | None) -> Array:
    """For each age of a gap, the chance that a trial starts then, given that none has yet."""
    if lasting:
        return np.append(np.zeros(design.shortest_gap), lasting)
    if design.sequence:
        odds = np.bincount([gap for gap, _ in design.sequence]).astype(float)
    else:
        odds = np.trim_zeros(
            np.append(np.zeros(design.shortest_gap), design.gap_probabilities), "b"
        )
    hazards: Array = odds / odds[::-1].cumsum()[::-1]
    return hazards


def _refuse_over(count: int, most: int) -> None:
    if count > most:
        raise OverLimit(
            "task",
            f"is too large for belief TD, which takes {MOST_STATES:,} hidden states; raise step_s, "
            "draw times from fewer steps, or use exponential gaps that are cut far out",
        )

"""A task in steps: every trial that it can produce, how likely each is, and the gaps between."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lstmtd_model.arrays import Array

MOST_BLOCK_STEPS = 200_000
MOST_CURVE_TYPES = 32


class Trial(NamedTuple):
    spans: tuple[tuple[int, int, int], ...]  # cue, first step on, first step off
    rewards: tuple[tuple[int, float], ...]  # step, size
    length: int  # an omitted reward's step still counts
    omitted: tuple[int, ...] = ()  # the steps on which rewards were due, but did not come

    @property
    def as_seen(self) -> "Trial":
        """An omission cannot be seen, so trials that differ only in those look the same."""
        return self._replace(omitted=())

    @property
    def due(self) -> list[tuple[int, float]]:
        """Each reward's step and size, in order. An omitted one has the size 0."""
        return sorted([*self.rewards, *((step, 0.0) for step in self.omitted)])

    @property
    def cue_onset(self) -> int | None:
        """The step on which its first cue comes on."""
        return min((on for _, on, _ in self.spans), default=None)

    def draw(self, cs: Array, us: Array, start: int = 0) -> None:
        """Write the trial into cs [step, cue] and us [step]."""
        for cue, on, off in self.spans:
            cs[start + on : start + off, cue] = 1
        for step, size in self.rewards:
            us[start + step] = size


class TrialOutcomes(NamedTuple):
    share: float
    typical: Trial  # with its rewards given, at their median times
    outcomes: list[tuple[Trial, float]]  # every trial that it can produce, and its probability


class Outcome(NamedTuple):
    """One way in which a trial can turn out."""

    trial_type: str
    trial: Trial
    probability: float  # among all trials
    seen: int  # its place in `Design.trials`


def make_trial(
    spans: Sequence[tuple[int, int, int]], rewards: Sequence[tuple[int, float]], length: int = 1
) -> Trial:
    """A trial ends when its cues and rewards are all over. A reward of size 0 is an omitted one."""
    ends = [length, *(off for _, _, off in spans), *(step + 1 for step, _ in rewards)]
    return Trial(
        tuple(span for span in spans if span[2] > span[1]),
        tuple((step, size) for step, size in rewards if size),
        max(ends),
        tuple(step for step, size in rewards if not size),
    )


@dataclass(frozen=True, eq=False)
class Design:
    cues: tuple[str, ...]
    trials: tuple[Trial, ...]  # as they are seen
    probabilities: tuple[float, ...]
    shortest_gap: int
    gap_probabilities: tuple[float, ...]  # of the shortest gap, and of each step more
    types: dict[str, TrialOutcomes]
    background: float = 0.0  # the chance of an uncued reward on each step of a gap
    sequence: tuple[tuple[int, int], ...] = ()  # a gap and an outcome's index, in place of draws

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """All that training can draw. Stored trials name theirs by its place in this list."""
        numbers = {trial: number for number, trial in enumerate(self.trials)}
        found = (
            Outcome(name, trial, chance, numbers[trial.as_seen])
            for name, kind in self.types.items()
            for trial, probability in kind.outcomes
            if (chance := kind.share * probability)
        )
        return sorted(found, key=lambda outcome: outcome.seen)

    @cached_property
    def bridged(self) -> bool:
        """Whether a cue lasts until each usual reward that has one, so no memory is needed."""
        return all(
            any(on <= step <= off for _, on, off in trial.spans)
            for trial in self.typical.values()
            for step, _ in trial.rewards[:1]
            if trial.spans
        )

    @cached_property
    def typical(self) -> dict[str, Trial]:
        return {name: kind.typical for name, kind in self.types.items()}

    @cached_property
    def curve_types(self) -> dict[str, list[str]]:
        """The curves, each with its trial types. Many, as in a recording, are grouped by cues."""
        drawn = {name: kind for name, kind in self.types.items() if kind.share}
        curves = defaultdict(list)
        for name, kind in drawn.items():
            cues = sorted({cue for cue, _, _ in kind.typical.spans})
            group = " and ".join(self.cues[cue] for cue in cues) or "no cue"
            curves[group if len(drawn) > MOST_CURVE_TYPES else name].append(name)
        return dict(curves)

    @property
    def separate_types(self) -> list[str]:
        """Those that have columns of their own in a table of curves."""
        return list(self.curve_types) if len(self.curve_types) > 1 else []

    @cached_property
    def size(self) -> int:
        """Roughly the numbers that it takes to work the design out, which the time follows."""
        made = [trial for kind in self.types.values() for trial, _ in kind.outcomes]
        events = sum(1 + len(trial.spans) + len(trial.rewards) for trial in made)
        moments = len({step for trial in self.trials for step in _changes(trial)})
        observed = moments * len(self.trials)
        return len(self.gap_probabilities) + 10 * (events + len(self.sequence)) + observed

    @property
    def longest_gap(self) -> int:
        return self.shortest_gap + len(self.gap_probabilities) - 1

    @cached_property
    def sequence_steps(self) -> int:
        return sum(gap + self.outcomes[k].trial.length for gap, k in self.sequence)

    @cached_property
    def mean_gap(self) -> float:
        return self.shortest_gap + math.fsum(i * p for i, p in enumerate(self.gap_probabilities))

    @cached_property
    def mean_cycle(self) -> float:
        return self.mean_gap + math.fsum(trial.length * p for trial, p in self._weighted)

    @cached_property
    def cycle_variance(self) -> float:
        gaps = enumerate(self.gap_probabilities, self.shortest_gap)
        length = self.mean_cycle - self.mean_gap
        deviations = [(gap - self.mean_gap, p) for gap, p in gaps]
        deviations += [(trial.length - length, p) for trial, p in self._weighted]
        return math.fsum(p * d * d for d, p in deviations)

    @cached_property
    def longest_cycle(self) -> int:
        return self.longest_gap + self.longest_trial

    @cached_property
    def rewarded_share(self) -> float:
        return math.fsum(p for trial, p in self._weighted if trial.rewards)

    @cached_property
    def smallest_reward(self) -> float:
        return min(map(abs, self.sizes), default=1.0)

    @cached_property
    def sizes(self) -> set[float]:
        """Of all the rewards and aversive outcomes in training."""
        sizes = {size for trial in self.trials for _, size in trial.rewards}
        return sizes | {1.0} if self.background else sizes

    @cached_property
    def rewards_per_cycle(self) -> float:
        in_trials = math.fsum(len(trial.rewards) * p for trial, p in self._weighted)
        return in_trials + self.background * self.mean_gap

    @cached_property
    def longest_trial(self) -> int:
        return max(trial.length for trial in self.trials)

    @cached_property
    def longest_interval(self) -> int:
        """From a trial's start to its last reward, or to its end where none is ever due."""
        trials = [*self.trials, *self.typical.values()]
        steps = [step for trial in trials for step, _ in trial.rewards]
        return max(steps, default=0) or max(trial.length for trial in trials)

    @cached_property
    def ideal_predictions(self) -> list[dict[int, float]]:
        """For each trial, by step, the US that an ideal observer expects, where that is not 0.

        The observer knows the design, and all that has happened since the trial's first event. It
        does not time the gaps, so between trials it expects only the background rewards.
        """
        changes = [_changes(trial) for trial in self.trials]
        starts = [min(change, default=0) for change in changes]
        seen = [
            {step - start: what for step, what in change.items()}
            for change, start in zip(changes, starts, strict=True)
        ]
        predictions: list[dict[int, float]] = [{} for _ in self.trials]
        groups = [[index for index, events in enumerate(seen) if events]]
        for step in sorted({step for events in seen for step in events}):
            following: dict[object, list[int]] = defaultdict(list)
            for number, group in enumerate(groups):  # trials that have looked alike so far
                now = [seen[index].get(step, (0, 0.0)) for index in group]
                odds = [self.probabilities[index] for index in group]
                expected = math.fsum(p * us for p, (_, us) in zip(odds, now, strict=True))
                expected /= math.fsum(odds)
                for index, what in zip(group, now, strict=True):
                    following[number, what].append(index)
                    if step and expected:
                        predictions[index][starts[index] + step] = expected
            groups = list(following.values())
        return predictions

    @cached_property
    def predictable(self) -> bool:
        """Whether the ideal observer is right on every step."""
        return not self.background and all(
            ideal.keys() == dict(trial.rewards).keys()
            and all(math.isclose(ideal[step], size) for step, size in trial.rewards)
            for trial, ideal in zip(self.trials, self.ideal_predictions, strict=True)
        )

    @cached_property
    def learnable(self) -> bool:
        """Whether any reward is signalled by something before it."""
        return any(self.ideal_predictions)

    @property
    def _weighted(self) -> "zip[tuple[Trial, float]]":
        return zip(self.trials, self.probabilities, strict=True)


def _changes(trial: Trial) -> dict[int, tuple[int, float]]:
    """By step: the cues that switch, as bits, and the US."""

    def on(step: int) -> int:
        return sum({1 << cue for cue, start, stop in trial.spans if start <= step < stop})

    rewards = dict(trial.rewards)
    steps = {*rewards, *itertools.chain.from_iterable(span[1:] for span in trial.spans)}
    changes = {step: (on(step) ^ on(step - 1), rewards.get(step, 0.0)) for step in steps}
    return {step: what for step, what in changes.items() if any(what)}

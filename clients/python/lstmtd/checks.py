"""Statistics with their intervals, and the rules that judge them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstmtd_model.statistics import wilson

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float  # of the 95% interval
    high: float
    n: int


def share(outcomes: ArrayLike) -> Estimate:
    values = np.asarray(outcomes, bool)
    return proportion(int(values.sum()), len(values))


def proportion(successes: int, n: int) -> Estimate:
    return Estimate(successes / n if n else math.nan, *wilson(successes, n), n)


def share_difference(a: Estimate, b: Estimate) -> Estimate:
    """a − b, with Newcombe's interval."""
    difference = a.value - b.value
    low = difference - math.hypot(a.value - a.low, b.high - b.value)
    high = difference + math.hypot(a.high - a.value, b.value - b.low)
    return Estimate(difference, low, high, a.n + b.n)


def median(values: ArrayLike, minus: ArrayLike | None = None) -> Estimate:
    """A median, or a difference of two, with a bootstrap interval. NaN is left out."""
    samples = [np.asarray(item, float) for item in (values, minus) if item is not None]
    samples = [sample[~np.isnan(sample)] for sample in samples]
    if not all(map(len, samples)):
        return Estimate(math.nan, math.nan, math.nan, 0)
    random = np.random.default_rng(0)
    value, resampled = 0.0, np.zeros(RESAMPLES)
    for sign, sample in zip((1, -1), samples, strict=False):
        value += sign * float(np.median(sample))
        resampled += sign * np.median(random.choice(sample, (RESAMPLES, len(sample))), axis=1)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Estimate(value, low, high, sum(map(len, samples)))


class Rule(NamedTuple):
    text: str
    holds: Callable[[Estimate], bool]


def above(bound: float) -> Rule:
    return Rule(f"interval above {bound:g}", lambda estimate: estimate.low > bound)


def below(bound: float) -> Rule:
    return Rule(f"interval below {bound:g}", lambda estimate: estimate.high < bound)


def within(margin: float) -> Rule:
    return Rule(f"interval within ±{margin:g}", lambda e: -margin < e.low and e.high < margin)


def between(low: float, high: float) -> Rule:
    return Rule(f"interval between {low:g} and {high:g}", lambda e: low < e.low and e.high < high)


def at_least(bound: float) -> Rule:
    return Rule(f"value at least {bound:g}", lambda estimate: estimate.value >= bound)


def at_most(bound: float) -> Rule:
    return Rule(f"value at most {bound:g}", lambda estimate: estimate.value <= bound)


def near(target: float, fraction: float) -> Rule:
    text = f"value within {fraction:.0%} of {target:g}"
    return Rule(text, lambda estimate: abs(estimate.value - target) <= fraction * target)


class Check(NamedTuple):
    statistic: str
    group: str
    estimate: Estimate
    rule: Rule | None = None  # without one, it only describes

    @property
    def passed(self) -> bool | None:
        return bool(self.rule.holds(self.estimate)) if self.rule else None

    def to_dict(self) -> dict[str, object]:
        return (
            {"statistic": self.statistic, "group": self.group}
            | {k: v if math.isfinite(v) else None for k, v in self.estimate._asdict().items()}
            | {"rule": self.rule and self.rule.text, "passed": self.passed}
        )

"""Times that are drawn, as the probability of each step."""

import itertools
import math
from collections import Counter
from decimal import Decimal

from lstmtd_model.specs.task import DrawnTime, ExponentialGaps
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.validation import InputError, OverLimit

MOST_DISTINCT_TRIALS = 1024
MOST_GAP_STEPS = 150_000
Gaps = tuple[float, float] | ExponentialGaps


def time_odds(time: float | DrawnTime, clock: Clock, place: str) -> dict[int, float]:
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
        refuse_too_many(len(span), place)
        scores = [((clock.seconds(step) - mean) / sd) ** 2 / 2 for step in span]
        least = min(scores)
        weights = {t: exp(least - score) for t, score in zip(span, scores, strict=True)}
    total = math.fsum(weights.values())
    return {step: weight / total for step, weight in weights.items() if weight}


def gap_odds(gaps: Gaps, clock: Clock) -> tuple[int, tuple[float, ...]]:
    if isinstance(gaps, ExponentialGaps):
        span = _range(gaps.min_s, gaps.max_s, clock, "task.iti_s")
        ratio = exp(-clock.step_s / gaps.scale_s)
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


def exp(z: float) -> float:
    # math.exp differs in the last bit between platforms, and a draw could turn on that bit.
    return float(Decimal(max(z, -1000.0)).exp())


def median(odds: dict[int, float]) -> int:
    shares = zip(odds, itertools.accumulate(odds.values()), strict=True)
    return next(step for step, share in shares if share > 0.5 - 1e-9)


def refuse_too_many(count: int, place: str, most: int = MOST_DISTINCT_TRIALS) -> None:
    if count > most:
        raise OverLimit(
            place,
            f"the design has over {most:,} distinct trials; "
            "draw times from fewer steps, as with `choice`, or raise step_s",
        )

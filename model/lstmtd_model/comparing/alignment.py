"""Whether a trace answers its events at their own times, and the right way up."""

from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.days import Day
from lstmtd_model.specs.comparison import Problem

_BIN_S, _PEAK_BINS, _BASELINE_BINS = 0.1, 4, 30
_ON_TIME_S = -0.5, 1.3  # for the start of a response's peak
_FAR_BETTER = 1.5


class Doubt(NamedTuple):
    problem: Problem
    reason: str


def doubt(day: Day, times_s: Array, values: Array) -> Doubt | None:
    """The events slide along the whole trace, to where it departs most from the seconds before."""
    from scipy.signal import correlate

    jumps, steps_s = _jumps(times_s, values), day.stimuli.times_s
    bins = ((steps_s - steps_s[0]) / _BIN_S).round().astype(int)

    def sliding(pulses: Array) -> Array:
        """The mean jump after these events, in standard errors, for each shift."""
        train = np.bincount(bins, pulses)
        return np.asarray(correlate(jumps, train, method="fft") / np.sqrt(train @ train))

    kinds = [pulses for pulses in day.pulses.T if pulses.any()]
    evidence = np.sum([sliding(pulses) ** 2 for pulses in kinds], axis=0)
    shifts_s = (np.arange(len(evidence)) - bins[-1]) * _BIN_S + times_s[0] - steps_s[0]
    on_time = np.where((shifts_s >= _ON_TIME_S[0]) & (shifts_s <= _ON_TIME_S[1]), evidence, 0)
    # Noise reaches about half of these, over all shifts and over the few that are on time.
    anywhere, nearby = 45 + 3 * len(kinds), 25 + 3 * len(kinds)
    if evidence.max() > max(anywhere, _FAR_BETTER * on_time.max()):
        shift_s = shifts_s[evidence.argmax()]
        side = "after" if shift_s > 0 else "before"
        return Doubt(
            "misaligned", f"its responses come about {abs(shift_s):.1f} s {side} the events"
        )
    if len(np.unique(day.trial_at(day.times_s))) < min(2, len(day.folds)):
        return Doubt(
            "misaligned",
            f"it runs from {times_s[0]:.10g} to {times_s[-1]:.10g} s, and the trials from "
            f"{day.edges_s[0]:.10g} to {day.edges_s[-1]:.10g} s",
        )
    # Learning moves a response from the reward to its cue, but their sum stays above 0.
    good = (day.stimuli.us > 0).astype(float)
    starts = day.stimuli.starts
    good[starts[np.add.reduceat(day.stimuli.us, starts) > 0]] = 1
    if good.any() and on_time.max() > nearby and sliding(good)[on_time.argmax()] < -3:
        return Doubt("inverted", "it falls after rewards and their cues")
    return None


def _jumps(times_s: Array, values: Array) -> Array:
    """In each bin, the mean of the next 0.4 s less that of the 3 s before, in units of its SD."""
    bins = ((times_s - times_s[0]) / _BIN_S).astype(int)
    totals = [np.r_[0, np.bincount(bins, part).cumsum()] for part in (values - values.mean(), None)]
    now = np.arange(bins[-1] + 1)
    later, earlier = np.minimum(now + _PEAK_BINS, len(now)), np.maximum(now - _BASELINE_BINS, 0)
    with np.errstate(all="ignore"):
        after, before = (
            np.divide(*(t[b] - t[a] for t in totals)) for a, b in ((now, later), (earlier, now))
        )
        jumps = after - before
    known = np.isfinite(jumps)
    if not known.any():
        return np.zeros(len(now))
    return np.where(known, (jumps - jumps[known].mean()) / (jumps[known].std() or 1), 0)

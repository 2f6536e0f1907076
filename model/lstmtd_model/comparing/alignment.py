"""Whether a trace answers its events at their own times, and the right way up."""

from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.days import Day
from lstmtd_model.specs.comparison import Problem

_BIN_S, _PEAK_BINS, _BASELINE_BINS = 0.1, 4, 30
_ON_TIME_S = -0.5, 1.3  # for the start of a response's peak
_BETTER, _FAR_BETTER = 1.1, 1.5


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

    # A dip comes on time too, when an omitted reward was due.
    cs, us, starts = day.stimuli.cs, day.stimuli.us, day.stimuli.starts
    unpaid = np.add.reduceat(us != 0, starts) == 0
    due = np.isin(np.arange(len(us)), np.searchsorted(steps_s, day.due_s[unpaid]))
    onsets = np.diff(cs.astype(int), axis=0, prepend=0).T > 0
    kinds = [marks.astype(float) for marks in (*onsets, us > 0, us < 0, due) if marks.any()]
    evidence = np.sum([sliding(pulses) ** 2 for pulses in kinds], axis=0)
    shifts_s = (np.arange(len(evidence)) - bins[-1]) * _BIN_S + times_s[0] - steps_s[0]
    on_time = np.where((shifts_s >= _ON_TIME_S[0]) & (shifts_s <= _ON_TIME_S[1]), evidence, 0)
    # Noise reaches about half of these, over all shifts and over the few that are on time.
    anywhere, nearby = 45 + 3 * len(kinds), 25 + 3 * len(kinds)
    shift_s, intervals_s = shifts_s[evidence.argmax()], day.due_s - day.cue_s
    # A shift of about one interval lays rewards on the cues' responses, which fits nearly as well.
    apart_s = abs(shift_s - shifts_s[on_time.argmax()])
    better = _BETTER if (abs(apart_s - intervals_s) < 0.3).mean() > 0.3 else _FAR_BETTER
    if evidence.max() > max(anywhere + on_time.max(), better * on_time.max()):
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
    good = (us > 0).astype(float)
    good[starts[np.add.reduceat(us, starts) > 0]] = 1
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

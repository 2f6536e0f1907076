"""Predicted dopamine as a regressor for a recorded signal."""

from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError


class Regression(NamedTuple):
    r_squared: float  # on held-out trials
    gain: float
    offset: float
    samples: int
    trials: int


def resample(step_times: Array, dopamine: Array, times: Array, decay_s: float | None) -> Array:
    """The mean over each sample's own stretch of time, so that no burst falls between samples.

    Dopamine holds its value through each step. A sensor follows with time constant `decay_s`.
    Samples beyond the recording are NaN. Where a model has no value, it adds nothing.
    """
    dopamine = np.nan_to_num(dopamine)
    starts = np.append(step_times, 2 * step_times[-1] - step_times[-2])
    middles = (times[1:] + times[:-1]) / 2
    edges = np.r_[2 * times[0] - middles[0], middles, 2 * times[-1] - middles[-1]]
    inside = edges.clip(starts[0], starts[-1])
    area = np.interp(inside, starts, np.r_[0, np.cumsum(dopamine * np.diff(starts))])
    if decay_s:
        # For τ·y′ = δ − y, the area under y is that under δ, less τ·y.
        levels = [0.0]
        for δ, kept in zip(
            dopamine.tolist(), np.exp(-np.diff(starts) / decay_s).tolist(), strict=True
        ):
            levels.append(δ + (levels[-1] - δ) * kept)
        step = (np.searchsorted(starts, inside, side="right") - 1).clip(max=len(dopamine) - 1)
        decayed = (np.array(levels)[step] - dopamine[step]) * np.exp(
            (starts[step] - inside) / decay_s
        )
        area -= decay_s * (dopamine[step] + decayed)
    with np.errstate(invalid="ignore"):
        means = np.diff(area) / np.diff(inside)
    return np.where((times >= starts[0]) & (times <= starts[-1]), means, np.nan)


def fit(times: Array, regressor: Array, trace: Array, onsets: Array, end_s: float) -> Regression:
    """trace ≈ gain·regressor + offset, from the first of the `onsets` to `end_s`, with gain ≥ 0."""
    used = (times >= onsets[0]) & (times <= end_s) & np.isfinite(regressor) & np.isfinite(trace)
    x, y = regressor[used], trace[used]
    trial = np.searchsorted(onsets, times[used], side="right")
    odd = trial % 2 == 1
    if min(odd.sum(), (~odd).sum()) < 3 or not np.ptp(y):
        raise InputError(
            "trace",
            f"must vary, over two or more of the trials from {onsets[0]:.10g} s to {end_s:.10g} s; "
            "are its times on the recording's clock, in seconds?",
        )

    def line(rows: Array) -> tuple[float, float]:
        centred = x[rows] - x[rows].mean()
        gain = max(0.0, float(centred @ y[rows] / (centred @ centred or 1)))
        return gain, float(y[rows].mean() - gain * x[rows].mean())

    error = baseline = 0.0
    for held_out in odd, ~odd:
        gain, offset = line(~held_out)
        error += float(np.sum((y[held_out] - gain * x[held_out] - offset) ** 2))
        baseline += float(np.sum((y[held_out] - y[~held_out].mean()) ** 2))
    gain, offset = line(odd | ~odd)
    return Regression(
        r_squared=1 - error / (baseline or np.inf), gain=gain, offset=offset,
        samples=len(y), trials=len(np.unique(trial)),
    )  # fmt: skip

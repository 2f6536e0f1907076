"""Summaries of populations."""

import math
from collections.abc import Mapping

import numpy as np

from lstmtd_model.arrays import Array

_Z = 1.959963984540054


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    centre, size = successes + _Z**2 / 2, trials + _Z**2
    return max(0.0, (centre - spread) / size), min(1.0, (centre + spread) / size)


def median_of_counts(counts: Mapping[int, int]) -> float | None:
    total, seen = sum(counts.values()), 0
    middle: list[int] = []
    for value in sorted(counts):
        ranks = (total - 1) // 2, total // 2
        middle += [value for rank in ranks if seen <= rank < seen + counts[value]]
        seen += counts[value]
    return sum(middle) / 2 if middle else None


def quartiles(values: Array) -> Array:
    """The three quartiles over the first axis, of the values that are finite."""
    ordered = np.moveaxis(np.where(np.isfinite(values), values, np.nan), 0, -1).copy()
    ordered.sort()  # which puts NaN last, and is far quicker than nanquantile
    last = np.isfinite(ordered).sum(axis=-1, keepdims=True).clip(min=1) - 1
    ranks = last * np.array([0.25, 0.5, 0.75])
    below, above = (
        np.take_along_axis(ordered, f(ranks).astype(int), -1) for f in (np.floor, np.ceil)
    )
    between: Array = below + (above.astype(float) - below) * (ranks % 1)
    return between.transpose(-1, *range(between.ndim - 1))

"""Fewer points, with the same extremes."""

import math

import numpy as np

from lstmtd_model.arrays import Array


def extremes(values: Array, max_points: int | None) -> Array | slice:
    """The places of the highest and the lowest value of each stretch, in order."""
    if max_points is None or len(values) <= max_points:
        return slice(None)
    width = math.ceil(len(values) / (max_points // 2))
    stretches = np.pad(np.nan_to_num(values), (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    return np.union1d(starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1))

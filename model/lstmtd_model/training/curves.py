"""Learning curves: measures for each network and block, or their means over a large condition.

A table of curves has a column for each of `MEASURES`, over all trials. Where a design has several
trial types, the two `RESPONSES` of each type follow.
"""

import math
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.tasks.design import Design

RESPONSES = ("dopamine_at_cue", "dopamine_at_reward")
MEASURES = ("prediction_error", "criterion", *RESPONSES)
MOST_BINS = 100
_SCALE, _BOUND = 2.0**24, 1000.0


class Columns(NamedTuple):
    """Where each measure is in a stored table. None is for a measure that was not taken."""

    width: int
    overall: dict[str, int | None]
    by_type: dict[str, dict[str, int | None]]


def width(design: Design) -> int:
    return len(MEASURES) + len(RESPONSES) * len(design.separate_types)


def columns(design: Design, engine_version: int) -> Columns:
    overall: dict[str, int | None] = {name: column for column, name in enumerate(MEASURES)}
    separate = design.separate_types
    if engine_version < 2:
        # Engine 1 pooled all types, and took dopamine on each trial's first step, cue or no cue.
        if any(trial.cue_onset != 0 for trial in design.trials):
            overall["dopamine_at_trial_start"] = overall["dopamine_at_cue"]
            overall["dopamine_at_cue"] = None
        if separate:
            return Columns(len(MEASURES), overall, {})
    by_type = {name: {key: overall[key] for key in RESPONSES} for name in design.curve_types}
    for number, name in enumerate(separate):
        first = len(MEASURES) + len(RESPONSES) * number
        by_type[name] = {key: column for column, key in enumerate(RESPONSES, first)}
    return Columns(width(design), overall, by_type)


def measure(squared_error: Array | float, criterion: Array | float, responses: Array) -> Array:
    """[block, network, column], from the sums that a `Draws` makes. NaN is for no meaning."""
    blocks, networks, types, _ = responses.shape
    curves = np.empty((blocks, networks, 2 + len(RESPONSES) * types), np.float32)
    with np.errstate(all="ignore"):
        curves[..., 0], curves[..., 1] = squared_error, criterion
        curves[..., 2:] = (responses[..., 0::2] / responses[..., 1::2]).reshape(
            blocks, networks, -1
        )
    return curves


def bin_width(blocks: int) -> int:
    return max(1, math.ceil(blocks / MOST_BINS))


def pool(curves: Array, blocks_before: int, blocks: int) -> Array:
    """[bin, sum or count, column], in whole numbers so that the order of adding cannot matter."""
    known = np.isfinite(curves)
    fixed = np.rint(np.where(known, curves, 0).clip(-_BOUND, _BOUND) * _SCALE).astype(np.int64)
    size = bin_width(blocks)
    pooled = np.zeros((math.ceil(blocks / size), 2, curves.shape[2]), np.int64)
    bins = (blocks_before + np.arange(len(curves))) // size
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    for side, values in enumerate((fixed, known.astype(np.int64))):
        pooled[bins[starts], side] = np.add.reduceat(values, starts).sum(1)
    return pooled


def pooled_means(pooled: Array) -> Array:
    with np.errstate(invalid="ignore"):
        means: Array = (pooled[:, 0] / pooled[:, 1] / _SCALE).astype(np.float32)
    return means

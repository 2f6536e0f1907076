"""Learning curves: four measures per network and block, or their means over a large condition."""

import math

import numpy as np

from lstmtd_model.arithmetic import Array
from lstmtd_model.scoring import TrainingTally

MEASURES = ("prediction_error", "criterion", "dopamine_at_cue", "dopamine_at_reward")
MOST_BINS = 100
_SCALE, _BOUND = 2.0**24, 1000.0


def measure(tally: TrainingTally, criterion: Array, steps: int, lstm: bool) -> Array:
    """[block, network, measure]; NaN where a measure has no meaning."""
    curves = np.empty((*criterion.shape, len(MEASURES)), np.float32)
    with np.errstate(all="ignore"):
        curves[..., 0] = tally.squared_error / steps if lstm else np.nan
        curves[..., 1] = criterion if lstm else np.nan
        curves[..., 2] = tally.dopamine_at_onsets / tally.trials
        curves[..., 3] = tally.dopamine_at_rewards / tally.rewards
    return curves


def bin_width(blocks: int) -> int:
    return max(1, math.ceil(blocks / MOST_BINS))


def pool(curves: Array, blocks_before: int, blocks: int) -> Array:
    """[bin, sum or count, measure], in whole numbers so that the order of adding cannot matter."""
    known = np.isfinite(curves)
    fixed = np.rint(np.where(known, curves, 0).clip(-_BOUND, _BOUND) * _SCALE).astype(np.int64)
    width = bin_width(blocks)
    pooled = np.zeros((math.ceil(blocks / width), 2, len(MEASURES)), np.int64)
    bins = (blocks_before + np.arange(len(curves))) // width
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    for side, values in enumerate((fixed, known.astype(np.int64))):
        pooled[bins[starts], side] = np.add.reduceat(values, starts).sum(1)
    return pooled


def pooled_means(pooled: Array) -> Array:
    with np.errstate(invalid="ignore"):
        means: Array = (pooled[:, 0] / pooled[:, 1] / _SCALE).astype(np.float32)
    return means

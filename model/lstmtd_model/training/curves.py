"""Learning curves: measures for each network and block, or their means over a large condition.

A table of curves has a column for each of `MEASURES`, over all trials. Where a design has several
trial types, the two `RESPONSES` of each type follow.
"""

import math
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import compiled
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


def bin_width(blocks: int) -> int:
    return max(1, math.ceil(blocks / MOST_BINS))


def bins(blocks: int) -> int:
    return math.ceil(blocks / bin_width(blocks))


@compiled()
def pool(curves: Array, before: Array, widths: Array, groups: Array, pooled: Array) -> None:
    """Add curves [block, network, column] to pooled [group, bin, sum or count, column].

    Each network has its blocks before these, its width of bin and its group. The sums are whole
    numbers, so that the order of adding cannot matter.
    """
    for network in range(curves.shape[1]):
        group, width = groups[network], widths[network]
        place, filled = divmod(before[network], width)
        for block in range(len(curves)):
            for column in range(curves.shape[2]):
                value = np.float64(curves[block, network, column])
                if math.isfinite(value):
                    fixed = np.rint(min(max(value, -_BOUND), _BOUND) * _SCALE)
                    pooled[group, place, 0, column] += np.int64(fixed)
                    pooled[group, place, 1, column] += 1
            if (filled := filled + 1) == width:
                place, filled = place + 1, 0


def pooled_means(pooled: Array) -> Array:
    with np.errstate(invalid="ignore"):
        means: Array = (pooled[:, 0] / pooled[:, 1] / _SCALE).astype(np.float32)
    return means

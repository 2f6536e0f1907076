"""What becomes of a network after each block of training: its curves, and whether it goes on.

This runs where the network does, so that a GPU need not send back every block's weights.
"""

import math
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import compiled
from lstmtd_model.kernel.tallies import TrainingTally

# The columns of `Networks.progress`. The first five change as it trains.
BLOCKS, STEPS, CRITERION_BLOCK, DIVERGED, FINISHED, BUDGET, CRITERION_STEPS, STOPS, SLOT = range(9)
NOT_RECORDED = -1  # as a slot
NO_CRITERION = 0  # as its steps, for a kind that predicts nothing
_ERROR, _RUN = map(TrainingTally._fields.index, ("squared_error", "longest_run"))


class Networks(NamedTuple):
    """Each array has a row for each network. Training changes them in place."""

    weights: Array  # the last that were finite
    rates: Array
    progress: Array


class Round(NamedTuple):
    """What is kept of some blocks."""

    curves: Array  # [block, place among those that played, column]; NaN past a network's end
    history: Array  # [block, slot, weight]: a recorded network's weights before the block


def settle_lane(
    lane: int, place: int, network: int, block: int, steps: int, state: Array, sums: Array,
    networks: Networks, kept: Round,
) -> None:  # fmt: skip
    """`state` is [row, lane]. `sums` is [lane, trial type, 4], and is cleared afterwards."""
    weights, progress, curves = networks.weights, networks.progress, kept.curves
    size, tally = weights.shape[1], weights.shape[1] + networks.rates.shape[1]
    for column in range(curves.shape[2]):
        curves[block, place, column] = np.nan
    if progress[network, FINISHED]:
        return
    progress[network, BLOCKS] += 1
    progress[network, STEPS] += steps
    for row in range(size):
        if not math.isfinite(state[row, lane]):
            progress[network, DIVERGED] = progress[network, FINISHED] = 1
            return
    slot = progress[network, SLOT]
    for row in range(size):
        if slot != NOT_RECORDED:
            kept.history[block, slot, row] = weights[network, row]
        weights[network, row] = state[row, lane]

    met = False
    if progress[network, CRITERION_STEPS] != NO_CRITERION:
        met = state[tally + _RUN, lane] >= progress[network, CRITERION_STEPS]
        curves[block, place, 0] = np.float64(state[tally + _ERROR, lane]) / steps
        curves[block, place, 1] = 1 if met else 0
    for kind in range(sums.shape[1]):
        for event in range(2):
            total, count = sums[lane, kind, 2 * event], sums[lane, kind, 2 * event + 1]
            if count:
                curves[block, place, 2 + 2 * kind + event] = total / count
            sums[lane, kind, 2 * event] = sums[lane, kind, 2 * event + 1] = 0
    if met and not progress[network, CRITERION_BLOCK]:
        progress[network, CRITERION_BLOCK] = progress[network, BLOCKS]
    if (met and progress[network, STOPS]) or progress[network, BLOCKS] == progress[network, BUDGET]:
        progress[network, FINISHED] = 1


@compiled(settle_lane)
def settle_lanes(
    first: int, which: Array, block: int, steps: Array, state: Array, sums: Array,
    networks: Networks, kept: Round,
) -> None:  # fmt: skip
    """A pack, whose lanes hold the networks `which[first:]`."""
    for lane in range(len(sums)):
        place = first + lane
        settle_lane(lane, place, which[place], block, steps[lane], state, sums, networks, kept)

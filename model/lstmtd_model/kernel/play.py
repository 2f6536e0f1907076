"""Plays given stimuli to a population, a pack of networks at a time, and records its signals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.packs import Engine, Pack, split
from lstmtd_model.kernel.program import Program

# Writes flags and amounts onto zeros, for a slice of the population.
Stimuli = Callable[[slice, Array, Array], None]


class Played(NamedTuple):
    weights: Array  # [network, weight], afterwards
    signals: Array  # [network, step], with a field for each signal


def play(
    program: Program,
    weights: Array,
    rates: Array,
    stimuli: Stimuli,
    steps: int,
    *,
    record_from: int = 0,
    engine: Engine = "vector",
) -> Played:
    """`weights` and `rates` have a row for each network, and are left as they are."""
    after = np.empty_like(weights, program.precision, order="C")
    signals = np.empty((len(weights), steps - record_from, program.signal_rows), program.precision)
    pack = None
    for networks, lanes in split(program, len(weights), steps, engine):
        if pack is None or pack.lanes != lanes:
            pack = Pack.of(program, lanes, steps, engine)
        pack.load(weights[networks], rates[networks])
        pack.clear()
        stimuli(networks, pack.flags, pack.amounts)
        pack.record(record_from, signals[networks])
        after[networks] = pack.state[: after.shape[1], : networks.stop - networks.start].T
    return Played(after, signals.view(program.signal_dtype)[..., 0])


def given(cs: Array, us: Array, omitted: Array | None = None) -> Stimuli:
    """Stimuli known beforehand: cs is [step, cue, sequence], and the others are [step, sequence].

    Lane k plays sequence k, and the sequences repeat if there are fewer than lanes.
    """

    def write(networks: slice, flags: Array, amounts: Array) -> None:
        lanes = np.arange(networks.start, networks.stop)
        sequences = lanes % us.shape[1] if us.shape[1] > 1 else slice(None)
        flags[:, :-1, : len(lanes)] = cs[:, :, sequences]
        amounts[:, 0, : len(lanes)] = us[:, sequences]
        if omitted is not None and amounts.shape[1] == 3:
            amounts[:, 1, : len(lanes)] = omitted[:, sequences]

    return write

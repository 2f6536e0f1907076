"""Plays blocks of trials on a population, a pack of networks at a time."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.packs import Engine, Pack, split
from lstmtd_model.kernel.program import Program

if TYPE_CHECKING:
    from lstmtd_model.tasks.schedule import Draws

# Writes a block's flags and amounts onto zeros, for a slice of the population, and returns how many
# rows each of those networks has.
Stimuli = Callable[[int, slice, Array, Array], Array]
# Sees the dopamine of a block of training, [row, 0, lane], for a slice of the population.
Watcher = Callable[[int, slice, Array], None]


class Played(NamedTuple):
    """The weights and the tally after each block, and the last block's signals."""

    weights: Array  # [block, network, weight]
    tally: Array  # [field, block, network]
    signals: Array  # [network, step], with a field for each signal
    responses: Array  # [block, network, trial type, 4], in training; see `Draws.add_responses`
    steps: Array  # [block, network], in training


def play(
    program: Program,
    weights: Array,
    rates: Array,
    stimuli: Stimuli,
    steps: int,
    *,
    blocks: int = 1,
    record_from: int = 0,
    engine: Engine = "vector",
    watch: Watcher | None = None,
) -> Played:
    """`weights` and `rates` have a row for each network, and are left as they are."""
    count, precision = len(weights), program.precision
    kept = program.tally_rows.stop
    history = np.empty((blocks, kept, count), precision)
    signals = np.empty((count, steps - record_from, program.signal_rows), precision)
    draws = cast("Draws", stimuli) if program.leaves_dopamine else None
    responses = np.zeros((blocks, count, draws.types if draws else 0, 4))
    lengths = np.zeros((blocks, count), np.int64)

    pack, packs = None, split(program, count, steps, engine)
    # Recordings are few, and stay on the CPU.
    if engine == "cuda" and not (program.record or watch or program.kind.has("play")):
        from lstmtd_model.kernel.gpu import play_drawn

        rows = np.hstack([weights, rates], dtype=precision).T
        play_drawn(program, rows, cast("Draws", stimuli), steps, history, responses, lengths)
        packs = iter(())
    for networks, lanes in packs:
        if pack is None or pack.lanes != lanes:
            pack = Pack.of(program, lanes, steps, engine)
        used = networks.stop - networks.start
        pack.state[: program.rate_rows.start, :used] = weights[networks].T
        pack.state[program.rate_rows, :used] = rates[networks].T
        for block in range(blocks):
            pack.clear()
            ends = stimuli(block, networks, pack.flags, pack.amounts)
            if program.record:
                pack.record(record_from, signals[networks])
            else:
                pack.play(ends)
            history[block, :, networks] = pack.state[:kept, :used]
            if draws:
                draws.add_responses(pack.amounts, responses[block, networks])
                lengths[block, networks] = draws.steps[:used]
            if watch:
                watch(block, networks, pack.amounts)

    return Played(
        history[:, : program.rate_rows.start].transpose(0, 2, 1),
        history[:, program.tally_rows].transpose(1, 0, 2),
        signals.view(program.signal_dtype)[..., 0] if program.record else signals,
        responses,
        lengths,
    )


def given(cs: Array, us: Array, omitted: Array | None = None) -> Stimuli:
    """Stimuli known beforehand: cs is [step, cue, sequence], and the others are [step, sequence].

    Lane k plays sequence k, and the sequences repeat if there are fewer than lanes.
    """

    def write(block: int, networks: slice, flags: Array, amounts: Array) -> Array:
        lanes = np.arange(networks.start, networks.stop)
        sequences = lanes % us.shape[1] if us.shape[1] > 1 else slice(None)
        flags[:, :-1, : len(lanes)] = cs[:, :, sequences]
        amounts[:, 0, : len(lanes)] = us[:, sequences]
        if omitted is not None and amounts.shape[1] == 3:
            amounts[:, 1, : len(lanes)] = omitted[:, sequences]
        return np.full(len(lanes), len(us))

    return write

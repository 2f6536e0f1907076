"""Plays blocks of trials on a population, a pack of networks at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from lstmtd_model.arithmetic import Array
from lstmtd_model.kernel import native
from lstmtd_model.kernel.program import Program

Engine = Literal["vector", "numpy", "cuda"]

_TRANSPOSED_AT_A_TIME = 1024  # steps, which stay in the cache

# Writes one block's flags and amounts, [step, row, lane], for a slice of the population.
Stimuli = Callable[[int, slice, Array, Array], None]


class Played(NamedTuple):
    """The weights and the tally after each block, and the last block's signals."""

    weights: Array  # [block, network, weight]
    tally: Array  # [field, block, network]
    signals: Array  # [network, step], with a field for each signal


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
) -> Played:
    """`weights` and `rates` have a row for each network, and are left as they are."""
    count, precision = len(weights), program.shape.precision
    kept = program.tally_rows.stop
    history = np.empty((blocks, kept, count), precision)
    signals = np.empty((count, steps - record_from, program.signal_rows), precision)

    pack, packs = None, _packs(program, count, engine)
    if engine == "cuda" and not program.record:  # recordings are few, and stay on the CPU
        from lstmtd_model.kernel.gpu import play_drawn

        rows = np.hstack([weights, rates], dtype=precision).T
        history, packs = play_drawn(program, rows, cast(Any, stimuli), steps, blocks), iter(())
    for networks, lanes in packs:
        if pack is None or pack.lanes != lanes:
            pack = _Pack(program, lanes, steps, engine)
        used = networks.stop - networks.start
        pack.state[: program.rate_rows.start, :used] = weights[networks].T
        pack.state[program.rate_rows, :used] = rates[networks].T
        for block in range(blocks):
            pack.state[program.tally_rows.start :] = 0
            stimuli(block, networks, pack.flags, pack.amounts)
            pack.run()
            history[block, :, networks] = pack.state[:kept, :used]
        if program.record:
            recorded = pack.signals[record_from:, :, :used].transpose(2, 0, 1)
            for start in range(0, recorded.shape[1], _TRANSPOSED_AT_A_TIME):
                some = slice(start, start + _TRANSPOSED_AT_A_TIME)
                signals[networks, some] = recorded[:, some]

    return Played(
        history[:, : program.rate_rows.start].transpose(0, 2, 1),
        history[:, program.tally_rows].transpose(1, 0, 2),
        signals.view(program.signal_dtype)[..., 0] if program.record else signals,
    )


def given(cs: Array, us: Array) -> Stimuli:
    """Stimuli known beforehand: cs is [step, cue, sequence] and us is [step, sequence].

    Lane k plays sequence k, and the sequences repeat if there are fewer than lanes.
    """

    def write(block: int, networks: slice, flags: Array, amounts: Array) -> None:
        lanes = np.arange(networks.start, networks.stop)
        sequences = lanes % us.shape[1] if us.shape[1] > 1 else slice(None)
        flags[:, :-1, : len(lanes)] = cs[:, :, sequences]
        amounts[:, 0, : len(lanes)] = us[:, sequences]

    return write


def _packs(program: Program, count: int, engine: Engine) -> Iterator[tuple[slice, int]]:
    """A step is a long chain of dependent operations, so small networks need several vectors in
    flight to keep a core busy; large ones would then overflow its cache."""
    if engine == "numpy":
        narrowest = widest = min(count, 1024)
    else:
        narrowest = native.vector_bytes() // np.dtype(program.shape.precision).itemsize
        size = program.shape.weight_count
        widest = narrowest * (1 if program.record == "all" or size > 120 else 2 if size > 30 else 4)
        if engine == "vector" and not program.record:
            # How work is cut varies, so all widths are compiled now, and none on a later run.
            for doublings in range((widest // narrowest).bit_length()):
                native.load(program, narrowest << doublings)
    start = 0
    while start < count:
        lanes = widest
        while lanes > narrowest and count - start <= lanes // 2:
            lanes //= 2
        yield slice(start, min(start + lanes, count)), lanes
        start += lanes


class _Pack:
    def __init__(self, program: Program, lanes: int, steps: int, engine: Engine) -> None:
        precision = program.shape.precision
        self.program, self.lanes = program, lanes
        self.state = _aligned((program.rows, lanes), precision)
        self.flags = _aligned((steps, program.flag_rows, lanes), np.uint8)
        self.amounts = _aligned((steps, program.amount_rows, lanes), precision)
        self.signals = _aligned((steps, program.signal_rows, lanes), precision)
        self.kernel = native.load(program, lanes) if engine != "numpy" else None
        buffers = self.state, self.flags, self.amounts, self.signals
        self.arguments = steps, *(buffer.ctypes.data for buffer in buffers)

    def run(self) -> None:
        if self.kernel:
            self.kernel(*self.arguments)
            return
        state = self.state
        with np.errstate(all="ignore"):  # divergence is found afterwards
            for t, (flags, amounts) in enumerate(zip(self.flags, self.amounts, strict=True)):
                state, self.signals[t] = self.program.step(
                    state, flags.astype(state.dtype), amounts
                )
        self.state[:] = state


def _aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return np.ndarray(shape, dtype, raw, start)

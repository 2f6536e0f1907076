"""Plays blocks of trials on a population, a pack of networks at a time."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Numbers
from lstmtd_model.kernel.program import Program

if TYPE_CHECKING:
    from lstmtd_model.tasks.schedule import Draws

Engine = Literal["vector", "numpy", "cuda"]

_RECORDED_AT_A_TIME = 1024  # steps, which stay in the cache

# Writes one block's flags and amounts, [step, row, lane], for a slice of the population.
Stimuli = Callable[[int, slice, Array, Array], None]


class Played(NamedTuple):
    """The weights and the tally after each block, and the last block's signals."""

    weights: Array  # [block, network, weight]
    tally: Array  # [field, block, network]
    signals: Array  # [network, step], with a field for each signal
    responses: Array  # [block, network, trial type, 4], in training; see `Draws.add_responses`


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
    count, precision = len(weights), program.precision
    kept = program.tally_rows.stop
    history = np.empty((blocks, kept, count), precision)
    signals = np.empty((count, steps - record_from, program.signal_rows), precision)
    draws = cast("Draws", stimuli) if program.leaves_dopamine else None
    responses = np.zeros((blocks, count, draws.types if draws else 0, 4))

    pack, packs = None, _packs(program, count, engine)
    if engine == "cuda" and not program.record:  # recordings are few, and stay on the CPU
        from lstmtd_model.kernel.gpu import play_drawn

        rows = np.hstack([weights, rates], dtype=precision).T
        play_drawn(program, rows, cast("Draws", stimuli), steps, history, responses)
        packs = iter(())
    for networks, lanes in packs:
        if pack is None or pack.lanes != lanes:
            pack = _Pack(program, lanes, steps, engine)
        used = networks.stop - networks.start
        pack.state[: program.rate_rows.start, :used] = weights[networks].T
        pack.state[program.rate_rows, :used] = rates[networks].T
        for block in range(blocks):
            pack.state[program.tally_rows.start :] = 0
            stimuli(block, networks, pack.flags, pack.amounts)
            if program.record:
                pack.record(record_from, signals[networks])
            else:
                pack.run(0, steps)
            history[block, :, networks] = pack.state[:kept, :used]
            if draws:
                draws.add_responses(pack.amounts, responses[block, networks])

    return Played(
        history[:, : program.rate_rows.start].transpose(0, 2, 1),
        history[:, program.tally_rows].transpose(1, 0, 2),
        signals.view(program.signal_dtype)[..., 0] if program.record else signals,
        responses,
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
        from lstmtd_model.kernel import native  # LLVM loads on first use

        narrowest = native.vector_bytes() // np.dtype(program.precision).itemsize
        size = program.shape.weight_count
        widest = narrowest * (1 if program.signal_rows > 2 or size > 120 else 2 if size > 30 else 4)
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
        precision = program.precision
        self.program, self.lanes = program, lanes
        self.state = _aligned((program.rows, lanes), precision)
        self.flags = _aligned((steps, program.flag_rows, lanes), np.uint8)
        self.amounts = _aligned((steps, program.amount_rows, lanes), precision)
        at_a_time = min(steps, _RECORDED_AT_A_TIME) if program.record else steps
        self.signals = _aligned((at_a_time, program.signal_rows, lanes), precision)
        self.kernel = None
        if engine != "numpy":
            from lstmtd_model.kernel import native

            self.kernel = native.load(program, lanes)
        buffers = self.state, self.flags, self.amounts, self.signals
        self.addresses = [buffer.ctypes.data for buffer in buffers]

    def record(self, first: int, signals: Array) -> None:
        """Play the block, and write from its step `first` on into signals [network, step, row]."""
        steps, at_a_time = len(self.flags), len(self.signals)
        for start in range(0, steps, at_a_time):
            self.run(start, stop := min(start + at_a_time, steps))
            if (wanted := max(start, first)) < stop:
                recorded = self.signals[wanted - start : stop - start, :, : len(signals)]
                signals[:, wanted - first : stop - first] = recorded.transpose(2, 0, 1)

    def run(self, start: int, stop: int) -> None:
        if self.kernel:
            state, flags, amounts, signals = self.addresses
            flags += start * self.flags.strides[0]
            amounts += start * self.amounts.strides[0]
            self.kernel(stop - start, state, flags, amounts, signals)
            return
        numbers = Numbers(self.program.precision)
        with np.errstate(all="ignore"):  # divergence is found afterwards
            for t in range(start, stop):
                self.state[:], self.signals[t - start], dopamine = self.program.step(
                    numbers, self.state, self.flags[t].astype(self.state.dtype), self.amounts[t]
                )
                if self.program.leaves_dopamine:
                    self.amounts[t] = dopamine


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return np.ndarray(shape, dtype, raw, start)

"""A pack: the buffers of some networks that play side by side, and what runs on them."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Numbers
from lstmtd_model.kernel.kind import Block
from lstmtd_model.kernel.program import Program

Engine = Literal["vector", "numpy"]

_RECORDED_AT_A_TIME = 1024  # steps, which stay in the cache
_MOST_OWN_LANES, _MOST_OWN_ROWS = 64, 2_000_000


def split(program: Program, count: int, steps: int, engine: Engine) -> Iterator[tuple[slice, int]]:
    """The networks of each pack, and its lanes.

    A step is a long chain of dependent operations, so small networks need several vectors in
    flight to keep a core busy; large ones would then overflow its cache.
    """
    if program.kind.has("play"):
        skips = program.kind.skips_silence and program.leaves_dopamine
        narrowest = widest = max(
            1, min(count, _MOST_OWN_LANES, _MOST_OWN_ROWS // (1 if skips else steps))
        )
    elif engine == "numpy":
        narrowest = widest = min(count, 1024)
    else:
        from lstmtd_model.kernel import native  # LLVM loads on first use

        narrowest = native.vector_bytes() // np.dtype(program.precision).itemsize
        size = program.shape.weight_count
        widest = narrowest * (1 if program.signal_rows > 2 or size > 120 else 2)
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


class Pack:
    """`state` is [row, lane], and the other buffers are [step, row, lane]."""

    def __init__(self, program: Program, lanes: int, steps: int, precision: DTypeLike) -> None:
        self.program, self.lanes, self._written = program, lanes, 0
        self.state = _aligned((program.rows, lanes), program.precision)
        self.flags = _aligned((steps, program.flag_rows, lanes), np.uint8)
        self.amounts = _aligned((steps, program.amount_rows, lanes), precision)

    @staticmethod
    def of(program: Program, lanes: int, steps: int, engine: Engine) -> "Pack":
        if program.kind.has("play"):
            return _OwnPack(program, lanes, steps, np.float64)
        return _SteppedPack(program, lanes, steps, engine)

    def load(self, weights: Array, rates: Array) -> None:
        """Into the first lanes. Each has a row for each network."""
        self.state[: self.program.rate_rows.start, : len(weights)] = weights.T
        self.state[self.program.rate_rows, : len(rates)] = rates.T

    def clear(self) -> None:
        """All but the weights and the rates."""
        self.state[self.program.tally_rows.start :] = 0
        self.flags[: self._written], self.amounts[: self._written] = 0, 0

    def play(self, ends: Array) -> None:
        """Each lane's steps up to its end."""
        raise NotImplementedError

    def record(self, first: int, signals: Array) -> None:
        """Play every step, and write from step `first` on into signals [network, step, row]."""
        raise NotImplementedError


class _OwnPack(Pack):
    """For a kind that has its own `play`."""

    def play(self, ends: Array) -> None:
        dopamine = self._signals(ends)["dopamine"]
        if self.program.leaves_dopamine:
            self.amounts[: len(dopamine), :1, : len(ends)] = dopamine

    def record(self, first: int, signals: Array) -> None:
        found = self._signals(np.full(len(signals), len(self.flags)))
        rows = np.concatenate([found[name][first:] for name in self.program.record], axis=1)
        signals[:] = rows.transpose(2, 0, 1)

    def _signals(self, ends: Array) -> dict[str, Array]:
        program, self._written = self.program, int(ends.max())
        state, rows = self.state[:, : len(ends)], np.s_[: self._written, :, : len(ends)]
        us, omitted, skipped = np.ascontiguousarray(self.amounts[rows].swapaxes(0, 1))
        block = Block(self.flags[rows][:, :-1].copy(), us, omitted, skipped, ends.astype(np.int64))
        weights, rates = state[: program.rate_rows.start], state[program.rate_rows][:-1]
        activity = program.kind.play_rows(weights, rates, block, program.learn)
        return {name: activity[place] for name, place in program.kind.signal_fields.items()}


class _SteppedPack(Pack):
    def __init__(self, program: Program, lanes: int, steps: int, engine: Engine) -> None:
        super().__init__(program, lanes, steps, program.precision)
        at_a_time = min(steps, _RECORDED_AT_A_TIME) if program.record else steps
        self.signals = _aligned((at_a_time, program.signal_rows, lanes), program.precision)
        self.kernel = None
        if engine != "numpy":
            from lstmtd_model.kernel import native

            self.kernel = native.load(program, lanes)
        buffers = self.state, self.flags, self.amounts, self.signals
        self.addresses = [buffer.ctypes.data for buffer in buffers]
        self.strides = self.flags.strides[0], self.amounts.strides[0]

    def play(self, ends: Array) -> None:
        self._written = int(ends.max())
        if ends.min() == self._written:
            self._run(0, self._written)
            return
        # Lanes cannot stop singly, so each one's state is set aside as it reaches its end.
        kept, start = self.state[: self.program.tally_rows.stop], 0
        ended = kept.copy()
        for stop, lane in sorted(zip(ends.tolist(), range(len(ends)), strict=True)):
            if stop > start:
                self._run(start, stop)
            ended[:, lane], start = kept[:, lane], stop
        kept[:] = ended

    def record(self, first: int, signals: Array) -> None:
        self._written = len(self.flags)
        steps, at_a_time = len(self.flags), len(self.signals)
        for start in range(0, steps, at_a_time):
            self._run(start, stop := min(start + at_a_time, steps))
            if (wanted := max(start, first)) < stop:
                recorded = self.signals[wanted - start : stop - start, :, : len(signals)]
                signals[:, wanted - first : stop - first] = recorded.transpose(2, 0, 1)

    def _run(self, start: int, stop: int) -> None:
        if self.kernel:
            state, flags, amounts, signals = self.addresses
            flags += start * self.strides[0]
            amounts += start * self.strides[1]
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

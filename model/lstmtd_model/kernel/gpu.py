"""The same programs on an NVIDIA card, one network a thread, through numba-cuda.

The traced step becomes straight-line Python on scalars. Its arithmetic names CUDA's operations
that round to nearest, which the compiler never fuses, so the bits should be the CPU's.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda import libdevice

from lstmtd_model import hashing
from lstmtd_model.arrays import Array
from lstmtd_model.compiling import allow_in_loops
from lstmtd_model.kernel import rounds
from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.rounds import Networks, Round, settle_lane
from lstmtd_model.kernel.symbols import Load, Place, Symbol, Value
from lstmtd_model.kernel.tracing import trace
from lstmtd_model.tasks import blocks
from lstmtd_model.tasks.blocks import ROWS, STEPS, Tables, read_lane, write_lane
from lstmtd_model.tasks.schedule import Draws

_THREADS = 64
_MOST_STIMULUS_BYTES = 2**31
_EXPRESSIONS = {
    "fadd": "add({}, {})",
    "fsub": "add({}, -{})",
    "fmul": "mul({}, {})",
    "fdiv": "div({}, {})",
    "abs": "abs({})",
    "sqrt": "sqrt({})",
    "if_less": "{2} if {0} < {1} else {3}",
    "times_power_of_two": "whole(real({}).view(whole) + (real({}).view(whole) << BITS)).view(real)",
}
# Each kernel is `_play` with its own values for these two.
play_block: Any = None
TRAINS = True


class Gpu:
    """A `Trainer`. Of a whole round, only the curves and the last weights come back."""

    def train(
        self, program: Program, networks: Networks, which: Array, draws: Draws, kept: Round
    ) -> None:
        there = Networks(*map(cuda.to_device, networks))
        made = Round(cuda.device_array_like(kept.curves), cuda.to_device(kept.history))
        _launch(program, there, which, draws, made)
        changed: list[Any] = [there.weights, there.progress, *made]
        for source, target in zip(
            changed, (networks.weights, networks.progress, *kept), strict=True
        ):
            source.copy_to_host(target)

    def test(self, program: Program, networks: Networks, which: Array, draws: Draws) -> Array:
        fields = program.tally_rows.stop - program.tally_rows.start
        tallies = cuda.device_array((1, len(which), fields), program.precision)
        there = Networks(*map(cuda.to_device, networks))
        _launch(program, there, which, draws, Round(tallies, tallies))
        found: Array = tallies.copy_to_host()[0].T
        return found


def _launch(program: Program, networks: Networks, which: Array, draws: Draws, kept: Round) -> None:
    real, steps = np.dtype(program.precision), draws.most_steps
    lane_bytes = steps * (program.flag_rows + program.amount_rows * real.itemsize)
    batch = max(_THREADS, _MOST_STIMULUS_BYTES // lane_bytes)
    tables = Tables(*map(cuda.to_device, draws.tables))
    for first in range(0, len(which), batch):
        lanes = len(some := which[first : first + batch])
        kernel(program)[-(-lanes // _THREADS), _THREADS](
            first, cuda.to_device(some), networks, kept,
            cuda.device_array((program.tally_rows.stop, lanes), real),
            cuda.device_array((lanes, draws.types, 4), np.float64),
            cuda.device_array((steps, program.flag_rows, lanes), np.uint8),
            cuda.device_array((steps, program.amount_rows, lanes), real),
            cuda.device_array((lanes, draws.log.shape[1]), np.int32),
            cuda.to_device(draws.lanes[first : first + batch]), draws.purpose, tables,
        )  # fmt: skip


def _play(
    first: int, which: Array, networks: Networks, kept: Round, state: Array, sums: Array,
    flags: Array, amounts: Array, log: Array, lanes: Array, purpose: int, tables: Tables,
) -> None:  # fmt: skip
    lane = cuda.grid(1)
    if lane >= len(which):
        return
    network, size, written = which[lane], networks.weights.shape[1], len(flags)
    for row in range(size):
        state[row, lane] = networks.weights[network, row]
    for row in range(networks.rates.shape[1]):
        state[size + row, lane] = networks.rates[network, row]
    for kind in range(sums.shape[1]):
        for column in range(4):
            sums[lane, kind, column] = 0
    for block in range(len(kept.curves)):
        for step in range(written):
            for row in range(flags.shape[1]):
                flags[step, row, lane] = 0
            for row in range(amounts.shape[1]):
                amounts[step, row, lane] = 0
        write_lane(lane, flags, amounts, log, lanes, block, purpose, tables)
        written, steps, place = log[lane, ROWS], log[lane, STEPS], first + lane
        play_block(lane, written, state, flags, amounts)
        if TRAINS:
            read_lane(lane, amounts, sums, log, tables)
            settle_lane(lane, place, network, block, steps, state, sums, networks, kept)
        else:
            for field in range(kept.curves.shape[2]):
                kept.curves[0, place, field] = state[size + networks.rates.shape[1] + field, lane]


@cache
def kernel(program: Program) -> Any:
    precision, source = np.dtype(program.precision), _source(program)
    letter = "f" if precision == np.float32 else "d"
    names = {
        name: getattr(libdevice, f"{letter}{name}_rn") for name in ("add", "mul", "div", "sqrt")
    }
    names |= {"real": precision.type, "whole": np.dtype(f"i{precision.itemsize}").type}
    names |= {"BITS": np.finfo(precision).nmant, "inf": np.inf, "nan": np.nan}
    exec(source, names)
    for helper in *blocks.WRITING, *blocks.READING, settle_lane:
        allow_in_loops(helper)
    own = {"play_block": cuda.jit(device=True)(names["play_block"])}
    play = FunctionType(_play.__code__, globals() | own | {"TRAINS": program.leaves_dopamine})
    # Numba files compiled code by the function's name, so that has all that the code depends on.
    called = (Path(str(module.__file__)).read_text("utf-8") for module in (blocks, rounds, hashing))
    digest = hashlib.sha256("".join([program.precision, source, *called]).encode()).hexdigest()
    play.__qualname__ = f"play_{digest[:32]}"
    with suppress(RuntimeError):  # no cache is writable
        return cuda.jit(play, cache=True)
    return cuda.jit(play)


def _source(program: Program) -> str:
    order, stores = trace(program)
    names = {symbol: f"v{number}" for number, symbol in enumerate(order)}

    def name(value: Value) -> str:
        if isinstance(value, Symbol):
            return names[value]
        if not isinstance(value, Load):
            return f"real({value!r})"
        buffer, row = value.place
        return f"s{row}" if buffer == "state" else f"real({buffer}[t, {row}, lane])"

    dopamine = stores.pop(Place("amounts", 0), None)
    given = program.rate_rows.stop
    rows = sorted({*range(program.tally_rows.stop), *(row for _, row in stores)})
    body = [
        *(
            f"{names[s]} = {_EXPRESSIONS[s.operation].format(*map(name, s.arguments))}"
            for s in names
        ),
        *(f"n{row} = {name(value)}" for (_, row), value in stores.items()),
        *(f"s{row} = n{row}" for _, row in stores),
        *([f"amounts[t, 0, lane] = {name(dopamine)}"] if dopamine is not None else []),
    ]
    lines = [
        *(f"s{row} = {f'state[{row}, lane]' if row < given else 'real(0)'}" for row in rows),
        "for t in range(steps):",
        *(f"    {line}" for line in body),
        *(f"state[{row}, lane] = s{row}" for row in range(program.tally_rows.stop)),
    ]
    return "\n    ".join(["def play_block(lane, steps, state, flags, amounts):", *lines])

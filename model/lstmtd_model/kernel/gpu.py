"""The same programs on an NVIDIA card, one network a thread, through numba-cuda.

The traced step becomes straight-line Python on scalars. Its arithmetic names CUDA's operations
that round to nearest, which the compiler never fuses, so the bits should be the CPU's.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda import libdevice

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.symbols import Load, Place, Symbol, Value
from lstmtd_model.kernel.tracing import trace
from lstmtd_model.tasks.blocks import ROWS, Tables, read_lane, write_lane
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


def play_drawn(
    program: Program, start: Array, draws: Draws, steps: int, history: Array, responses: Array,
    lengths: Array,
) -> None:  # fmt: skip
    """From the weights and rates, [row, network], fill in the last three."""
    blocks, kept, count = history.shape
    lane_bytes = steps * (program.flag_rows + program.amount_rows * start.itemsize)
    batch = max(_THREADS, _MOST_STIMULUS_BYTES // lane_bytes)
    tables = Tables(*map(cuda.to_device, draws.tables))
    for first in range(0, count, batch):
        some = slice(first, min(first + batch, count))
        lanes = some.stop - first
        result = cuda.device_array((blocks, kept, lanes), start.dtype)
        sums = cuda.to_device(np.zeros((blocks, lanes, draws.types, 4)))
        played = cuda.device_array((blocks, lanes), np.int64)
        kernel(program)[-(-lanes // _THREADS), _THREADS](
            cuda.to_device(np.ascontiguousarray(start[:, some])), result, sums, played,
            cuda.device_array((steps, program.flag_rows, lanes), np.uint8),
            cuda.device_array((steps, program.amount_rows, lanes), start.dtype),
            cuda.device_array((lanes, draws.log.shape[1]), np.int32),
            cuda.to_device(draws.lanes[some]), draws.purpose, tables,
        )  # fmt: skip
        history[..., some], lengths[:, some] = result.copy_to_host(), played.copy_to_host()
        if program.leaves_dopamine:
            responses[:, some] = sums.copy_to_host()


@cache
def kernel(program: Program) -> Any:
    precision = np.dtype(program.precision)
    letter = "f" if precision == np.float32 else "d"
    names = {
        name: getattr(libdevice, f"{letter}{name}_rn") for name in ("add", "mul", "div", "sqrt")
    }
    names |= {"real": precision.type, "whole": np.dtype(f"i{precision.itemsize}").type}
    names |= {"BITS": np.finfo(precision).nmant, "inf": np.inf, "nan": np.nan}
    exec(_source(program), names)
    play_block = cuda.jit(device=True)(names["play_block"])
    leaves_dopamine = program.leaves_dopamine

    def play(
        start: Array, history: Array, sums: Array, lengths: Array, flags: Array, amounts: Array,
        log: Array, lanes: Array, purpose: int, tables: Tables,
    ) -> None:  # fmt: skip
        lane = cuda.grid(1)
        for block in range(len(history) if lane < len(lanes) else 0):
            for step in range(lengths[block - 1, lane] if block else len(flags)):
                for row in range(flags.shape[1]):
                    flags[step, row, lane] = 0
                for row in range(amounts.shape[1]):
                    amounts[step, row, lane] = 0
            write_lane(lane, flags, amounts, log, lanes, block, purpose, tables)
            steps = lengths[block, lane] = log[lane, ROWS]
            before = history[block - 1] if block else start
            play_block(lane, steps, before, history[block], flags, amounts)
            if leaves_dopamine:
                read_lane(lane, amounts, sums[block], log, tables)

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
        *(f"s{row} = {f'before[{row}, lane]' if row < given else 'real(0)'}" for row in rows),
        "for t in range(steps):",
        *(f"    {line}" for line in body),
        *(f"after[{row}, lane] = s{row}" for row in range(program.tally_rows.stop)),
    ]
    return "\n    ".join(["def play_block(lane, steps, before, after, flags, amounts):", *lines])

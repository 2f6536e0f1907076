"""Turns a program into LLVM code that plays a block, with one network in each vector lane.

The function is `play(steps, state, flags, amounts, signals)`. `state` is [row, lane] and the other
buffers are [step, row, lane]. No operation is fused or reordered, so the bits are NumPy's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.symbols import Graph, Symbol
from lstmtd_model.kernel.tracing import Place, order_of, trace

BUFFERS = ("state", "flags", "amounts", "signals")
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def generate(program: Program, lanes: int, x86: bool) -> str:
    graph = Graph(np.dtype(program.shape.precision))
    heights = (0, program.flag_rows, program.amount_rows, program.signal_rows)
    stores = trace(program, graph)

    real = ir.FloatType() if graph.precision == np.float32 else ir.DoubleType()
    types = [ir.VectorType(_BYTE if name == "flags" else real, lanes) for name in BUFFERS]
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [_INT64, *(kind.as_pointer() for kind in types)])
    function = ir.Function(module, signature, "play")
    function.attributes.add("nounwind")
    steps, *pointers = function.args
    for pointer in pointers:
        pointer.add_attribute("noalias")

    builder = ir.IRBuilder(function.append_basic_block())
    with _denormals_flushed(builder, x86), _counting(builder, steps) as step:
        buffers = {
            name: builder.gep(pointer, [builder.mul(step, _INT64(height))])
            for name, pointer, height in zip(BUFFERS, pointers, heights, strict=True)
        }
        _Emitter(builder, buffers, types[0], graph.precision).emit(order_of(graph, stores), stores)
    builder.ret_void()
    # Volatile accesses keep our order, which makes LLVM's time linear in the size of the network.
    return re.sub(r"\b(load|store) <", r"\1 volatile <", str(module))


class _Emitter:
    def __init__(
        self, builder: Any, buffers: dict[str, Any], real: Any, precision: np.dtype[Any]
    ) -> None:
        self.builder, self.buffers, self.real, self.precision = builder, buffers, real, precision
        self.whole = ir.VectorType(ir.IntType(8 * precision.itemsize), real.count)
        self.values: dict[Symbol, Any] = {}
        self.constants: dict[tuple[Any, float], Any] = {}

    def emit(self, order: list[Symbol], stores: dict[Place, Any]) -> None:
        """Store each value as soon as its row's old value has been read for the last time."""
        position = {symbol: index for index, symbol in enumerate(order)}
        last_read = {
            argument.arguments: index
            for index, symbol in enumerate(order)
            for argument in symbol.arguments
            if isinstance(argument, Symbol) and argument.operation == "load"
        }
        due = defaultdict(list)
        for place, value in stores.items():
            if value not in position:  # a constant, or a row that is only copied
                self.values[value] = self.value(value)
            due[max(position.get(value, 0), last_read.get(place, 0))].append((place, value))
        for index, symbol in enumerate(order):
            self.values[symbol] = self.compute(symbol.operation, *map(self.value, symbol.arguments))
            for place, value in due[index]:
                self.builder.store(self.values[value], self.address(*place), align=1)

    def value(self, symbol: Any) -> Any:
        if symbol in self.values:
            return self.values[symbol]
        if not isinstance(symbol, Symbol):
            return self.constant(self.real, float(symbol))
        loaded = self.builder.load(self.address(*symbol.arguments), align=1)
        if loaded.type != self.real:
            loaded = self.values[symbol] = self.builder.uitofp(loaded, self.real)
        return loaded

    def address(self, buffer: str, row: int) -> Any:
        return self.builder.gep(self.buffers[buffer], [_INT64(row)])

    def constant(self, kind: Any, number: float) -> Any:
        if (kind, number) not in self.constants:
            self.constants[kind, number] = ir.Constant(kind, [number] * kind.count)
        return self.constants[kind, number]

    def compute(self, operation: str, *arguments: Any) -> Any:
        builder = self.builder
        if operation == "if_less":
            a, b, then, otherwise = arguments
            return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)
        if operation == "abs":
            all_but_sign = self.constant(self.whole, 2 ** (self.whole.element.width - 1) - 1)
            bits = builder.and_(builder.bitcast(arguments[0], self.whole), all_but_sign)
            return builder.bitcast(bits, self.real)
        if operation == "times_power_of_two":
            z, shifted = (builder.bitcast(argument, self.whole) for argument in arguments)
            power = builder.shl(shifted, self.constant(self.whole, np.finfo(self.precision).nmant))
            return builder.bitcast(builder.add(z, power), self.real)
        return getattr(builder, operation)(*arguments)


@contextmanager
def _counting(builder: Any, count: Any) -> Iterator[Any]:
    """Repeat the body `count` times, at least once."""
    entry, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(_INT64)
    index.add_incoming(_INT64(0), entry)
    yield index
    following, done = builder.add(index, _INT64(1)), builder.append_basic_block()
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, count), body, done)
    builder.position_at_end(done)


@contextmanager
def _denormals_flushed(builder: Any, x86: bool) -> Iterator[None]:
    """Sensitivities decay into denormals, which many x86 cores handle a hundred times slower."""
    if not x86:
        yield
        return
    signature = ir.FunctionType(ir.VoidType(), [_INT32.as_pointer()])
    read = ir.Function(builder.module, signature, "llvm.x86.sse.stmxcsr")
    write = ir.Function(builder.module, signature, "llvm.x86.sse.ldmxcsr")
    saved, flushing = builder.alloca(_INT32), builder.alloca(_INT32)
    builder.call(read, [saved])
    builder.store(builder.or_(builder.load(saved), _INT32(0x8040)), flushing)  # FTZ and DAZ
    builder.call(write, [flushing])
    yield
    builder.call(write, [saved])

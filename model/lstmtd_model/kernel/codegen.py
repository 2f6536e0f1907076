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

from lstmtd_model.kernel.ordering import interleaved
from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.symbols import Load, Place, Symbol, Value
from lstmtd_model.kernel.tracing import Traced, trace

BUFFERS = ("state", "flags", "amounts", "signals")
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def generate(program: Program, lanes: int, vector_bytes: int, flushing: bool) -> str:
    precision = np.dtype(program.precision)
    heights = (0, program.flag_rows, program.amount_rows, program.signal_rows)
    order, stores = trace(program)
    vectors = lanes * precision.itemsize // vector_bytes
    registers = vector_bytes // 2  # 32 with AVX-512, and 16 otherwise
    traced = Traced(interleaved(order, vectors, registers // vectors), stores)

    real = ir.FloatType() if precision == np.float32 else ir.DoubleType()
    types = [ir.VectorType(_BYTE if name == "flags" else real, lanes) for name in BUFFERS]
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [_INT64, *(kind.as_pointer() for kind in types)])
    function = ir.Function(module, signature, "play")
    function.attributes.add("nounwind")
    steps, *pointers = function.args
    for pointer in pointers:
        pointer.add_attribute("noalias")

    builder = ir.IRBuilder(function.append_basic_block())
    with _denormals_flushed(builder, flushing), _counting(builder, steps) as step:
        buffers = {
            name: builder.gep(pointer, [builder.mul(step, _INT64(height))])
            for name, pointer, height in zip(BUFFERS, pointers, heights, strict=True)
        }
        _Emitter(builder, buffers, types[0], precision).emit(traced)
    builder.ret_void()
    # Volatile accesses keep our order, which makes LLVM's time linear in the size of the network.
    return re.sub(r"\b(load|store) <", r"\1 volatile <", str(module))


class _Emitter:
    def __init__(
        self,
        builder: ir.IRBuilder,
        buffers: dict[str, ir.Value],
        real: ir.VectorType,
        precision: np.dtype[Any],
    ) -> None:
        self.builder, self.buffers, self.real, self.precision = builder, buffers, real, precision
        self.whole = ir.VectorType(ir.IntType(8 * precision.itemsize), real.count)
        self.values: dict[Symbol | Load, ir.Value] = {}
        self.constants: dict[tuple[bool, str], ir.Value] = {}

    def emit(self, traced: Traced) -> None:
        """Store each value as soon as its row's old value has been read for the last time."""
        position: dict[Value, int] = {symbol: index for index, symbol in enumerate(traced.order)}
        last_read = {
            argument.place: index
            for index, symbol in enumerate(traced.order)
            for argument in symbol.arguments
            if isinstance(argument, Load)
        }
        due = defaultdict(list)
        for place, value in traced.stores.items():
            if isinstance(value, Load):  # a row that is only copied is read before any is written
                self.values[value] = self.value(value)
            due[max(position.get(value, -1), last_read.get(place, -1))].append((place, value))
        for index, step in enumerate([None, *traced.order], -1):
            if step:
                self.values[step] = self.compute(step.operation, *map(self.value, step.arguments))
            for place, value in due[index]:
                self.builder.store(self.value(value), self.address(place), align=1)

    def value(self, value: Value) -> ir.Value:
        if isinstance(value, float | int):
            with np.errstate(over="ignore"):
                return self.constant(self.real, float(self.precision.type(value)))
        if value in self.values or isinstance(value, Symbol):
            return self.values[value]
        loaded = self.builder.load(self.address(value.place), align=1)
        if loaded.type != self.real:
            loaded = self.values[value] = self.builder.uitofp(loaded, self.real)
        return loaded

    def address(self, place: Place) -> ir.Value:
        return self.builder.gep(self.buffers[place.buffer], [_INT64(place.row)])

    def constant(self, kind: ir.VectorType, number: float) -> ir.Value:
        if (key := (kind is self.real, repr(number))) not in self.constants:
            self.constants[key] = ir.Constant(kind, [number] * kind.count)
        return self.constants[key]

    def compute(self, operation: str, *arguments: ir.Value) -> ir.Value:
        builder = self.builder
        if operation == "if_less":
            a, b, then, otherwise = arguments
            return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)
        if operation == "sqrt":
            name = f"llvm.sqrt.v{self.real.count}f{self.whole.element.width}"
            signature, module = ir.FunctionType(self.real, [self.real]), builder.module
            root = module.globals.get(name) or ir.Function(module, signature, name)
            return builder.call(root, arguments)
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
def _counting(builder: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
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
def _denormals_flushed(builder: ir.IRBuilder, flushing: bool) -> Iterator[None]:
    if not flushing:
        yield
        return
    signature = ir.FunctionType(ir.VoidType(), [_INT32.as_pointer()])
    read = ir.Function(builder.module, signature, "llvm.x86.sse.stmxcsr")
    write = ir.Function(builder.module, signature, "llvm.x86.sse.ldmxcsr")
    saved, changed = builder.alloca(_INT32), builder.alloca(_INT32)
    builder.call(read, [saved])
    builder.store(builder.or_(builder.load(saved), _INT32(0x8040)), changed)  # FTZ and DAZ
    builder.call(write, [changed])
    yield
    builder.call(write, [saved])

"""Symbols stand in for numbers, so that running the equations once records what they compute."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Arithmetic, Numbers, Operand, Operation


class Place(NamedTuple):
    """A row of one of the kernel's buffers."""

    buffer: str
    row: int


@dataclass(eq=False, slots=True, repr=False)
class Symbol:
    operation: Operation
    arguments: tuple["Value", ...]


@dataclass(eq=False, slots=True)
class Load:
    """What a row holds before the step."""

    place: Place


Value = Symbol | Load | float


class Graph(Arithmetic):
    """Every distinct operation, in the order in which it was first asked for."""

    def __init__(self, precision: str) -> None:
        super().__init__(precision)
        self.symbols: dict[tuple[object, ...], Symbol] = {}
        self._numbers = Numbers(precision)

    def rows(self, buffer: str, count: int) -> Array:
        """A column of values, one for each row of a buffer."""
        return np.array([[Load(Place(buffer, row))] for row in range(count)], object)

    def constant(self, values: Array) -> Array:
        return values.astype(self.precision).astype(object)

    def apply(self, operation: Operation, *operands: Operand) -> Array:
        each = np.frompyfunc(partial(self._record, operation), len(operands), 1)
        return np.asarray(each(*operands))

    def _record(self, operation: Operation, *arguments: Value) -> Value:
        constants = [item for item in arguments if isinstance(item, float)]
        if len(constants) == len(arguments):  # worked out now, at the kernel's precision
            numbers = (np.array([item], self.precision) for item in constants)
            return float(self._numbers.apply(operation, *numbers)[0])
        key: tuple[object, ...] = arguments
        if constants:
            if operation in ("fadd", "fmul") and isinstance(arguments[0], float):
                arguments = arguments[::-1]
            if operation == "fmul" and constants == [1]:
                return arguments[0]
            # As text, since 0 and −0 are equal as numbers.
            key = tuple(item.hex() if isinstance(item, float) else item for item in arguments)
        if not (symbol := self.symbols.get((operation, *key))):
            symbol = self.symbols[(operation, *key)] = Symbol(operation, arguments)
        return symbol

"""Symbols that stand in for numbers, so that running the equations once records what they compute.

NumPy applies Python's operators to arrays of symbols. The two operations that have no operator
are defined here, for numbers and symbols alike.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Graph:
    """Every distinct operation, in the order in which it was first asked for."""

    precision: np.dtype[Any]
    symbols: dict[tuple[Any, ...], "Symbol"] = field(default_factory=dict)

    def apply(self, operation: str, *arguments: Any) -> "Symbol":
        key = (operation, *arguments)
        if key not in self.symbols:
            self.symbols[key] = Symbol(self, operation, arguments)
        return self.symbols[key]

    def rows(self, buffer: str, count: int) -> NDArray[Any]:
        """A column of symbols, one for each row of one of the kernel's buffers."""
        return np.array([[self.apply("load", buffer, row)] for row in range(count)], object)


@dataclass(eq=False, slots=True, repr=False)
class Symbol:
    graph: Graph
    operation: str
    arguments: tuple[Any, ...]

    def __add__(self, other: "Symbol | float") -> "Symbol":
        return self.graph.apply("fadd", self, other)

    def __sub__(self, other: "Symbol | float") -> "Symbol":
        return self.graph.apply("fsub", self, other)

    def __rsub__(self, other: float) -> "Symbol":
        return self.graph.apply("fsub", other, self)

    def __mul__(self, other: "Symbol | float") -> "Symbol":
        return self if other == 1 else self.graph.apply("fmul", self, other)

    def __truediv__(self, other: "Symbol | float") -> "Symbol":
        return self.graph.apply("fdiv", self, other)

    def __abs__(self) -> "Symbol":
        return self.graph.apply("abs", self)

    __radd__ = __add__
    __rmul__ = __mul__


def precision_of(z: NDArray[Any]) -> np.dtype[Any]:
    graph = _graph_of(z)
    return graph.precision if graph else z.dtype


def if_less(a: Any, b: Any, then: Any, otherwise: Any) -> NDArray[Any]:
    """`then` where a < b, else `otherwise`, which is also the answer for NaN."""
    if graph := _graph_of(a, b):
        return _record(graph, "if_less", a, b, then, otherwise)
    chosen: NDArray[Any] = np.where(a < b, then, otherwise)
    return chosen


def times_power_of_two(z: NDArray[Any], shifted: NDArray[Any]) -> NDArray[Any]:
    """z·2ⁿ, where the whole number n is in the lowest bits of `shifted`."""
    if graph := _graph_of(z):
        return _record(graph, "times_power_of_two", z, shifted)
    bits = f"i{z.itemsize}"
    result: NDArray[Any] = z.view(bits) + (shifted.view(bits) << np.finfo(z.dtype).nmant)
    return result.view(z.dtype)


def _graph_of(*values: Any) -> Graph | None:
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype == object:
            return next(item.graph for item in value.flat if isinstance(item, Symbol))
    return None


def _record(graph: Graph, operation: str, *arguments: Any) -> NDArray[Any]:
    each = np.frompyfunc(lambda *items: graph.apply(operation, *items), len(arguments), 1)
    return np.asarray(each(*arguments))

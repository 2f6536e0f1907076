"""What equations compute with: an array for one network, which stands for many networks at once.

It takes NumPy's operators and many of its functions, but works them out through an `Arithmetic`, in
one fixed order. That is why every engine gives the same bits.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Union

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Arithmetic, Function, Operand, Operation

Like = Union["Tensor", float, Array, Sequence[float]]
Axes = int | tuple[int, ...] | None
_TAKES = (
    "Equations may use + − * / @, whole powers, comparisons, sums, indexing, sigmoid, join, and "
    "NumPy's"
)


class Unsupported(TypeError):
    """Something that cannot be compiled. The message has the cure."""


class Tensor:
    # NumPy's functions that a tensor takes, by name. `functions.py` fills this in.
    FUNCTIONS: ClassVar[dict[str, Callable[..., object]]] = {}

    def __init__(self, arithmetic: Arithmetic, data: Array) -> None:
        self.arithmetic = arithmetic
        self.data = data  # with one more axis, at the end, for the networks

    def __repr__(self) -> str:
        return f"<Tensor of shape {self.shape}>"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[:-1]

    @property
    def ndim(self) -> int:
        return self.data.ndim - 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def with_data(self, data: Array) -> "Tensor":
        return Tensor(self.arithmetic, data)

    def apply(self, operation: Operation, *operands: Like) -> "Tensor":
        arrays: list[Operand] = [
            float(item) if isinstance(item, int | float) else lift(self.arithmetic, item).data
            for item in operands
        ]
        try:
            return self.with_data(self.arithmetic.apply(operation, *arrays))
        except ValueError:  # NumPy's message would show the networks' axis
            shapes = (str(item.shape[:-1]) for item in arrays if not isinstance(item, float))
            raise Unsupported(
                f"the shapes {' and '.join(shapes)} do not broadcast together"
            ) from None

    def function(self, name: Function) -> "Tensor":
        return self.with_data(self.arithmetic.function(name, self.data))

    def __add__(self, other: Like) -> "Tensor":
        return self.apply("fadd", self, other)

    def __sub__(self, other: Like) -> "Tensor":
        return self.apply("fsub", self, other)

    def __rsub__(self, other: Like) -> "Tensor":
        return self.apply("fsub", other, self)

    def __mul__(self, other: Like) -> "Tensor":
        return self.apply("fmul", self, other)

    def __truediv__(self, other: Like) -> "Tensor":
        return self.apply("fdiv", self, other)

    def __rtruediv__(self, other: Like) -> "Tensor":
        return self.apply("fdiv", other, self)

    def __neg__(self) -> "Tensor":
        return self * -1

    def __pos__(self) -> "Tensor":
        return self

    def __abs__(self) -> "Tensor":
        return self.apply("abs", self)

    def __pow__(self, power: float) -> "Tensor":
        if not isinstance(power, int | float | np.number) or (power % 1 and abs(power) != 0.5):
            raise Unsupported("a power must be a fixed whole number, or 0.5; use np.exp or np.sqrt")
        if power < 0:
            return 1 / self**-power
        if power in (0, 0.5, 1):
            return self.apply("sqrt", self) if power == 0.5 else self if power else self.filled(1)
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def __rpow__(self, base: float) -> NoReturn:
        raise Unsupported("a value cannot be an exponent; write np.exp(x * math.log(base))")

    def __matmul__(self, other: Like) -> "Tensor":
        right = lift(self.arithmetic, other)
        if not (self.ndim and 1 <= right.ndim <= 2) or self.shape[-1] != right.shape[0]:
            raise Unsupported(f"the shapes {self.shape} and {right.shape} have no matrix product")
        return (self * right).sum(-1) if right.ndim == 1 else (self[..., None] * right).sum(-2)

    def __rmatmul__(self, other: Like) -> "Tensor":
        return lift(self.arithmetic, other) @ self

    # A comparison is 1 where it holds, and 0 elsewhere.

    def __lt__(self, other: Like) -> "Tensor":
        return Less(self, lift(self.arithmetic, other))

    def __gt__(self, other: Like) -> "Tensor":
        return Less(lift(self.arithmetic, other), self)

    def __le__(self, other: Like) -> "Tensor":
        return ~(self > other)

    def __ge__(self, other: Like) -> "Tensor":
        return ~(self < other)

    def __ne__(self, other: Like) -> "Tensor":  # type: ignore[override]
        return (self < other) | (self > other)

    def __eq__(self, other: Like) -> "Tensor":  # type: ignore[override]
        return ~(self != other)

    def __and__(self, other: Like) -> "Tensor":
        return self.choose(lift(self.arithmetic, other).choose(1, 0), 0)

    def __or__(self, other: Like) -> "Tensor":
        return self.choose(1, lift(self.arithmetic, other).choose(1, 0))

    def __invert__(self) -> "Tensor":
        return self.choose(0, 1)

    __radd__, __rmul__, __rand__, __ror__, dot = __add__, __mul__, __and__, __or__, __matmul__

    def choose(self, then: Like, otherwise: Like) -> "Tensor":
        """`then` where this is not 0."""
        return self.apply("if_less", 0, abs(self), then, otherwise)

    def maximum(self, other: Like) -> "Tensor":
        return (self > other).choose(self, other)

    def minimum(self, other: Like) -> "Tensor":
        return (self < other).choose(self, other)

    def clip(self, min: Like | None = None, max: Like | None = None) -> "Tensor":
        raised = self if min is None else self.maximum(min)
        return raised if max is None else raised.minimum(max)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> "Tensor":
        return self._reduce(Tensor.__add__, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> "Tensor":
        return self._reduce(Tensor.maximum, axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> "Tensor":
        return self._reduce(Tensor.minimum, axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> "Tensor":
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // total.size)

    def _reduce(
        self, combine: Callable[["Tensor", "Tensor"], "Tensor"], axis: Axes, keepdims: bool
    ) -> "Tensor":
        """Neighbours in pairs, then pairs of those. NumPy's own order depends on memory layout."""
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)
        data = self.data if self.size else self.filled(0, [n or 1 for n in self.shape]).data
        for along in axes:
            while (size := data.shape[along]) > 1:
                paired = size - size % 2
                a, b = (self.with_data(data.take(range(k, paired, 2), along)) for k in (0, 1))
                odd = data.take(range(paired, size), along)
                data = np.concatenate([combine(a, b).data, odd], along)
        return self.with_data(data if keepdims else data.squeeze(axes))

    def filled(self, value: float, shape: Sequence[int] | None = None) -> "Tensor":
        return lift(self.arithmetic, np.full(self.shape if shape is None else shape, value))

    def rearranged(self, move: Callable[[Array], Array]) -> "Tensor":
        """Its elements, moved as `move` moves those of a plain array of its shape."""
        places = move(np.arange(self.size).reshape(self.shape))
        return self.with_data(self.data.reshape(-1, self.data.shape[-1]).take(places, axis=0))

    def __getitem__(self, key: Any) -> "Tensor":
        if any(isinstance(part, Tensor) for part in (key if isinstance(key, tuple) else [key])):
            raise Unsupported("an index must be fixed; use np.where, or multiply by a comparison")
        return self.rearranged(lambda places: places[key])

    def reshape(self, *shape: Any) -> "Tensor":
        return self.rearranged(lambda places: places.reshape(*shape))

    def swapaxes(self, first: int, second: int) -> "Tensor":
        return self.rearranged(lambda places: places.swapaxes(first, second))

    def ravel(self) -> "Tensor":
        return self.reshape(-1)

    def copy(self) -> "Tensor":
        return self

    def astype(self, dtype: object) -> "Tensor":
        if not np.issubdtype(np.dtype(dtype), np.floating):  # type: ignore[call-overload]
            raise Unsupported("every value is a float; leave out `astype`")
        return self

    @property
    def T(self) -> "Tensor":
        return self.rearranged(np.transpose)

    flatten = ravel

    def __len__(self) -> int:
        if not self.shape:
            raise Unsupported("this is a single number, which has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[index] for index in range(len(self)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Like, **options: Any) -> object:
        if method != "__call__" or options:
            raise Unsupported(
                f"np.{ufunc.__name__} works only when plainly called; write a = a + b"
            )
        return self._numpy(ufunc.__name__)(lift(self.arithmetic, given[0]), *given[1:])

    def __array_function__(
        self, function: Callable[..., object], _: object, given: Any, options: Mapping[str, Any]
    ) -> object:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        first = given[0] if isinstance(given[0], list | tuple) else lift(self.arithmetic, given[0])
        return self._numpy(name)(first, *given[1:], **options)

    def _numpy(self, name: str) -> Callable[..., object]:
        if name not in self.FUNCTIONS:
            names = ", ".join(sorted(self.FUNCTIONS))
            raise Unsupported(
                f"np.{name} cannot be compiled; build it from the rest. {_TAKES} {names}"
            )
        return self.FUNCTIONS[name]

    def _missing(self, *_: object, **__: object) -> NoReturn:
        raise Unsupported("this cannot be compiled; build it from sum, mean, max and comparisons")

    std = var = prod = cumsum = argmax = argmin = _missing

    def __bool__(self) -> NoReturn:
        raise Unsupported(
            "`if`, `and`, `or`, `max` and `min` cannot look at a value, since all networks run the "
            "same code; use np.where(condition, a, b), &, |, np.maximum or np.minimum"
        )

    def __float__(self) -> NoReturn:
        raise Unsupported(
            "a value cannot become a Python number, as `math`, `float`, `range` and storing into a "
            "plain array need; use NumPy's function of that name, join, or an `int` parameter"
        )

    __int__ = __index__ = __float__

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise Unsupported("a value cannot become a plain array; use join(a, b) or np.stack([a, b])")

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise Unsupported(
            "a value cannot be changed in place; make a new one with join or np.where"
        )

    def __mod__(self, other: object) -> NoReturn:
        raise Unsupported("% and // cannot be compiled; count up, and reset with np.where")

    __rmod__ = __floordiv__ = __rfloordiv__ = __mod__


class Less(Tensor):
    """a < b, which is worked out only if it is used as a number rather than to choose."""

    def __init__(self, a: Tensor, b: Tensor) -> None:
        self.arithmetic, self._sides = a.arithmetic, (a, b)

    @cached_property
    def data(self) -> Array:  # type: ignore[override]
        return self.choose(1, 0).data

    def choose(self, then: Like, otherwise: Like) -> Tensor:
        return self.apply("if_less", *self._sides, then, otherwise)


def lift(arithmetic: Arithmetic, value: Like) -> Tensor:
    """A tensor as it is, or plain numbers as one."""
    if isinstance(value, Tensor):
        return value
    return Tensor(arithmetic, arithmetic.constant(np.asarray(value, float)[..., None]))

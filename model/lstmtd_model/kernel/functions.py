"""The functions that equations may use: a few of our own, and NumPy's under NumPy's names."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.tensor import Like, Tensor, Unsupported, lift


def sigmoid(z: Tensor) -> Tensor:
    """The logistic function, 1 / (1 + e⁻ᶻ)."""
    return z.function("sigmoid")


def squash(z: Tensor) -> Tensor:
    """2σ(z) − 1, which is tanh(z / 2)."""
    return z.function("squash")


def join(*parts: Like) -> Tensor:
    """One vector of all the parts' numbers, in order."""
    return _assemble(lambda places: np.concatenate(places, axis=None), parts)


def where(condition: Tensor, then: Like, otherwise: Like) -> Tensor:
    return condition.choose(then, otherwise)


def negligible(z: Tensor) -> float:
    """A size too small to move a weight, yet far from underflow at z's precision."""
    return 1e-15 if z.arithmetic.precision == np.float32 else 1e-100


def flush(z: Tensor) -> Tensor:
    """Negligible values as 0, which hides whether the hardware keeps denormals."""
    return where(abs(z) < negligible(z), 0, z)


def _assemble(arrange: Callable[[list[Array]], Array], parts: Sequence[Like]) -> Tensor:
    """The parts' elements, placed as `arrange` places those of plain arrays of their shapes."""
    some = next((part for part in parts if isinstance(part, Tensor)), None)
    if some is None:
        raise Unsupported("these are all plain numbers; use np.array for them")
    tensors = [lift(some.arithmetic, part) for part in parts]
    lanes = max(tensor.data.shape[-1] for tensor in tensors)
    ends = np.cumsum([tensor.size for tensor in tensors])
    places = [
        np.arange(end - t.size, end).reshape(t.shape) for t, end in zip(tensors, ends, strict=True)
    ]
    rows = np.concatenate([as_rows(tensor, lanes) for tensor in tensors])
    return some.with_data(rows.take(arrange(places), axis=0))


def as_rows(tensor: Tensor, lanes: int) -> Array:
    """[element, network]. A constant is the same for every network."""
    rows = tensor.data.reshape(-1, tensor.data.shape[-1])
    return rows if rows.shape[1] == lanes else rows.repeat(lanes, axis=1)


def _moving(name: str, z: Tensor, *more: object, **options: object) -> Tensor:
    return z.rearranged(lambda places: getattr(np, name)(places, *more, **options))


def _joining(name: str, parts: Sequence[Like], *more: object, **options: object) -> Tensor:
    return _assemble(lambda places: getattr(np, name)(places, *more, **options), parts)


_OPERATORS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "negative": "neg",
    "absolute": "abs", "power": "pow", "matmul": "matmul", "less": "lt", "less_equal": "le",
    "greater": "gt", "greater_equal": "ge", "equal": "eq", "not_equal": "ne",
    "logical_and": "and_", "logical_or": "or_", "logical_not": "invert",
}  # fmt: skip
_METHODS = ("sum", "mean", "max", "min", "maximum", "minimum", "clip", "dot")
_MOVING = ("reshape", "transpose", "ravel", "roll", "flip", "squeeze", "tile", "repeat")
Tensor.FUNCTIONS |= {name: getattr(operator, symbol) for name, symbol in _OPERATORS.items()}
Tensor.FUNCTIONS |= {name: getattr(Tensor, name) for name in _METHODS}
Tensor.FUNCTIONS |= {name: partial(_moving, name) for name in _MOVING}
Tensor.FUNCTIONS |= {name: partial(_joining, name) for name in ("concatenate", "stack", "hstack")}
Tensor.FUNCTIONS |= {
    "where": where,
    "exp": lambda z: z.function("exp"),
    "tanh": lambda z: squash(2 * z),
    "sqrt": lambda z: z**0.5,
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "sign": lambda z: (z > 0) - (z < 0),
    "outer": lambda a, b: a.ravel()[:, None] * lift(a.arithmetic, b).ravel(),
    "zeros_like": lambda z: z.filled(0),
    "ones_like": lambda z: z.filled(1),
}

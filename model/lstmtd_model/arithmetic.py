"""The functions that the equations use, built from operations that round alike on every CPU.

Every quantity is an array with the axes [memory block, cell, input, network]; an axis along which
it does not vary has length 1. The arrays hold numbers, or symbols while the kernel is compiled.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmtd_model.kernel.symbols import if_less, precision_of, times_power_of_two

Array = NDArray[Any]

_CELL, _INPUT = 1, 2


def minimum(a: Array, b: Array | float) -> Array:
    return if_less(a, b, a, b)


def maximum(a: Array, b: Array | float) -> Array:
    return if_less(b, a, a, b)


def clip(z: Array, low: float = -1.0, high: float = 1.0) -> Array:
    return minimum(maximum(z, low), high)


def negligible(z: Array) -> float:
    """A size too small to move a weight, yet far from underflow at z's precision."""
    return 1e-15 if precision_of(z) == np.float32 else 1e-100


def flush(z: Array) -> Array:
    """Negligible values as 0, which hides whether the CPU keeps denormals."""
    return if_less(abs(z), negligible(z), 0.0, z)


def inputs(*parts: Array) -> Array:
    """One vector of all the parts' values, block by block and cell by cell."""
    return np.concatenate([part.reshape(1, 1, -1, part.shape[-1]) for part in parts], _INPUT)


def as_peepholes(s: Array) -> Array:
    """Each block's cells, seen as inputs to that block's gates."""
    return s.swapaxes(_CELL, _INPUT)


def dot(w: Array, x: Array) -> Array:
    return _total(w * x, _INPUT)


def sum_cells(z: Array) -> Array:
    """Σ over the cells of each block."""
    return _total(z, _CELL)


def _total(z: Array, axis: int) -> Array:
    # np.sum picks its order by memory layout, and the order decides the rounding.
    while (size := z.shape[axis]) > 1:
        paired = size - size % 2
        sums = z.take(range(0, paired, 2), axis) + z.take(range(1, paired, 2), axis)
        z = np.concatenate([sums, z.take(range(paired, size), axis)], axis)
    return z


def σ(z: Array) -> Array:
    """The logistic function, 1 / (1 + e⁻ᶻ)."""
    top, bottom = _exp_of_minus(z)
    result: Array = bottom / (bottom + top)
    return result


def sq(z: Array) -> Array:
    """2σ(z) − 1."""
    top, bottom = _exp_of_minus(z)
    result: Array = (bottom - top) / (bottom + top)
    return result


def exp_minus(z: Array) -> Array:
    top, bottom = _exp_of_minus(z)
    result: Array = top / bottom
    return result


def _pade(degree: int) -> list[float]:
    """The coefficients of p, from the highest, for which 2ʳ ≈ p(r) / p(−r)."""
    terms = [
        math.comb(degree, k) / math.perm(2 * degree, k) * math.log(2) ** k
        for k in range(degree + 1)
    ]
    return [term / terms[-1] for term in reversed(terms)]


# By precision: p, and the |z| past which σ is constant. Float32's p is a minimax fit on |r| ≤ ½.
_EXPONENTIALS = {
    np.dtype(np.float32): ([1.0, 8.67783884, 25.0391067], 30.0),
    np.dtype(np.float64): (_pade(6), 200.0),
}


def _exp_of_minus(z: Array) -> tuple[Array, Array]:
    """e⁻ᶻ as a fraction, so that σ needs one division. Libraries' exp differ in the last bit."""
    precision = precision_of(z)
    p, limit = _EXPONENTIALS[precision]
    rounder = 1.5 * 2.0 ** np.finfo(precision).nmant  # adding it drops the fraction
    t = clip(z, -limit, limit) * -math.log2(math.e)
    shifted = t + rounder
    r = t - (shifted - rounder)
    r2 = r * r
    even, odd = _horner(p[0::2], r2), _horner(p[1::2], r2) * r
    return times_power_of_two(even + odd, shifted), even - odd


def _horner(coefficients: Sequence[float], z: Array) -> Any:
    result: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        result = result * z + coefficient
    return result

"""The few operations that all equations come down to, each of which rounds alike on every CPU.

An `Arithmetic` applies them to arrays of one sort: numbers, symbols for the compiler, or hashes for
a fingerprint. A plain float may stand for any operand.
"""

import math
import platform
from collections.abc import Sequence
from typing import Literal

import numpy as np

from lstmtd_model.arrays import Array

Operation = Literal["fadd", "fsub", "fmul", "fdiv", "abs", "sqrt", "if_less", "times_power_of_two"]
Function = Literal["sigmoid", "squash", "exp", "bounded_exp_of_minus"]
Operand = Array | float

# Sensitivities decay into denormals, which many x86 cores handle a hundred times slower.
FLUSHES_DENORMALS = platform.machine().lower() in ("x86_64", "amd64")


def _pade(degree: int) -> list[float]:
    """The coefficients of p, from the highest, for which 2ʳ ≈ p(r) / p(−r)."""
    terms = [
        math.comb(degree, k) / math.perm(2 * degree, k) * math.log(2) ** k
        for k in range(degree + 1)
    ]
    return [term / terms[-1] for term in reversed(terms)]


# By bytes in a number: p, the |z| past which σ is constant, and past which eᶻ is 0 or infinite.
# Float32's p is a minimax fit on |r| ≤ ½.
_EXPONENTIALS = {4: ([1.0, 8.67783884, 25.0391067], 30.0, 86.0), 8: (_pade(6), 200.0, 707.0)}
_LN_2 = 0.693359375, -2.1219444005469057e-4  # in two parts, whose first has few bits


class Arithmetic:
    def __init__(self, precision: str) -> None:
        self.precision = np.dtype(precision)

    def constant(self, values: Array) -> Array:
        """Plain numbers, as this sort of array."""
        raise NotImplementedError

    def apply(self, operation: Operation, *operands: Operand) -> Array:
        """`if_less(a, b, c, d)` is c where a < b, else d. `times_power_of_two(z, shifted)` is z·2ⁿ,
        where the whole number n is in the lowest bits of `shifted`."""
        raise NotImplementedError

    def function(self, name: Function, z: Array) -> Array:
        """These are our own, since libraries' exp differ in the last bit."""
        apply, (_, flat, extreme) = self.apply, _EXPONENTIALS[self.precision.itemsize]
        rounder = 1.5 * 2.0 ** np.finfo(self.precision).nmant  # adding it drops the fraction
        if name == "exp":
            shifted = apply("fadd", apply("fmul", z, math.log2(math.e)), rounder)
            n, rest = apply("fsub", shifted, rounder), z
            for part in _LN_2:
                rest = apply("fsub", rest, apply("fmul", n, part))
            even, odd = self._power_of_two(apply("fmul", rest, math.log2(math.e)))
            ratio = apply("fdiv", apply("fadd", even, odd), apply("fsub", even, odd))
            power = apply("times_power_of_two", ratio, shifted)
            return apply("if_less", z, -extreme, 0.0, apply("if_less", extreme, z, math.inf, power))

        # e⁻ᶻ as the fraction top / bottom, so that each of the others needs one division.
        z = apply("if_less", -flat, z, z, -flat)
        t = apply("fmul", apply("if_less", z, flat, z, flat), -math.log2(math.e))
        shifted = apply("fadd", t, rounder)
        even, odd = self._power_of_two(apply("fsub", t, apply("fsub", shifted, rounder)))
        top = apply("times_power_of_two", apply("fadd", even, odd), shifted)
        bottom = apply("fsub", even, odd)
        if name == "bounded_exp_of_minus":
            return apply("fdiv", top, bottom)
        above = bottom if name == "sigmoid" else apply("fsub", bottom, top)
        return apply("fdiv", above, apply("fadd", bottom, top))

    def _power_of_two(self, r: Array) -> tuple[Operand, Array]:
        """The even and odd parts of p(r)."""
        p, r2 = _EXPONENTIALS[self.precision.itemsize][0], self.apply("fmul", r, r)
        return self._horner(p[0::2], r2), self.apply("fmul", self._horner(p[1::2], r2), r)

    def _horner(self, coefficients: Sequence[float], z: Array) -> Operand:
        result: Operand = coefficients[0]
        for coefficient in coefficients[1:]:
            result = self.apply("fadd", self.apply("fmul", z, result), coefficient)
        return result


_UFUNCS: dict[str, np.ufunc] = {
    "fadd": np.add, "fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide,
    "abs": np.absolute, "sqrt": np.sqrt,
}  # fmt: skip


class Numbers(Arithmetic):
    """NumPy's arithmetic, which flushes denormals where the compiled code does."""

    def __init__(self, precision: str, flushing: bool = FLUSHES_DENORMALS) -> None:
        super().__init__(precision)
        self._least = np.finfo(precision).tiny if flushing else 0
        self._unflushed = Numbers(precision, flushing=False) if flushing else None

    def constant(self, values: Array) -> Array:
        return values.astype(self.precision)

    def apply(self, operation: Operation, *operands: Operand) -> Array:
        if operation == "if_less":
            a, b, then, otherwise = operands
            return np.where(a < b, then, otherwise).astype(self.precision, copy=False)
        if operation == "times_power_of_two":
            z, shifted = (np.asarray(item).view(f"i{self.precision.itemsize}") for item in operands)
            bits: Array = z + (shifted << np.finfo(self.precision).nmant)
            return bits.view(self.precision)
        result: Array = _UFUNCS[operation](*operands)
        if self._least:
            result *= abs(result) >= self._least
        return result

    def function(self, name: Function, z: Array) -> Array:
        # A denormal within these is only ever added to something large.
        return self._unflushed.function(name, z) if self._unflushed else super().function(name, z)

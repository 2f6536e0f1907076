"""Seconds to steps, and back."""

import math
from dataclasses import dataclass

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError

_SLACK = 1e-6  # of a step: 0.3 / 0.1 is 2.9999999999999996


def half_up(steps: float) -> int:
    """The nearest whole number of steps, for times that we derive."""
    return math.floor(steps + 0.5 + _SLACK)


@dataclass(frozen=True)
class Clock:
    step_s: float

    def nearest(self, seconds: float) -> int:
        return half_up(seconds / self.step_s)

    def exactly(self, field: str, seconds: float) -> int:
        """For times that the user typed."""
        steps = self.nearest(seconds)
        if abs(seconds / self.step_s - steps) > _SLACK or (seconds and not steps):
            below = math.floor(seconds / self.step_s)
            choices = " or ".join(f"{self.seconds(n):.10g}" for n in (below, below + 1) if n)
            raise InputError(
                field,
                f"{seconds:.10g} s is not a whole number of {self.step_s:g} s steps; "
                f"use {choices}, or change step_s",
            )
        return steps

    def given_or(self, field: str, seconds: float | None, default_s: float) -> int:
        if seconds is None:
            return max(1, self.nearest(default_s))
        return self.exactly(field, seconds)

    def seconds(self, steps: int) -> float:
        return float(f"{steps * self.step_s:.14g}")

    def per_step(self, decay: float, every_s: float) -> float:
        """A decay of so much `every_s`, for one step. Rounding makes it the same on every CPU."""
        return round(math.pow(decay, self.step_s / every_s), 9)

    def times(self, steps: Array) -> Array:
        return (steps * self.step_s).round(9)

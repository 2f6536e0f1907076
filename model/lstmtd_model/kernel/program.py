"""The equations and a tally, arranged as one function over a flat table of rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from lstmtd_model import baselines, equations
from lstmtd_model.arithmetic import Array, flush
from lstmtd_model.scoring import GainTally, Moment, Test, TrainingTally
from lstmtd_model.shape import Shape

Axes = tuple[int, int, int]  # memory blocks, cells, inputs
ONE: Axes = (1, 1, 1)


def rate_names(shape: Shape) -> tuple[str, ...]:
    """The settings that may differ from one lane to the next."""
    rates = equations.Rates if shape.kind == "lstm" else baselines.Rates
    return (*rates._fields, "tolerance")


@dataclass(frozen=True)
class Program:
    """What one kernel computes.

    Its state's rows are the weights, the rates, the tally and the activity, in turn. Each step
    reads flags (the cues, then the mark) and amounts (the US, then the ideal prediction). In
    training, it leaves its dopamine where the US was, which saves the cache a buffer.
    """

    shape: Shape
    learn: bool
    tally: type[TrainingTally] | Test | None = None
    record: Literal["all", "critic"] | None = None  # which signals

    @cached_property
    def rate_rows(self) -> slice:
        start = self.shape.weight_count
        return slice(start, start + len(rate_names(self.shape)))

    @cached_property
    def tally_rows(self) -> slice:
        count = len(self.tally._fields) if self.tally else 0
        return slice(self.rate_rows.stop, self.rate_rows.stop + count)

    @cached_property
    def rows(self) -> int:
        return sum(math.prod(axes) for group in self._axes for axes in group)

    @property
    def flag_rows(self) -> int:
        return self.shape.cues + 1

    @property
    def amount_rows(self) -> int:
        return 2 if self.tally is GainTally else 1

    @property
    def leaves_dopamine(self) -> bool:
        return self.tally is TrainingTally

    @cached_property
    def signal_dtype(self) -> np.dtype[Any]:
        count = {"all": None, "critic": 2, None: 0}[self.record]
        return np.dtype(self.shape.signal_dtype.descr[:count])

    @cached_property
    def signal_rows(self) -> int:
        return self.signal_dtype.itemsize // np.dtype(self.shape.precision).itemsize

    def step(self, state: Array, flags: Array, amounts: Array) -> tuple[Array, Array, Array]:
        """The next state, this step's signals, and its dopamine. Every array is [row, network]."""
        weights, (*rates, tolerance), tally, critic, *rest = self._unpack(state)
        cs, mark = flags[None, None, :-1], flags[None, None, -1:]
        us, ideal = amounts[None, None, :1], amounts[None, None, -1:]
        advance = self._lstm if self.shape.kind == "lstm" else self._baseline
        weights, activity, y, signals = advance(
            weights, rates, equations.Critic(*critic), rest, cs, us
        )
        if self.tally:
            tally = [*self.tally(*tally).after(Moment(y, us, mark, ideal, tolerance))]
        state = _pack(*weights, *rates, tolerance, *tally, *activity)
        recorded = flush(_pack(*signals)[: self.signal_rows]) if self.record else state[:0]
        return state, recorded, _pack(signals[0])

    def _lstm(self, weights: Any, rates: Any, critic: Any, rest: Any, cs: Array, us: Array) -> Any:
        was = equations.Activity(critic, equations.Cortex(*rest[0]), equations.Gradient(*rest[1]))
        θ, (critic, cortex, gradient) = equations.step(
            equations.Weights(*weights), was, equations.Rates(*rates), cs, us,
            learn=self.learn, traces=self.shape.traces,
        )  # fmt: skip
        signals = critic.δ, critic.V, cortex.y, cortex.s, cortex.h, cortex.i, cortex.f, cortex.o
        return θ, (*critic, *cortex, *gradient), was.cortex.y, signals

    def _baseline(
        self, weights: Any, rates: Any, critic: Any, rest: Any, cs: Array, us: Array
    ) -> Any:
        w, (critic, *memory) = baselines.step(
            weights[0], baselines.Activity(critic, *rest[0]), baselines.Rates(*rates), cs, us,
            learn=self.learn, kind=self.shape.kind,
        )  # fmt: skip
        return [w], (*critic, *memory), np.zeros_like(us), (critic.δ, critic.V)

    @cached_property
    def _axes(self) -> list[list[Axes]]:
        m, c, n = self.shape.memory_blocks, self.shape.cells_per_block, self.shape.inputs
        gate, cell, features = (m, 1, 1), (m, c, 1), (1, 1, self.shape.features)
        shared = [
            [ONE] * len(rate_names(self.shape)),
            [ONE] * (self.tally_rows.stop - self.tally_rows.start),
            [ONE, features, features, ONE, ONE],
        ]
        if self.shape.kind != "lstm":
            return [[features], *shared, [(1, 1, self.shape.cues + 1)] * 2]
        return [
            [(m, c, n), *[(m, 1, n)] * 3, *[(m, 1, c)] * 3, cell, ONE, features],
            *shared,
            [gate, gate, gate, cell, cell, cell, ONE],
            [(1, 1, n), cell, cell, gate, *[(m, c, n)] * 3, *[(m, c, c)] * 2],
        ]

    def _unpack(self, state: Array) -> list[list[Array]]:
        groups: list[list[Array]] = []
        start = 0
        for group in self._axes:
            groups.append([])
            for axes in group:
                groups[-1].append(state[start : start + math.prod(axes)].reshape(*axes, -1))
                start += math.prod(axes)
        return groups


def _pack(*parts: Array) -> Array:
    return np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])

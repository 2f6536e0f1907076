"""A kind's equations and a tally, arranged as one function over a flat table of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Arithmetic
from lstmtd_model.kernel.functions import as_rows, flush
from lstmtd_model.kernel.kind import Kind, rate_names
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kernel.tallies import GainTally, Moment, Test, TrainingTally
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.specs.model import Precision


@dataclass(frozen=True)
class Program:
    """What one kernel computes.

    Its state's rows are the weights, the rates with the tally's tolerance, the tally and the
    activity, in turn. Each step reads the flags and amounts of `tasks/blocks.py`. In training, it
    leaves its dopamine where the US was, which saves a buffer.
    """

    kind: Kind
    precision: Precision
    learn: bool
    tally: type[TrainingTally] | Test | None = None
    record: tuple[str, ...] = ()  # which signals

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.kind, self.precision)

    @property
    def identity(self) -> tuple[object, ...]:
        """All that its compiled code depends on, in terms that are the same in every process."""
        equations = self.shape.fingerprint, rate_names(type(self.kind)), self.rows
        return (
            equations,
            self.precision,
            self.learn,
            self.tally and self.tally.__name__,
            self.record,
        )

    @cached_property
    def rate_rows(self) -> slice:
        start = self.shape.weight_count
        return slice(start, start + len(rate_names(type(self.kind))) + 1)

    @cached_property
    def tally_rows(self) -> slice:
        count = len(self.tally._fields) if self.tally else 0
        return slice(self.rate_rows.stop, self.rate_rows.stop + count)

    @cached_property
    def rows(self) -> int:
        return int(self.tally_rows.stop) + self.kind.count(self.kind.Activity)

    @property
    def flag_rows(self) -> int:
        return self.shape.cues + 1

    @property
    def amount_rows(self) -> int:
        return 3 if self.kind.has("play") else 2 if self.tally is GainTally else 1

    @property
    def leaves_dopamine(self) -> bool:
        return self.tally is TrainingTally

    @cached_property
    def signal_dtype(self) -> np.dtype[Any]:
        return self.shape.signal_dtype(self.record)

    @cached_property
    def signal_rows(self) -> int:
        return self.signal_dtype.itemsize // np.dtype(self.precision).itemsize

    def step(
        self, arithmetic: Arithmetic, state: Array, flags: Array, amounts: Array
    ) -> tuple[Array, Array, Array]:
        """The next state, this step's signals, and its dopamine. Every array is [row, network]."""
        rates, tally, was = (
            state[self.rate_rows],
            state[self.tally_rows],
            state[self.tally_rows.stop :],
        )
        weights, activity = self.kind.advance(
            arithmetic,
            state[: self.rate_rows.start],
            was,
            rates[:-1],
            flags[:-1],
            amounts[0],
            self.learn,
        )
        signals = {name: activity[place] for name, place in self.kind.signal_fields.items()}
        if self.tally and self.shape.predicts:
            y = was[sum(map(len, activity[: self.kind.signal_fields["prediction"]]))]
            seen = y, amounts[0], flags[-1], amounts[-1], rates[-1]
            moment = Moment(*(Tensor(arithmetic, row) for row in seen))
            after = self.tally(*(Tensor(arithmetic, row) for row in tally)).after(moment)
            tally = np.concatenate([as_rows(total, state.shape[1]) for total in after])
        recorded = np.concatenate([state[:0], *(signals[name] for name in self.record)])
        if self.record:
            recorded = flush(Tensor(arithmetic, recorded)).data
        return np.concatenate([*weights, rates, tally, *activity]), recorded, signals["dopamine"]

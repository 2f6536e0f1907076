"""A model from scratch: a cue's onset flows down a chain of leaky units, which a critic reads."""

from typing import Annotated, NamedTuple

import numpy as np

import lstmtd_model
from lstmtd_model import Kind, Signal, Tensor


class LeakyCascade(Kind):
    """TD(0) on a cascade of leaky units for each cue."""

    name, title = "leaky_cascade", "Leaky cascade"
    signals = {"dopamine": Signal("delta"), "value": Signal("value"), "units": Signal("x")}

    class Parameters(lstmtd_model.Parameters):
        length: int = 16
        """How many units each cue has."""
        flow: float = 0.8
        """The share of its activity that a unit passes on at each step."""
        alpha: float = 0.2
        """The learning rate."""
        gamma: float = 0.97
        """The discount per step."""

    class Weights(NamedTuple):
        w: Annotated[Tensor, "cue", "length"]

    class Activity(NamedTuple):
        cs: Annotated[Tensor, "cue"]
        x: Annotated[Tensor, "cue", "length"]
        value: Tensor
        delta: Tensor

    def step(self, weights, was, rates, cs, us, *, learn):
        onsets = cs > was.cs
        inflow = np.concatenate([onsets[:, None], rates.flow * was.x[:, :-1]], axis=1)
        x = (1 - rates.flow) * was.x + inflow
        value = (weights.w * x).sum()
        delta = us + rates.gamma * value - was.value
        if learn:
            weights = self.Weights(weights.w + rates.alpha * delta * was.x)
        return weights, self.Activity(cs, x, value, delta)

"""Microstimuli: features that grow weaker and wider with the time since a stimulus came on."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lstmtd_model.kernel.functions import flush, where
from lstmtd_model.kernel.kind import Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds.critic import CriticActivity, FixedFeatures
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction


class Microstimulus(FixedFeatures):
    """TD(λ) on a microstimulus representation (Ludvig et al. 2012)."""

    name, title = "microstimulus", "Microstimulus"

    class Parameters(FixedFeatures.Parameters):
        microstimuli: Annotated[int, Field(ge=1, le=100)] = 6
        """m, the number of features for each cue and for the reward."""
        microstimulus_decay: Fraction = 0.985
        """d, the decay of a stimulus's trace, per step."""
        microstimulus_width: Annotated[float, Field(ge=1e-3, le=10)] = 0.08
        """σ, the width of each feature."""

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        axes = {"stimulus": task.cues + 1, "feature": (task.cues + 1) * parameters.microstimuli}
        return super().sizes(parameters, task) | axes

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        return {"microstimuli": max(1, sum(shapes.get("critic", ())) // (task.cues + 1))}

    def features(
        self, was: CriticActivity, rates: Any, cs: Tensor, onsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        # z = d^(steps since onset)
        z = where(onsets, 1, flush(rates.microstimulus_decay * was.z))

        # φ_i = z·exp(−(z − i/m)² / 2σ²)/√(2π), for i = 1…m
        m = len(was.critic.φ) // len(z)
        distances = (z[:, None] - np.arange(1, m + 1) / m) / rates.microstimulus_width
        bumps = (0.5 * distances * distances).function("bounded_exp_of_minus")
        return (z[:, None] * (1 / math.sqrt(2 * math.pi)) * bumps).ravel(), z

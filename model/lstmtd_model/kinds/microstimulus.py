"""Microstimuli: features that grow weaker and wider with the time since a stimulus came on."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lstmtd_model.kernel.functions import flush, where
from lstmtd_model.kernel.kind import Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds.critic import CriticActivity, FixedFeatures, Rate
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction


class Microstimulus(FixedFeatures):
    """TD(λ) on a microstimulus representation (Ludvig et al. 2008)."""

    name, title = "microstimulus", "Microstimulus"
    references = (
        "Ludvig EA, Sutton RS, Kehoe EJ (2008) Stimulus representation and the timing of "
        "reward-prediction errors in models of the dopamine system. Neural Computation "
        "20:3034-3054.",
    )

    class Parameters(FixedFeatures.Parameters):
        alpha_td: Rate = 0.02
        """The critic's learning rate."""
        lambda_td: Fraction = 0.9
        """The decay of the critic's eligibility traces, per step."""
        gamma: Fraction = 0.96
        """The discount per step."""
        microstimuli: Annotated[int, Field(ge=1, le=100)] = 50
        """m, the number of features for each cue and for the reward."""
        microstimulus_decay: Fraction = 0.97
        """d, the decay of a stimulus's trace, per step."""
        microstimulus_width: Annotated[float, Field(ge=1e-3, le=10)] = 0.08
        """σ, the width of each feature."""
        rectified: bool = True
        """Whether the value stops at 0. If not, the model learns to cancel even uncued rewards."""

    @classmethod
    def defaults(cls, task: ResolvedTask) -> Mapping[str, object]:
        """Those above are for steps of 0.1 s. At other steps, they keep their time constants."""
        usual = cls.Parameters()
        decays = "lambda_td", "gamma", "microstimulus_decay"
        return {name: task.clock.per_step(getattr(usual, name), 0.1) for name in decays} | {
            "alpha_td": round(usual.alpha_td * min(task.step_s / 0.1, 10), 9)
        }

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        axes = {"stimulus": task.cues + 1, "feature": (task.cues + 1) * parameters.microstimuli}
        signed = parameters.rectified or min(task.design.sizes, default=0) < 0
        return super().sizes(parameters, task) | axes | {"signed": signed}

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        return {"microstimuli": max(1, sum(shapes.get("critic", ())) // (task.cues + 1))}

    def refusal(self, size: float, *, learn: bool) -> str | None:
        if size < 0 and learn and self.size["rectified"]:
            return "its value cannot fall below 0. Set model.rectified = false"
        if size < 0 and not self.size["signed"]:
            return "it has met no aversive outcome. Train it on a design that has one"
        return None

    def value(self, sum: Tensor) -> Tensor:
        return sum.maximum(0) if self.size["rectified"] else sum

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

"""Presence: a cue is one feature, which tells nothing of time."""

from typing import Any

from lstmtd_model.kernel.kind import Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds.critic import CriticActivity, FixedFeatures
from lstmtd_model.tasks.paradigms import ResolvedTask


class Presence(FixedFeatures):
    """TD(λ) on a presence representation (Ludvig et al. 2012)."""

    name, title = "presence", "Presence"

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        return super().sizes(parameters, task) | {"stimulus": task.cues + 1, "feature": task.cues}

    def features(
        self, was: CriticActivity, rates: Any, cs: Tensor, onsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        return cs, was.z

"""The complete serial compound: a feature for each step since a cue came on."""

from collections.abc import Mapping
from typing import Any

from lstmtd_model.kernel.functions import join
from lstmtd_model.kernel.kind import Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds.critic import CriticActivity, FixedFeatures
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Duration, OverLimit

MOST_FEATURES = 4096


class CSC(FixedFeatures):
    """TD(λ) on a complete serial compound representation (Ludvig et al. 2012)."""

    name, title = "csc", "CSC"

    class Parameters(FixedFeatures.Parameters):
        csc_length_s: Duration | None = None
        """How long after its onset a cue has features. Default: twice the longest interval."""

    @classmethod
    def defaults(cls, task: ResolvedTask) -> Mapping[str, object]:
        return {"csc_length_s": task.clock.seconds(2 * task.design.longest_interval)}

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        features = task.cues * (
            task.clock.exactly("model.csc_length_s", parameters.csc_length_s) + 1
        )
        if features > MOST_FEATURES:
            raise OverLimit(
                "model.csc_length_s",
                f"needs {features:,} features, over {MOST_FEATURES:,}; shorten it or raise step_s",
            )
        return super().sizes(parameters, task) | {"stimulus": task.cues + 1, "feature": features}

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        steps = sum(shapes.get("critic", ())) // task.cues - 1
        return {"csc_length_s": task.clock.seconds(steps)} if steps > 0 else {}

    def features(
        self, was: CriticActivity, rates: Any, cs: Tensor, onsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each cue, feature i is 1 exactly i steps after its latest onset."""
        starts, lines = onsets[:-1, None], was.critic.φ.reshape(len(cs), -1)
        return join(*map(join, starts, lines[:, :-1] * (1 - starts))), was.z

"""The linear TD(λ) critic that the built-in models share, and the models that are nothing more."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from lstmtd_model.kernel import kind
from lstmtd_model.kernel.functions import flush, join, where
from lstmtd_model.kernel.kind import Kind, Signal
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.validation import Fraction

Rate = Annotated[float, Field(ge=0, le=100)]
Features = Annotated[Tensor, "feature"]


class Critic(NamedTuple):
    started: Tensor
    φ: Features  # features
    e: Features  # their eligibility traces
    V: Tensor  # value
    δ: Tensor  # dopamine


def evaluate(V: Tensor, was: Critic, φ: Tensor, e: Tensor, γ: Tensor, us: Tensor) -> Critic:
    """The critic, given its value, its features and their traces."""
    # δ = us + γV − V′, but 0 on a block's first step
    δ = where(was.started > 0, us - was.V + γ * V, 0)
    return Critic(us.filled(1), φ, e, V, δ)


def reinforce(w: Tensor, α: Tensor, critic: Critic) -> Tensor:
    # w += α_td·δ·e
    return w + α * critic.δ * critic.e


class CriticWeights(NamedTuple):
    critic: Features


class CriticActivity(NamedTuple):
    critic: Critic
    stimuli: Annotated[Tensor, "stimulus"]  # each cue, then the US
    z: Annotated[Tensor, "stimulus"]  # their decaying traces, for the features that need them


class FixedFeatures(Kind):
    """The classic TD models: the critic on a fixed representation of time.

    After Ludvig, Sutton & Kehoe (2008, 2012). Weights start at 0, and the trace is not clipped.
    """

    references = (
        "Ludvig EA, Sutton RS, Kehoe EJ (2012) Evaluating the TD model of classical conditioning. "
        "Learning & Behavior 40:305-319.",
    )
    Weights, Activity = CriticWeights, CriticActivity
    signals: ClassVar = {"dopamine": Signal("critic.δ"), "value": Signal("critic.V")}

    class Parameters(kind.Parameters):
        alpha_td: Rate = 0.05
        """The critic's learning rate."""
        lambda_td: Fraction = 0.95
        """The decay of the critic's eligibility traces, per step."""
        gamma: Fraction = 0.97
        """The discount per step."""

    def features(
        self, was: CriticActivity, rates: Any, cs: Tensor, onsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """φ and z. `onsets` is 1 for each stimulus that has just come on."""
        raise NotImplementedError

    def value(self, sum: Tensor) -> Tensor:
        """V, from w·φ."""
        return sum

    def step(
        self,
        θ: CriticWeights,
        was: CriticActivity,
        rates: Any,
        cs: Tensor,
        us: Tensor,
        *,
        learn: bool,
    ) -> tuple[CriticWeights, CriticActivity]:
        stimuli = join(cs, abs(us) if self.size.get("signed") else us)
        φ, z = self.features(was, rates, cs, stimuli > was.stimuli)

        # e = γλ·e′ + φ′
        e = flush(rates.gamma * rates.lambda_td * was.critic.e + was.critic.φ)
        critic = evaluate(self.value(θ.critic @ φ), was.critic, φ, e, rates.gamma, us)
        if learn:
            θ = CriticWeights(flush(reinforce(θ.critic, rates.alpha_td, critic)))
        return θ, CriticActivity(critic, stimuli, z)

"""An LSTM that dopamine teaches. This model is our own.

It has the cells of `lstm.py`. There, the LSTM learns only whether reward comes on the next step.
Here it also learns, online, to be of use to the critic: each weight keeps a trace of how it moved
the value V, and dopamine δ turns that trace into a change. A prime (′) marks the previous step.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from lstmtd_model.kernel import kind
from lstmtd_model.kernel.functions import flush, join
from lstmtd_model.kernel.functions import squash as sq
from lstmtd_model.kernel.kind import Kind, Signal, Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds import lstm
from lstmtd_model.kinds.critic import Critic, Features, Rate, evaluate
from lstmtd_model.kinds.lstm import CellInputs, Cells, Cortex, GateInputs, Gradient, Peepholes
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction

Flat = Annotated[Tensor, "lstm_weight"]  # a number for each of the LSTM's weights, in their order


class Weights(NamedTuple):
    cell: CellInputs
    input_gate: GateInputs
    forget_gate: GateInputs
    output_gate: GateInputs
    input_peephole: Peepholes
    forget_peephole: Peepholes
    output_peephole: Peepholes
    readout: Cells  # v
    readout_bias: Tensor  # b
    critic: Features  # w
    mean_square: Flat  # m, of each weight's recent pushes
    trials: Tensor  # so far, as told by their cues


class Activity(NamedTuple):
    critic: Critic
    cortex: Cortex
    gradient: Gradient
    of_logit: Flat  # ∂z/∂θ
    E: Flat  # the trace of ∂V/∂θ


class ValueLSTM(Kind):
    """An LSTM that is taught online by dopamine as well as by prediction, with a TD(λ) critic."""

    name, title = "value_lstm", "Value LSTM"
    references = (
        lstm.LSTM.references[0],
        "Hennig JA, Romero Pinto SA, Yamaguchi T, Linderman SW, Uchida N, Gershman SJ (2023) "
        "Emergence of belief-like representations through reinforcement learning. PLoS "
        "Computational Biology 19:e1011067.",
    )
    training_trials = 20_000
    # Its y is not called `prediction`: no test picks out networks, and each keeps its last weights.
    signals: ClassVar = {
        "dopamine": Signal("critic.δ"),
        "value": Signal("critic.V"),
        "outcome_chance": Signal("cortex.y", "Chance of an outcome, y", drawn=False),
    } | {name: s._replace(drawn=False) for name, s in lstm.LSTM.signals.items() if s.axis}

    class Parameters(kind.Parameters):
        memory_blocks: Annotated[int, Field(ge=1, le=16)] = 6
        """M, the number of memory blocks, which have one cell each."""
        alpha_lstm: Rate = 0.0008
        """The LSTM's learning rate."""
        stimulus_gain: Rate = 25.0
        """How many times faster the weights of cues and rewards learn, whose inputs are rare."""
        prediction_weight: Rate = 0.5
        """How much the error of prediction teaches the LSTM, against dopamine."""
        averaging: Fraction = 1e-4
        """ρ, the rate at which each weight's mean square follows its pushes."""
        alpha_td: Rate = 0.2
        """The critic's learning rate."""
        constant_feature: Rate = 0.25
        """The size of the critic's feature that never changes."""
        lambda_td: Fraction = 0.95
        """The decay of all the eligibility traces, per step."""
        gamma: Fraction = 0.98
        """The discount per step."""
        halving_trials: Annotated[float, Field(ge=1, le=1e12)] = 4000.0
        """After how many trials k, which scales the critic's rate, has fallen to half."""
        settling: Annotated[int, Field(ge=0, le=4)] = 2
        """The power of k that scales the LSTM's rate."""
        shortest_memory: Annotated[int, Field(ge=2, le=100_000)] = 10
        """The first time constant of the fastest memory block, in steps."""
        longest_memory: Annotated[int, Field(ge=2, le=100_000)] = 200
        """And that of the slowest."""
        closed_gates: bool = True
        """Whether slower blocks start with input gates further closed, so as not to fill up."""

    def step(
        self, θ: Weights, was: Activity, rates: Any, cs: Tensor, us: Tensor, *, learn: bool
    ) -> tuple[Weights, Activity]:
        # 1. The LSTM runs forward, on x = [1, cs, us, h′]. Its output is y = σ(z).
        x = join(1, cs, us, was.cortex.h)
        now = lstm.forward(lstm.Weights(*θ[:10]), was.cortex, x)

        # 2. The critic reads this step.     φ = [c, cs, y, h]     V = w·φ     e = γλ·e′ + φ′
        φ, γλ = join(rates.constant_feature, cs, now.y, now.h), rates.gamma * rates.lambda_td
        e = γλ * was.critic.e + was.critic.φ
        critic = evaluate(θ.critic @ φ, was.critic, φ, flush(e), rates.gamma, us)
        if not learn:
            return θ, was._replace(critic=critic, cortex=now)

        # w += k·α_td·δ·e / (1 + Σ|e|), where k falls as trials go by
        k = rates.halving_trials / (rates.halving_trials + θ.trials)
        w = θ.critic + k * rates.alpha_td * critic.δ / (1 + abs(critic.e).sum()) * critic.e

        # 3. q = κ·(o − y′)·∂z′/∂θ + δ·E′, where o is 1 if there is an outcome
        #    m += ρ·(q² + ε − m)     θ += kⁿ·α·q / √m, times a gain for cs and us
        q = rates.prediction_weight * ((us != 0) - was.cortex.y) * was.of_logit + critic.δ * was.E
        m = θ.mean_square + rates.averaging * (q * q + 1e-8 - θ.mean_square)
        α = k ** self.size["settling"] * rates.alpha_lstm
        by_input: Any = join(α, *[α * rates.stimulus_gain] * (len(cs) + 1), *[α] * len(now.h))
        α = join(np.tile(by_input, 4 * len(now.h)), *[α] * (4 * len(now.h) + 1))
        cortical = _unflatten(join(*θ[:9]) + α * q / m**0.5, θ[:9])

        # 4. The truncated gradients of z and of V.     E = γλ·E′ + ∂V/∂θ
        gradient = lstm.differentiate(
            lstm.Weights(*θ[:10]), was.cortex, was.gradient, now, x, now.s
        )
        w_y, w_h = w[-1 - len(now.h)], w[-len(now.h) :].reshape(now.h.shape)
        of_logit = join(*_through_cells(θ.readout, gradient, now), now.h, 1)
        to_value = w_h + w_y * now.y * (1 - now.y) * θ.readout
        of_value = join(*_through_cells(to_value, gradient, now), now.h.filled(0), 0)

        had_cue = was.critic.φ[1 : 1 + len(cs)].max()
        trials = θ.trials + (cs.max() > had_cue)
        return (
            Weights._make([*cortical, w, m, trials]),
            Activity(critic, now, gradient, of_logit, γλ * was.E + of_value),
        )

    def initial(self, uniform: Weights) -> Weights:
        θ = Weights(*((u - 0.5) * 0.6 for u in uniform))
        # Memory blocks start out forgetting at different speeds, and y starts near 0.
        blocks, _, inputs = θ.forget_gate.shape
        biases = np.zeros((blocks, 1, inputs))
        ends = self.size["shortest_memory"], self.size["longest_memory"]
        for j, τ in enumerate(np.geomspace(*ends, blocks)):
            biases[j, 0, 0] = round(math.log(τ - 1), 6)
        return θ._replace(
            forget_gate=θ.forget_gate + biases,
            input_gate=θ.input_gate - biases * self.size["closed_gates"],
            readout_bias=θ.readout_bias - 4,
            critic=θ.critic.filled(0),
            mean_square=θ.mean_square.filled(1e-4),
            trials=θ.trials.filled(0),
        )

    lesion = lstm.LSTM.lesion

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        blocks, inputs = parameters.memory_blocks, 2 + task.cues + parameters.memory_blocks
        return super().sizes(parameters, task) | {
            "cells_per_block": 1,
            "input": inputs,
            "feature": inputs,
            "lstm_weight": 4 * blocks * (inputs + 1) + 1,
        }

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        return dict(zip(["memory_blocks"], shapes.get("cell", ()), strict=False))

    Weights, Activity = Weights, Activity


def _through_cells(v: Tensor, D: Gradient, now: Cortex) -> list[Tensor]:
    """∂(Σ v_c·h_c)/∂θ, for the weights of the cells and their gates."""
    # a_c = v_c·o·(1 − sq(s_c)²)/2      u = v_c·h_c·(1 − o)
    a, u = v * (0.5 * now.o * (1 - sq(now.s) ** 2)), v * (now.h * (1 - now.o))
    return [
        *(a * part for part in (D.D_cell, D.D_input_gate, D.D_forget_gate)),
        u * D.x_trace,
        *(a * part for part in (D.D_input_peephole, D.D_forget_peephole)),
        u * now.s,
    ]


def _unflatten(flat: Tensor, like: tuple[Tensor, ...]) -> list[Tensor]:
    ends = np.cumsum([part.size for part in like])
    return [flat[end - p.size : end].reshape(p.shape) for p, end in zip(like, ends, strict=True)]

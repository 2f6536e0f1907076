"""The model of Rivest, Kalaska & Bengio (2014).

An LSTM, the cortex, learns to predict whether the reward (US) comes on the next step. A TD(λ)
critic, the basal ganglia, reads the cue (CS) and the LSTM. Its error δ is dopamine, and |δ| raises
the LSTM's learning rate. `LSTM.step` is one time step, and its numbered parts follow the class.

σ is the logistic function, sq(z) = 2σ(z) − 1, and clip bounds to [−1, 1]. A prime (′) marks the
previous step's value, which the code calls `was`. Memory block j has cells c.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from lstmtd_model.arrays import Array
from lstmtd_model.kernel import kind
from lstmtd_model.kernel.functions import join, negligible, where
from lstmtd_model.kernel.functions import sigmoid as σ
from lstmtd_model.kernel.functions import squash as sq
from lstmtd_model.kernel.kind import Kind, Signal, Size
from lstmtd_model.kernel.tensor import Tensor
from lstmtd_model.kinds.critic import Critic, Features, Rate, evaluate, reinforce
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction

# The axes are [memory block, cell, input], with None where a quantity is the same along one.
M, C = "memory_blocks", "cells_per_block"
Gates = Annotated[Tensor, M, None, None]
Cells = Annotated[Tensor, M, C, None]
GateInputs = Annotated[Tensor, M, None, "input"]
CellInputs = Annotated[Tensor, M, C, "input"]
Peepholes = Annotated[Tensor, M, None, C]


class Weights(NamedTuple):
    cell: CellInputs  # W_c
    input_gate: GateInputs  # W_i
    forget_gate: GateInputs  # W_f
    output_gate: GateInputs  # W_o
    input_peephole: Peepholes  # P_i
    forget_peephole: Peepholes  # P_f
    output_peephole: Peepholes  # P_o
    readout: Cells  # v
    readout_bias: Tensor  # b
    critic: Features  # w


class Cortex(NamedTuple):
    i: Gates  # input gates
    f: Gates  # forget gates
    o: Gates  # output gates
    g: Cells  # cell inputs
    s: Cells  # cell states
    h: Cells  # cell outputs
    y: Tensor  # the prediction of the next step's US


class Gradient(NamedTuple):
    """The factors of ∂y/∂θ, saved until the next step shows the prediction's error."""

    x_trace: Annotated[Tensor, "input"]
    s_trace: Cells
    a: Cells
    u: Gates
    D_cell: CellInputs
    D_input_gate: CellInputs
    D_forget_gate: CellInputs
    D_input_peephole: Annotated[Tensor, M, C, C]
    D_forget_peephole: Annotated[Tensor, M, C, C]


class Activity(NamedTuple):
    critic: Critic
    cortex: Cortex
    gradient: Gradient


State = tuple[Weights, Activity]


class LSTM(Kind):
    """The LSTM and TD(λ) model of Rivest et al. (2010, 2014)."""

    name, title = "lstm", "LSTM"
    references = (
        "Rivest F, Kalaska JF, Bengio Y (2014) Conditioning and time representation in long "
        "short-term memory networks. Biological Cybernetics 108:23-48. "
        "doi:10.1007/s00422-013-0575-1",
        "Rivest F, Kalaska JF, Bengio Y (2010) Alternative time representation in dopamine models. "
        "Journal of Computational Neuroscience 28:107-130.",
    )

    class Parameters(kind.Parameters):
        memory_blocks: Annotated[int, Field(ge=1, le=16)] = 2
        """M, the number of memory blocks."""
        cells_per_block: Annotated[int, Field(ge=1, le=4)] = 1
        """C, the number of cells in each memory block."""
        alpha_lstm: Rate = 0.01
        """The LSTM's base learning rate."""
        beta: Rate = 1.0
        """How much |dopamine| adds to that rate."""
        lambda_lstm: Rate = 0.0
        """The decay of the LSTM's eligibility traces, per step."""
        alpha_td: Rate = 0.1
        """The critic's learning rate."""
        lambda_td: Fraction = 0.9
        """The decay of the critic's eligibility traces, per step."""
        gamma: Fraction = 0.98
        """The discount per step."""

    def step(
        self, θ: Weights, was: Activity, rates: Any, cs: Tensor, us: Tensor, *, learn: bool
    ) -> State:
        # 1. The critic.     V = w·φ     e = clip(λ_td·e′ + φ′)
        φ = self.features(was.cortex, rates, cs)
        e = clip(rates.lambda_td * was.critic.e + was.critic.φ)
        critic = evaluate(θ.critic @ φ, was.critic, φ, e, rates.gamma, us)
        if learn:
            θ = update(θ, was, rates, critic, us)

        # x = [1, cs, us, h′]
        x = join(1, cs, us, was.cortex.h)
        cortex = forward(θ, was.cortex, x)
        if not learn:
            return θ, Activity(critic, cortex, was.gradient)

        if self.size["eligibility"]:
            x_trace, s_trace = eligibility(was.gradient, rates.lambda_lstm, x, cortex.s)
        else:
            x_trace, s_trace = x, clip(cortex.s)
        return θ, Activity(
            critic, cortex, differentiate(θ, was.cortex, was.gradient, cortex, x_trace, s_trace)
        )

    def features(self, was: Cortex, rates: Any, cs: Tensor) -> Tensor:
        """What the critic reads: φ = [cs, y′, s′ clamped to 0…1]."""
        return join(cs, was.y, was.s.clip(0, 1))

    def initial(self, uniform: Weights) -> Weights:
        weights = Weights(*((u - 0.5) * 0.2 for u in uniform))
        return weights._replace(critic=uniform.critic.filled(0.1))

    def refusal(self, size: float, *, learn: bool) -> str | None:
        if 0 < size <= 1:
            return None
        scaling = ", or scale the sizes so that the largest is 1" if size > 0 else ""
        return f"its prediction lies between 0 and 1. Use the kind 'value_lstm'{scaling}"

    def lesion(self, weights: dict[str, Array], cells: list[int]) -> None:
        # A cell without input weights keeps its state and output at 0.
        weights["cell"][np.unravel_index(cells, weights["cell"].shape[:2])] = 0

    Weights, Activity = Weights, Activity
    signals: ClassVar = {
        "dopamine": Signal("critic.δ"),
        "value": Signal("critic.V", drawn=False),
        "prediction": Signal("cortex.y"),
        "cell_state": Signal("cortex.s", axis="cell"),
        "cell_output": Signal("cortex.h", axis="cell", drawn=False),
        "input_gate": Signal("cortex.i", axis="block", drawn=False),
        "forget_gate": Signal("cortex.f", axis="block", drawn=False),
        "output_gate": Signal("cortex.o", axis="block", drawn=False),
    }

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        cells = parameters.memory_blocks * parameters.cells_per_block
        return super().sizes(parameters, task) | {
            "input": 2 + task.cues + cells,
            "feature": 1 + task.cues + cells,
            "eligibility": parameters.lambda_lstm > 0,
        }

    @classmethod
    def defaults(cls, task: ResolvedTask) -> Mapping[str, object]:
        of_2010 = {"cells_per_block": 2, "alpha_lstm": 0.5, "beta": 0.5, "lambda_lstm": 0.8}
        return of_2010 if task.preset == "2010" else {}

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        return dict(zip((M, C), shapes.get("cell", ()), strict=False))

    @classmethod
    def advice(cls, task: ResolvedTask) -> str | None:
        # Rules of thumb for the longest interval, in steps, that is easy to learn.
        steps, easy = task.design.longest_interval, 25 if task.design.bridged else 15
        uncertain = not task.design.predictable
        if not task.design.learnable or (steps <= easy and not uncertain):
            return None
        seconds, sentences = task.clock.seconds(steps), []
        if uncertain:
            sentences.append(
                "Reward is uncertain here. Few LSTMs learn such tasks, and their response to the "
                "reward stays near its full size."
            )
        if steps > easy:
            sentences.append(
                f"An interval of {seconds:g} s is {steps} steps, more than the LSTM tends to "
                f"learn. It does best near 10 steps: try step_s = {seconds / 10:.10g}, with any "
                "times that you type in whole steps of that."
            )
        return " ".join([*sentences, 'The kind "value_lstm" suits this design better.'])


def update(θ: Weights, was: Activity, rates: Any, critic: Critic, us: Tensor) -> Weights:
    """2. The critic learns from δ, and the LSTM from its last prediction."""
    # θ += (α_lstm + β|δ|)·(us − y′)·∂y′/∂θ, where every ∂y′/∂θ has the factor y′(1 − y′)
    y, G = was.cortex.y, was.gradient
    push = (rates.alpha_lstm + rates.beta * abs(critic.δ)) * ((us - y) * (y * (1 - y)))
    a, u = push * G.a, push * G.u
    return Weights(
        cell=θ.cell + a * G.D_cell,
        input_gate=θ.input_gate + sum_cells(a * G.D_input_gate),
        forget_gate=θ.forget_gate + sum_cells(a * G.D_forget_gate),
        output_gate=θ.output_gate + u * G.x_trace,
        input_peephole=θ.input_peephole + sum_cells(a * G.D_input_peephole),
        forget_peephole=θ.forget_peephole + sum_cells(a * G.D_forget_peephole),
        output_peephole=θ.output_peephole + u * as_peepholes(G.s_trace),
        readout=θ.readout + push * was.cortex.h,
        readout_bias=θ.readout_bias + push,
        critic=reinforce(θ.critic, rates.alpha_td, critic),
    )


def forward(θ: Weights, was: Cortex, x: Tensor) -> Cortex:
    """3. The LSTM runs forward, with the updated weights."""
    # i_j = σ(W_i·x + Σ_c P_i,c·s′_c)     f_j = σ(W_f·x + Σ_c P_f,c·s′_c)
    i = σ(dot(θ.input_gate, x) + dot(θ.input_peephole, as_peepholes(was.s)))
    f = σ(dot(θ.forget_gate, x) + dot(θ.forget_peephole, as_peepholes(was.s)))

    # g_c = sq(W_c·x)                     s_c = i_j·g_c + f_j·s′_c
    g = sq(dot(θ.cell, x))
    s = i * g + f * was.s

    # o_j = σ(W_o·x + Σ_c P_o,c·s_c)      h_c = o_j·sq(s_c)
    o = σ(dot(θ.output_gate, x) + dot(θ.output_peephole, as_peepholes(s)))
    h = o * sq(s)

    # y = σ(b + Σ v_c·h_c)
    y = σ(θ.readout_bias + θ.readout.ravel() @ h.ravel())
    return Cortex(i, f, o, g, s, h, y)


def eligibility(was: Gradient, λ: Tensor, x: Tensor, s: Tensor) -> tuple[Tensor, Tensor]:
    """4a. Traces of the inputs and cell states, which restart when the sign changes."""
    # A trace stops decaying short of underflow, since its sign still counts below.
    decayed = where(abs(was.x_trace) < negligible(x), was.x_trace, λ * was.x_trace)

    # x̃_k = clip(x_k) if x_k·x̃′_k < 0, else clip(λ·x̃′_k + x_k)
    x_trace = clip(where(x * was.x_trace < 0, x, decayed + x))

    # s̃_c = clip(s_c) if s_c·x̃_c < 0, else clip(λ·s̃′_c + s_c)
    # Cell c is compared with *input* c, as in the authors' 2010 simulator.
    x_trace_c = x_trace[: s.shape[1], None]
    s_trace = clip(where(s * x_trace_c < 0, s, λ * was.s_trace + s))
    return x_trace, s_trace


def differentiate(
    θ: Weights, was: Cortex, D: Gradient, now: Cortex, x_trace: Tensor, s_trace: Tensor
) -> Gradient:
    """4b. The truncated gradient (Gers, Schraudolph & Schmidhuber 2002)."""
    i, f, o, g, s, h, _ = now
    peepholes = as_peepholes(D.s_trace)

    # How s_c moves with the net input of its cell, its input gate and its forget gate.
    by_cell = 0.5 * i * (1 - g * g)
    by_input_gate = g * i * (1 - i)
    by_forget_gate = was.s * f * (1 - f)

    return Gradient(
        x_trace,
        s_trace,
        # a_c = v_c·o_j·(1 − sq(s_c)²)/2      u_j = Σ_c v_c·sq(s_c)·o_j(1 − o_j)
        a=0.5 * θ.readout * o * (1 - sq(s) ** 2),
        u=sum_cells(θ.readout * h) * (1 - o),
        # D_c(W) = f_j·D′ + (∂s_c/∂net)·x̃, and for peepholes the same with s̃′ for x̃
        D_cell=f * D.D_cell + by_cell * x_trace,
        D_input_gate=f * D.D_input_gate + by_input_gate * x_trace,
        D_forget_gate=f * D.D_forget_gate + by_forget_gate * x_trace,
        D_input_peephole=f * D.D_input_peephole + by_input_gate * peepholes,
        D_forget_peephole=f * D.D_forget_peephole + by_forget_gate * peepholes,
    )


def clip(z: Tensor) -> Tensor:
    return z.clip(-1, 1)


def dot(w: Tensor, x: Tensor) -> Tensor:
    return (w * x).sum(2, keepdims=True)


def sum_cells(z: Tensor) -> Tensor:
    """Σ over the cells of each memory block."""
    return z.sum(1, keepdims=True)


def as_peepholes(s: Tensor) -> Tensor:
    """Each memory block's cells, seen as inputs to that block's gates."""
    return s.swapaxes(1, 2)

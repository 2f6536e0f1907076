"""One time step of the model of Rivest, Kalaska & Bengio (2014).

An LSTM, the cortex, learns to predict whether the reward (US) comes on the next step. A TD(λ)
critic, the basal ganglia, reads the cue (CS) and the LSTM. Its error δ is dopamine, and |δ| raises
the LSTM's learning rate.

σ is the logistic function, sq(z) = 2σ(z) − 1, and clip bounds to [−1, 1]. A prime (′) marks the
previous step's value, which the code calls `was`. Memory block j has cells c.
"""

from typing import NamedTuple

import numpy as np

from lstmtd_model.arithmetic import (
    Array,
    as_peepholes,
    clip,
    dot,
    inputs,
    negligible,
    sq,
    sum_cells,
    σ,
)
from lstmtd_model.kernel.symbols import if_less


class Rates(NamedTuple):
    alpha_lstm: Array
    beta: Array
    lambda_lstm: Array
    alpha_td: Array
    lambda_td: Array
    gamma: Array


class Weights(NamedTuple):
    cell: Array  # W_c
    input_gate: Array  # W_i
    forget_gate: Array  # W_f
    output_gate: Array  # W_o
    input_peephole: Array  # P_i
    forget_peephole: Array  # P_f
    output_peephole: Array  # P_o
    readout: Array  # v
    readout_bias: Array  # b
    critic: Array  # w


class Critic(NamedTuple):
    started: Array
    φ: Array  # features
    e: Array  # their eligibility traces
    V: Array  # value
    δ: Array  # dopamine


class Cortex(NamedTuple):
    i: Array  # input gates
    f: Array  # forget gates
    o: Array  # output gates
    g: Array  # cell inputs
    s: Array  # cell states
    h: Array  # cell outputs
    y: Array  # the prediction of the next step's US


class Gradient(NamedTuple):
    """The factors of ∂y/∂θ, saved until the next step shows the prediction's error."""

    x_trace: Array
    s_trace: Array
    a: Array
    u: Array
    D_cell: Array
    D_input_gate: Array
    D_forget_gate: Array
    D_input_peephole: Array
    D_forget_peephole: Array


class Activity(NamedTuple):
    """All that is not a weight. It is 0 at the start of every block of trials."""

    critic: Critic
    cortex: Cortex
    gradient: Gradient


def step(
    θ: Weights, was: Activity, rates: Rates, cs: Array, us: Array, *, learn: bool, traces: bool
) -> tuple[Weights, Activity]:
    """Advance by one step. A frozen network does not `learn`; `traces` is whether λ_lstm > 0."""
    # φ = [cs, y′, s′ clamped to [0, 1]]     e = clip(λ_td·e′ + φ′)
    φ = inputs(cs, was.cortex.y, clip(was.cortex.s, 0.0, 1.0))
    e = clip(rates.lambda_td * was.critic.e + was.critic.φ)
    critic = evaluate(θ.critic, was.critic, φ, e, rates.gamma, us)
    if learn:
        θ = update(θ, was, rates, critic, us)

    # x = [1, cs, us, h′]
    x = inputs(np.ones_like(us), cs, us, was.cortex.h)
    cortex = forward(θ, was.cortex, x)
    if not learn:
        return θ, Activity(critic, cortex, was.gradient)

    if traces:
        x_trace, s_trace = eligibility(was.gradient, rates.lambda_lstm, x, cortex.s)
    else:
        x_trace, s_trace = x, clip(cortex.s)
    return θ, Activity(critic, cortex, differentiate(θ, was, cortex, x_trace, s_trace))


def evaluate(w: Array, was: Critic, φ: Array, e: Array, γ: Array, us: Array) -> Critic:
    """1. The critic, given its features and their traces."""
    # V = w·φ     δ = us + γV − V′, but 0 on a block's first step
    V = dot(w, φ)
    δ = if_less(0.0, was.started, us - was.V + γ * V, 0.0)
    return Critic(np.ones_like(us), φ, e, V, δ)


def reinforce(w: Array, α: Array, critic: Critic) -> Array:
    # w += α_td·δ·e
    result: Array = w + α * critic.δ * critic.e
    return result


def update(θ: Weights, was: Activity, rates: Rates, critic: Critic, us: Array) -> Weights:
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


def forward(θ: Weights, was: Cortex, x: Array) -> Cortex:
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
    y = σ(θ.readout_bias + dot(inputs(θ.readout), inputs(h)))
    return Cortex(i, f, o, g, s, h, y)


def eligibility(was: Gradient, λ: Array, x: Array, s: Array) -> tuple[Array, Array]:
    """4a. Traces of the inputs and cell states, which restart when the sign changes."""
    # A trace stops decaying short of underflow, since its sign still counts below.
    decayed = if_less(abs(was.x_trace), negligible(x), was.x_trace, λ * was.x_trace)

    # x̃_k = clip(x_k) if x_k·x̃′_k < 0, else clip(λ·x̃′_k + x_k)
    x_trace = clip(if_less(x * was.x_trace, 0.0, x, decayed + x))

    # s̃_c = clip(s_c) if s_c·x̃_c < 0, else clip(λ·s̃′_c + s_c)
    # Cell c is compared with *input* c, as in the authors' 2010 simulator.
    x_trace_c = as_peepholes(x_trace)[:, : s.shape[1]]
    s_trace = clip(if_less(s * x_trace_c, 0.0, s, λ * was.s_trace + s))
    return x_trace, s_trace


def differentiate(
    θ: Weights, was: Activity, now: Cortex, x_trace: Array, s_trace: Array
) -> Gradient:
    """4b. The truncated gradient (Gers, Schraudolph & Schmidhuber 2002)."""
    i, f, o, g, s, h, _ = now
    D, peepholes = was.gradient, as_peepholes(was.gradient.s_trace)

    # How s_c moves with the net input of its cell, its input gate and its forget gate.
    by_cell = 0.5 * i * (1 - g * g)
    by_input_gate = g * i * (1 - i)
    by_forget_gate = was.cortex.s * f * (1 - f)

    return Gradient(
        x_trace,
        s_trace,
        # a_c = v_c·o_j·(1 − sq(s_c)²)/2      u_j = Σ_c v_c·sq(s_c)·o_j(1 − o_j)
        a=0.5 * θ.readout * o * (1 - sq(s) * sq(s)),
        u=sum_cells(θ.readout * h) * (1 - o),
        # D_c(W) = f_j·D′ + (∂s_c/∂net)·x̃, and for peepholes the same with s̃′ for x̃
        D_cell=f * D.D_cell + by_cell * x_trace,
        D_input_gate=f * D.D_input_gate + by_input_gate * x_trace,
        D_forget_gate=f * D.D_forget_gate + by_forget_gate * x_trace,
        D_input_peephole=f * D.D_input_peephole + by_input_gate * peepholes,
        D_forget_peephole=f * D.D_forget_peephole + by_forget_gate * peepholes,
    )

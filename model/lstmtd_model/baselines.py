"""The classic TD models: the same critic on a fixed representation of time, with no LSTM.

After Ludvig, Sutton & Kehoe (2008, 2012). Weights start at 0, and the trace is not clipped.
"""

import math
from typing import NamedTuple

import numpy as np

from lstmtd_model.arithmetic import Array, exp_minus, flush, inputs
from lstmtd_model.equations import Critic, evaluate, reinforce
from lstmtd_model.kernel.symbols import if_less


class Rates(NamedTuple):
    alpha_td: Array
    lambda_td: Array
    gamma: Array
    microstimulus_decay: Array
    microstimulus_width: Array


class Activity(NamedTuple):
    critic: Critic
    stimuli: Array  # each cue, then the US
    z: Array  # their decaying traces


def step(
    w: Array, was: Activity, rates: Rates, cs: Array, us: Array, *, learn: bool, kind: str
) -> tuple[Array, Activity]:
    stimuli = inputs(cs, us)
    onsets = if_less(was.stimuli, stimuli, np.ones_like(stimuli), 0.0)
    z = was.z
    if kind == "presence":
        φ = cs
    elif kind == "csc":
        φ = serial_compound(was.critic.φ, onsets[:, :, :-1])
    else:
        # z = d^(steps since onset)
        z = if_less(0.0, onsets, onsets, flush(rates.microstimulus_decay * was.z))
        φ = microstimuli(z, w.shape[2] // z.shape[2], rates.microstimulus_width)

    # e = γλ·e′ + φ′
    e = flush(rates.gamma * rates.lambda_td * was.critic.e + was.critic.φ)
    critic = evaluate(w, was.critic, φ, e, rates.gamma, us)
    if learn:
        w = flush(reinforce(w, rates.alpha_td, critic))
    return w, Activity(critic, stimuli, z)


def serial_compound(φ_was: Array, onsets: Array) -> Array:
    """Per cue, feature i is 1 exactly i steps after its latest onset."""
    onsets = onsets[0, 0, :, None]
    lines = φ_was.reshape(len(onsets), -1, φ_was.shape[-1])
    return inputs(np.concatenate([onsets, lines[:, :-1] * (1 - onsets)], axis=1))


def microstimuli(z: Array, m: int, σ: Array) -> Array:
    """Per stimulus, m features z·exp(−(z − i/m)² / 2σ²)/√(2π), for i = 1…m."""
    distances = np.stack([(z - i / m) / σ for i in range(1, m + 1)], axis=3)
    heights = z[:, :, :, None] * (1 / math.sqrt(2 * math.pi))
    return inputs(heights * exp_minus(0.5 * distances * distances))

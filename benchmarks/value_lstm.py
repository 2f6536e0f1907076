"""`value_lstm` as a modeller would write it for speed, in the manner of `alternatives`.

`python -m benchmarks.value_lstm NETWORKS` prints steps a second.
"""

import json
import sys

import numpy as np

from benchmarks import alternatives
from benchmarks.measuring import conditions_of, one_core
from lstmtd_model import simulate

(MADE,) = conditions_of({"task": {"paradigm": "delay"}, "model": {"kind": "value_lstm"}})
P = MADE.spec.model
M = P.memory_blocks
GAINS = np.float32([1, P.stimulus_gain, P.stimulus_gain, *[1] * M])[:, None]


def first_weights():
    uniforms = np.random.default_rng(0).random((1, MADE.shape.weight_count))
    return MADE.shape.name_weights(MADE.sized.kind.first_weights(uniforms).astype("f4")[0].copy())


def start(networks):
    named = first_weights()
    W = np.stack(
        [
            named[name].reshape(M, -1)
            for name in ("cell", *(f"{g}_gate" for g in alternatives.GATES))
        ]
    )
    peepholes = np.stack([named[f"{g}_peephole"].ravel() for g in alternatives.GATES])
    parts = W, peepholes, named["readout"].ravel(), named["readout_bias"]
    θ = [np.repeat(part[..., None], networks, axis=-1) for part in parts]

    def zeros(*shape):
        return np.zeros((*shape, networks), "f4")

    none = [np.zeros_like(part) for part in θ]
    critic = zeros(M + 3), zeros(M + 3), zeros(M + 3), zeros(), zeros(), zeros()
    cortex = zeros(M), zeros(M), zeros(), zeros(3, M, M + 3), zeros(2, M)
    return θ, [part + 1e-4 for part in none], none, none, critic, cortex


def step(xp, carry, stimulus):
    """W holds the cell's weights and the three gates'. The lists are in the order of θ."""
    θ, squares, of_logit, E, (w, φ, e, V, trials, started), (s_was, h, y_was, D, Dp) = carry
    (W, peepholes, v, b), (cs, us), γλ = θ, stimulus, P.gamma * P.lambda_td

    def σ(z):
        return 1 / (1 + xp.exp(-z))

    one = xp.ones_like(cs)
    x = xp.concatenate([xp.stack([one, cs, us]), h])
    net = (W * x).sum(2)
    g, (i, f) = xp.tanh(net[0] / 2), σ(net[1:3] + peepholes[:2] * s_was)
    s = i * g + f * s_was
    o, squashed = σ(net[3] + peepholes[2] * s), xp.tanh(s / 2)
    h = o * squashed
    y = σ(b + (v * h).sum(0))

    e, had_cue = γλ * e + φ, φ[1]
    φ = xp.concatenate([xp.stack([P.constant_feature * one, cs, y]), h])
    value = (w * φ).sum(0)
    δ, k = started * (us + P.gamma * value - V), P.halving_trials / (P.halving_trials + trials)
    w = w + k * P.alpha_td * δ / (1 + abs(e).sum(0)) * e

    miss, α = P.prediction_weight * (us - y_was), k**P.settling * P.alpha_lstm
    pushes = [miss * z + δ * trace for z, trace in zip(of_logit, E, strict=True)]
    squares = [m + P.averaging * (q * q + 1e-8 - m) for m, q in zip(squares, pushes, strict=True)]
    θ = [
        part + rate * q / xp.sqrt(m)
        for part, rate, q, m in zip(θ, (α * GAINS, α, α, α), pushes, squares, strict=True)
    ]

    slopes = xp.stack([i * (1 - g * g) / 2, g * i * (1 - i), s_was * f * (1 - f)])
    D, Dp = f[:, None] * D + slopes[:, :, None] * x, f * Dp + slopes[1:] * s_was

    def through_cells(v):
        a, u = v * o * (1 - squashed * squashed) / 2, v * h * (1 - o)
        by_inputs = xp.concatenate([a[:, None] * D, (u[:, None] * x)[None]])
        return by_inputs, xp.concatenate([a * Dp, (u * s)[None]])

    of_value = *through_cells(w[3:] + w[2] * y * (1 - y) * v), 0, 0
    E = [γλ * trace + new for trace, new in zip(E, of_value, strict=True)]
    critic = w, φ, e, value, trials + xp.maximum(cs - had_cue, 0), one
    return θ, squares, [*through_cells(v), h, one], E, critic, (s, h, y, D, Dp)


def check():
    """This does the same work as the kernel."""
    cs, us = inputs = alternatives.stimuli(600, 1)
    expected = simulate(first_weights(), P.model_dump(), cs, us[:, 0]).weights["cell"][:, 0]
    found = alternatives.loop(step, start(1), inputs)[0][0][0, ..., 0]
    np.testing.assert_allclose(found, expected, atol=1e-3)


if __name__ == "__main__":
    with one_core():
        print(json.dumps(alternatives.speeds(step, start(networks := int(sys.argv[1])), networks)))

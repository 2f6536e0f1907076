"""The paper's model as a modeller would write it for speed, in NumPy and in JAX.

One cell a block, λ_lstm = 0, float32, networks along the last axis. Stimuli are made beforehand
and are not timed. `python -m benchmarks.alternatives M NETWORKS` prints steps a second.
"""

import json
import sys
from functools import partial

import numpy as np

from benchmarks.measuring import best_of, one_core
from lstmtd_model import simulate

GATES = ("input", "forget", "output")


def start(m, networks):
    random = np.random.default_rng(0)

    def drawn(*shape):
        return random.uniform(-0.1, 0.1, (*shape, networks)).astype("f4")

    def zeros(*shape):
        return np.zeros((*shape, networks), "f4")

    weights = (
        drawn(3, m, m + 3),
        drawn(m, m + 3),
        drawn(3, m),
        drawn(m),
        drawn(),
        zeros(m + 2) + 0.1,
    )
    gradient = zeros(3, m, m + 3), zeros(2, m), zeros(m + 3), zeros(m), zeros(m)
    return (
        weights,
        gradient,
        (zeros(m), zeros(m), zeros(), zeros(m + 2), zeros(m + 2), zeros(), zeros(2)),
    )


def step(xp, carry, stimulus):
    """W holds the cell, input and forget weights, which share one form of gradient."""
    (W, Wo, P, v, b, w), (D, Dp, x, a, u), (s, h, y, φ, e, V, runs) = carry
    cs, us = stimulus

    def σ(z):
        return 1 / (1 + xp.exp(-z))

    e = xp.minimum(0.9 * e + φ, 1)
    φ = xp.concatenate([xp.stack([cs, y]), xp.minimum(xp.maximum(s, 0), 1)])
    value = (w * φ).sum(0)
    δ, error = us + 0.98 * value - V, us - y
    run = (runs[0] + 1) * (abs(error) < 0.5)
    push, clipped = (0.01 + abs(δ)) * error * y * (1 - y), xp.minimum(xp.maximum(s, -1), 1)
    a, u = push * a, push * u
    W, Wo = W + a[:, None] * D, Wo + u[:, None] * x
    P = P + xp.concatenate([a * Dp, (u * clipped)[None]])
    v, b, w = v + push * h, b + push, w + 0.1 * δ * e

    x = xp.concatenate([xp.stack([xp.ones_like(cs), cs, us]), h])
    net = (W * x).sum(2)
    g, (i, f) = xp.tanh(net[0] / 2), σ(net[1:] + P[:2] * s)
    slopes = xp.stack([i * (1 - g * g) / 2, g * i * (1 - i), s * f * (1 - f)])
    s = i * g + f * s
    o, q = σ((Wo * x).sum(1) + P[2] * s), xp.tanh(s / 2)
    h = o * q
    D, Dp = f[:, None] * D + slopes[:, :, None] * x, f * Dp + slopes[1:] * clipped
    gradient = D, Dp, x, v * o * (1 - q * q) / 2, v * h * (1 - o)
    runs = xp.stack([run, xp.maximum(run, runs[1])])
    return (W, Wo, P, v, b, w), gradient, (s, h, σ(b + (v * h).sum(0)), φ, e, value, runs)


def stimuli(steps, networks):
    time = (np.arange(steps)[:, None] + np.arange(networks) % 37) % 61
    return (time >= 50).astype("f4"), (time == 60).astype("f4")


def loop(step, carry, inputs):
    for stimulus in zip(*inputs, strict=True):
        carry = step(np, carry, stimulus)
    return carry


def check(m):
    """These do the same work as the kernel."""
    carry, (cs, us) = start(m, 1), stimuli(600, 1)
    W, Wo, P, v, b, w = (part[..., 0] for part in carry[0])
    weights = {"cell": W[0][:, None], "readout": v[:, None], "readout_bias": b, "critic": w}
    weights |= {f"{name}_gate": part for name, part in zip(GATES, (*W[1:], Wo), strict=True)}
    weights |= {f"{name}_peephole": part[:, None] for name, part in zip(GATES, P, strict=True)}
    expected = simulate(weights, {}, cs, us[:, 0]).weights["cell"][:, 0]
    np.testing.assert_allclose(loop(step, carry, (cs, us))[0][0][0, ..., 0], expected, atol=1e-5)


def speeds(step, carry, networks):
    import jax

    def scanned(unroll, carry, inputs):
        return jax.lax.scan(
            lambda c, x: (step(jax.numpy, c, x), None), carry, inputs, unroll=unroll
        )[0]

    few, many = stimuli(200, networks), stimuli(1200, networks)
    found = {"numpy": 200 * networks / best_of(4, lambda: loop(step, carry, few))}
    for unroll in 1, 4:
        run = jax.jit(partial(scanned, unroll))
        seconds = best_of(4, lambda run=run: jax.block_until_ready(run(carry, many)))
        found["jax"] = max(found.get("jax", 0), 1200 * networks / seconds)
    return found


if __name__ == "__main__":
    with one_core():
        m, networks = map(int, sys.argv[1:])
        print(json.dumps(speeds(step, start(m, networks), networks)))

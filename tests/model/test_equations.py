import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from lstmtd_model import simulate
from lstmtd_model.kernel.arithmetic import Numbers
from model_rigs import condition, design, trial_type

REFERENCE = sorted((Path(__file__).parent.parent / "reference").glob("*-*.json"))
RATES = {"alpha_lstm": 0.3, "beta": 0.5, "alpha_td": 0.05, "lambda_td": 0.8, "gamma": 0.95}


def test_the_reference_runs_are_there():
    assert len(REFERENCE) == 5


@pytest.mark.parametrize("path", REFERENCE, ids=lambda path: path.stem)
def test_the_kernel_agrees_with_the_authors_simulator(path):
    case = json.loads(path.read_text())
    weights = case["initial_weights"]
    for block in case["blocks"]:
        signals, weights = simulate(
            weights, case["parameters"], block["cs"], block["us"], block["learn"]
        )
        for name, expected in block.get("signals", {}).items():
            np.testing.assert_allclose(signals[name], expected, rtol=0, atol=1e-7, err_msg=name)
    for name, expected in case["final_weights"].items():
        np.testing.assert_allclose(weights[name], expected, rtol=0, atol=1e-7, err_msg=name)


def random_case(m, c, cues, steps=60):
    random = np.random.default_rng([m, c, cues])
    task = design(trial_type("a", "A", 1.0), cues="ABCDEFGH"[:cues])
    made = condition(task=task, model={"memory_blocks": m, "cells_per_block": c})
    shapes = made.shape.weight_shapes
    weights = {name: random.uniform(-1, 1, shape) / m**0.5 for name, shape in shapes.items()}
    return weights, random.random((steps, cues)) < 0.3, (random.random(steps) < 0.1) * 0.7


def obvious(weights, p, cs, us):
    """docs/model.md with nothing clever: explicit gradients, and the library's exp."""
    w = {name: np.array(value) for name, value in weights.items()}
    m, c, n = w["cell"].shape
    logistic, λ = lambda z: 1 / (1 + np.exp(-z)), p["lambda_lstm"]
    s, h, st, xt = np.zeros((m, c)), np.zeros((m, c)), np.zeros((m, c)), np.zeros(n)
    y = value = φ = e = 0
    D, G, dopamine = {}, {}, []
    for t in range(len(us)):
        e, φ = np.clip(p["lambda_td"] * e + φ, -1, 1), np.r_[cs[t], y, s.ravel().clip(0, 1)]
        δ = us[t] + p["gamma"] * (w["critic"] @ φ) - value if t else 0
        value = w["critic"] @ φ
        w["critic"] += p["alpha_td"] * δ * e
        for name in G:
            w[name] += (p["alpha_lstm"] + p["beta"] * abs(δ)) * (us[t] - y) * G[name]
        x, was, st_was = np.r_[1, cs[t], us[t], h.ravel()], s, st

        def gate(name, cells, x=x):
            return logistic(w[f"{name}_gate"] @ x + (w[f"{name}_peephole"] * cells).sum(1))[:, None]

        i, f, g = gate("input", was), gate("forget", was), 2 * logistic(w["cell"] @ x) - 1
        s = i * g + f * was
        o, q = gate("output", s), 2 * logistic(s) - 1
        h = o * q
        y = logistic(w["readout_bias"] + (w["readout"] * h).sum())
        xt = np.where(x * xt < 0, x, λ * xt + x).clip(-1, 1)
        st = np.where(s * xt[:c] < 0, s, λ * st + s).clip(-1, 1)
        k = y * (1 - y)
        a = (k * w["readout"] * o * (1 - q * q) / 2)[..., None]
        u = (k * w["readout"] * q * o * (1 - o)).sum(1, keepdims=True)
        G = {"output_gate": u * xt, "output_peephole": u * st, "readout": k * h, "readout_bias": k}
        slopes = {
            "cell": i * (1 - g * g) / 2,
            "input": g * i * (1 - i),
            "forget": was * f * (1 - f),
        }
        for name in "cell", "input_gate", "forget_gate", "input_peephole", "forget_peephole":
            seen = st_was[:, None] if "peephole" in name else xt
            D[name] = f[..., None] * D.get(name, 0) + slopes[name.split("_")[0]][..., None] * seen
            G[name] = a * D[name] if name == "cell" else (a * D[name]).sum(1)
        dopamine.append(δ)
    return dopamine, w


@pytest.mark.parametrize(
    ("m", "c", "cues", "λ"),
    [(1, 1, 1, 0), (3, 2, 4, 0.7), (2, 4, 1, 0.3), (1, 3, 8, 0), (16, 4, 2, 0.5)],
)
def test_any_shape_agrees_with_an_obvious_implementation(m, c, cues, λ):
    weights, cs, us = random_case(m, c, cues)
    parameters = RATES | {"lambda_lstm": λ}
    dopamine, expected = obvious(weights, parameters, cs, us)
    result = simulate(weights, parameters, cs, us)
    np.testing.assert_allclose(result.signals["dopamine"], dopamine, atol=1e-9)
    for name, values in expected.items():
        np.testing.assert_allclose(result.weights[name], values, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("m", "c", "cues", "λ"), [(1, 1, 1, 0), (5, 1, 1, 0), (3, 2, 2, 0.01)])
def test_numpy_and_vector_code_give_the_same_bits(m, c, cues, λ, precision):
    weights, cs, us = random_case(m, c, cues, steps=1300)
    cs[100:1200], us[100:1200] = 0, 0  # long enough for traces to decay into denormals
    arguments = weights, RATES | {"lambda_lstm": λ}, cs, us, True, precision
    for fast, plain in zip(simulate(*arguments), simulate(*arguments, "numpy"), strict=True):
        assert {k: v.tobytes() for k, v in fast.items()} == {
            k: v.tobytes() for k, v in plain.items()
        }


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 3e-7), (np.float64, 1e-15)])
def test_the_sigmoid_is_good_to_its_precision(dtype, error):
    z = np.r_[np.linspace(-40, 40, 100_001), -1e30, 1e30].astype(dtype)
    σ, sq = (partial(Numbers(dtype).function, name) for name in ("sigmoid", "squash"))
    exact = np.tanh(z.astype(np.longdouble) / 2)
    assert abs(σ(z) - (1 + exact) / 2).max() < error
    assert abs(sq(z) - exact).max() < 2 * error
    assert sq(np.zeros(1, dtype)) == 0


def test_a_frozen_network_keeps_its_weights():
    weights, cs, us = random_case(2, 1, 1)
    np.testing.assert_equal(simulate(weights, {}, cs, us, learn=False).weights, weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cs": "01"}, "same number of steps"),
        ({"cs": [0.5, 0, 0]}, "0 and 1 only"),
        ({"us": [0, np.nan, 0]}, "within ±100"),
        ({"us": [0, 2, 0]}, "cannot take a size of 2"),
        ({"cs": np.zeros((3, 2))}, "'cell' must be given, with the shape"),
        ({"parameters": {"betta": 1}}, "did you mean 'beta'"),
    ],
)
def test_simulate_explains_bad_input(change, message):
    arguments = {"weights": random_case(1, 1, 1)[0], "parameters": {}, "cs": "010", "us": "001"}
    with pytest.raises(ValueError, match=message):
        simulate(**arguments | change)

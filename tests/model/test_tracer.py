"""What a model's equations may say, and what an author is told when they say something else."""

import math
import re
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from lstmtd_model import (
    Kind,
    ModelError,
    Signal,
    Tensor,
    check_model,
    load_models,
    sigmoid,
    simulate,
)
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.tasks.paradigms import plain_task
from rigs import ROOT

CASCADE = (ROOT / "examples/models/leaky_cascade.py").read_text()
# Each is of a vector v and a matrix m, and means the same for tensors as for NumPy's arrays.
EXPRESSIONS = [
    "-v", "1 / v", "np.reciprocal(v)", "v**3", "v**-2", "v**0", "abs(v)", "np.sign(v)", "2 - v",
    "v < m[0]", "v >= 0.5", "v == v[1]", "v != v[1]", "(v > 0) & (v < 1)", "(v < 0) | (v > 1)",
    "np.tanh(v)", "np.exp(v)", "np.exp(-30 * v)", "np.sqrt(abs(v))", "np.square(v)",
    "np.maximum(v, 0)", "np.minimum(0.1, v)", "np.clip(v, -0.5, 0.5)", "np.where(v > 0, v, m[1])",
    "m.sum()", "m.sum(axis=0)", "np.sum(m, 1)", "m.mean(1)", "m.max(0)", "np.min(v)",
    "m @ v", "v @ m", "m @ m.T", "v @ v", "np.dot(m, v)", "np.arange(3.0) @ m", "np.outer(v, v)",
    "np.arange(3) * v", "v[::-1]", "np.roll(v, 1)", "np.stack([v, m[2]])", "m[[0, 2], 1:]",
    "np.concatenate([v, [1.0]])", "np.zeros_like(v) + v[0]", "sum(v)",
]  # fmt: skip
DRAWS = np.random.default_rng(1).normal(size=(4, 3))
GIVEN = {"v": DRAWS[0], "m": DRAWS[1:]}
EXPECTED = [np.ravel(eval(text, {"np": np}, GIVEN)).astype(float) for text in EXPRESSIONS]


class Calculator(Kind):
    name = "calculator"
    signals = {"dopamine": Signal("delta"), "results": Signal("results")}

    class Weights(NamedTuple):
        v: Annotated[Tensor, 3]
        m: Annotated[Tensor, 3, 3]

    class Activity(NamedTuple):
        delta: Tensor
        results: Annotated[Tensor, sum(map(len, EXPECTED))]

    def step(self, weights, was, rates, cs, us, *, learn):
        results = [eval(text, {"np": np}, weights._asdict()).ravel() for text in EXPRESSIONS]
        return weights, self.Activity(us, np.concatenate(results))


@pytest.mark.parametrize(("precision", "within"), [("float32", 1e-5), ("float64", 1e-13)])
def test_arithmetic_means_what_it_does_in_numpy_with_the_same_bits_on_both_engines(
    precision, within
):
    compiled, plain = (
        simulate(GIVEN, {}, "0", "0", True, precision, engine, kind=Calculator).signals["results"]
        for engine in ("vector", "numpy")
    )
    assert compiled.tobytes() == plain.tobytes()
    found = np.split(compiled[0], np.cumsum([len(item) for item in EXPECTED]))
    for text, expected, values in zip(EXPRESSIONS, EXPECTED, found, strict=False):
        np.testing.assert_allclose(values, expected, rtol=within, err_msg=text)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_functions_hold_at_their_extremes(precision):
    z = np.array([0, 1e-9, -1e-9, 0.3, -20, 20, 80, -80, 1e4, -1e4], precision)

    class Extremes(Calculator):
        class Weights(NamedTuple):
            z: Annotated[Tensor, 10]

        class Activity(NamedTuple):
            delta: Tensor
            results: Annotated[Tensor, 30]

        def step(self, weights, was, rates, cs, us, *, learn):
            parts = [function(weights.z) for function in (np.exp, np.tanh, sigmoid)]
            return weights, self.Activity(us, np.concatenate(parts))

    compiled, plain = (
        simulate({"z": z}, {}, "0", "0", True, precision, engine, kind=Extremes).signals["results"]
        for engine in ("vector", "numpy")
    )
    assert compiled.tobytes() == plain.tobytes()
    with np.errstate(over="ignore"):
        expected = np.concatenate([np.exp(z), np.tanh(z), 1 / (1 + np.exp(-z))])
    np.testing.assert_allclose(compiled[0], expected, rtol=1e-6, atol=np.finfo(precision).eps)


def edited(folder, old, new):
    assert CASCADE.count(old) == 1
    (folder / "mine.py").write_text(CASCADE.replace(old, new))
    return folder / "mine.py"


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("value = 1 if us > 0 else 0", "np.where"),
        ("value = max(us, 0)", "np.maximum"),
        ("value = __import__('math').exp(us)", "NumPy's function"),
        ("value = np.log(us)", "np.log cannot be compiled"),
        ("value = us**1.5", "whole number"),
        ("value = 2**us", "np.exp"),
        ("value = x[us]", "index must be fixed"),
        ("value = np.array([us, us])", "join"),
        ("x[0] = us", "in place"),
        ("value = x + np.ones(3)", r"\(1, 16\) and \(3,\) do not broadcast"),
        ("value = rates.gama", "gamma"),
        ("value = rates.length", "self.size"),
        ("value = np.linalg.norm(x)", "np.linalg.norm cannot"),
        ("value = x.std()", "build it from"),
        ("weights.w += 1", "_replace"),
        ("value = self.size['flow']", "is in `rates`"),
        ("value = valeu", "NameError"),
        ("value = = 1", "SyntaxError"),
    ],
)
def test_what_cannot_be_compiled_gets_its_file_its_line_and_the_cure(tmp_path, line, cure):
    old = "value = (weights.w * x).sum()"
    number = CASCADE[: CASCADE.index(old)].count("\n") + 1
    with pytest.raises(ModelError, match=rf"{re.escape(str(tmp_path))}/mine.py, line {number}\b"):
        check_model(edited(tmp_path, old, line))
    with pytest.raises(ModelError, match=cure):
        check_model(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(weights.w * x).sum()", "(weights.w * x).sum(1)", r"Activity.value the shape \(1,\)"),
        ("(cs, x, value", "(cs[:1], x, value", "Activity.cs the shape"),  # right only for one cue
        ("if learn:", "if True:", "w change in a frozen network"),
        ("if learn:", "if False:", "no weight changed"),
        ("delta = us +", "delta = us / was.value +", "infinite or NaN"),
        ("delta = us +", "delta = np.random.rand() + us +", "differ from one call to the next"),
        ("return weights, ", "return ", "two things"),
        ('Signal("delta")', 'Signal("detla")', "no 'detla'.*delta"),
        ('"dopamine"', '"da"', 'needs one called "dopamine"'),
        ('"units"', '"trial"', "already use the name"),
        ("alpha: float = 0.2", "alpha: float", "needs a default"),
        ('w: Annotated[Tensor, "cue", "length"]', 'w: Annotated[Tensor, "lenght"]', "no axis"),
        ("alpha: float = 0.2", "alpha: list[float] = [0.2]", "single number"),
        ('Signal("x")', 'Signal("x", axis="a"), "on": Signal("cs", axis="a")', "share the axis"),
        ('Signal("x")', '"x"', r"as Signal\('x'\)"),
        ('"leaky_cascade"', '"My cascade"', "one word"),
        ("    class Weights", '    references = "A paper"\n    class Weights', "tuple"),
        ('"leaky_cascade"', '"lstm"', "built-in kind has this name"),
    ],
)
def test_the_check_says_what_is_wrong(tmp_path, old, new, message):
    with pytest.raises(ModelError, match=message):
        check_model(edited(tmp_path, old, new))


def test_the_examples_are_short_and_sound():
    assert check_model(ROOT / "examples/models/critic_bias.py") == ["critic_bias"]
    assert check_model(ROOT / "examples/models/leaky_cascade.py") == ["leaky_cascade"]
    assert CASCADE.count("\n") < 50


def test_the_model_from_scratch_computes_what_plain_python_does():
    cs, us = [0, 1, 1, 1, 0, 0] * 9, [0, 0, 0, 1, 0, 0] * 9
    w, x, value, lit, deltas = [0.0] * 3, [0.0] * 3, 0.0, 0, []
    for cue, reward in zip(cs, us, strict=True):
        inflow = [cue > lit, 0.8 * x[0], 0.8 * x[1]]
        now = [0.2 * a + b for a, b in zip(x, inflow, strict=True)]
        expected = math.fsum(a * b for a, b in zip(w, now, strict=True))
        deltas.append(reward + 0.97 * expected - value)
        w = [a + 0.2 * deltas[-1] * b for a, b in zip(w, x, strict=True)]
        x, value, lit = now, expected, cue
    names = {}
    exec(CASCADE, names)
    found = simulate({"w": [[0] * 3]}, {"length": 3}, cs, us, kind=names["LeakyCascade"])
    np.testing.assert_allclose(found.signals["dopamine"], deltas, atol=1e-12)
    np.testing.assert_allclose(found.weights["w"], [w], atol=1e-12)


def test_an_edit_to_a_helper_is_seen_within_one_session(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_kinds", dict(registry.kinds()))
    monkeypatch.setattr(registry, "_loaded", {})
    file = edited(tmp_path, "delta = us +", "delta = gain(us) +")
    file.write_text(f"{file.read_text()}\nfrom gain_of_mine import gain\n")
    for gain in 2, 0.25:
        (tmp_path / "gain_of_mine.py").write_text(f"gain = lambda us: {gain} * us")
        (kind,) = load_models(file)
        result = simulate({"w": [[0]]}, {"length": 1}, "0", "1", kind=kind)
        assert result.signals["dopamine"] == [gain]
    (tmp_path / "gain_of_mine.py").write_text("gain = lambda us: us**1.5 + 0")
    with pytest.raises(ModelError, match="whole number"):
        check_model(file)


def test_a_float_parameter_can_scale_the_first_weights(tmp_path):
    methods = """    @classmethod
    def sizes(cls, parameters, task):
        return super().sizes(parameters, task) | {"flow": parameters.flow}

    def initial(self, uniform):
        return self.Weights(self.size["flow"] * uniform.w)

    def step"""
    (kind,) = registry.kinds_in(registry.ModelFile.read(edited(tmp_path, "    def step", methods)))
    check_model(kind)
    sized = resolving.fit(kind, {"flow": 0.25}, plain_task()).kind
    assert (sized.first_weights(np.ones((1, 16))) == 0.25).all()

"""A fingerprint follows what the equations compute, and nothing else."""

import hashlib

import pytest

from lstmtd_model import check_model
from lstmtd_model.kernel.fingerprint import edition, fingerprint
from lstmtd_model.kinds import registry, released, resolving
from lstmtd_model.tasks.paradigms import plain_task
from rigs import ROOT

CASCADE = (ROOT / "examples/models/leaky_cascade.py").read_text()


def of(kind, parameters=None):
    return fingerprint(resolving.fit(kind, parameters or {}, plain_task(2)).kind, "float32")


def after(*edits):
    source = CASCADE
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    return of(*registry.kinds_in(registry.ModelFile(ROOT / "examples/mine.py", source.encode())))


@pytest.mark.parametrize(
    "edits",
    [
        [("The learning rate.", "How fast it learns.")],
        [("inflow", "arriving")],
        [("rates.gamma * value", "value * rates.gamma")],
        [("delta: T", "error: T"), ('Signal("delta")', 'Signal("error")')],
        [("alpha: float = 0.2", "alpha: float = 0.3")],  # which is stored with the networks
    ],
)
def test_rewording_keeps_it(edits):
    assert after(*edits) == after()


@pytest.mark.parametrize(
    "edit",
    [
        ("delta = us +", "delta = 1.000001 * us +"),
        ("delta = us +", "delta = (value > 1e9) + us +"),  # which no trial would show
        ("delta * was.x", "delta * x"),
        ("rates.gamma * value", "rates.flow * value"),
        ("cs > was.cs", "cs > 0"),
        ("(cs, x, value, delta)", "(cs, x, delta, value)"),
        ("    def step", "    def initial(self, uniform):\n        return uniform\n\n    def step"),
    ],
)
def test_any_other_edit_changes_it(edit):
    assert after(edit) != after()


@pytest.mark.parametrize("name", released.SAMPLES)
def test_the_built_in_kinds_still_have_their_released_equations(name):
    """If this fails, users can no longer probe what they trained."""
    for parameters, expected in released.SAMPLES[name]:
        assert of(registry.find(name), parameters) == expected


RESCORLA = """
from typing import Annotated, NamedTuple
import numpy as np
from lstmtd_model import Kind, Signal

class Rescorla(Kind):
    name, signals = "rescorla", {"dopamine": Signal("error")}

    class Weights(NamedTuple):
        expected: np.ndarray

    class Activity(NamedTuple):
        error: np.ndarray

    def play(self, weights, rates, block, *, learn):
        error = np.full(block.us.shape, np.nan)
        for step, network in np.argwhere((block.us != 0) | (block.omitted != 0)):
            error[step, network] = block.us[step, network] - weights.expected[network]
            weights.expected[network] += 0.1 * learn * error[step, network]
        return self.Activity(error)
"""


def test_a_kind_with_its_own_play_is_known_by_its_results():
    def kind(*edit):
        source = RESCORLA.replace(*edit) if edit else RESCORLA
        return registry.kinds_in(registry.ModelFile(ROOT / "examples/mine.py", source.encode()))[0]

    assert check_model(kind()) == ["rescorla"]
    assert of(kind("0.1 * learn", "learn / 10")) == of(kind()) != of(kind("0.1 *", "0.11 *"))


@pytest.mark.parametrize(
    ("name", "expected"), [("belief", "e4e4e5512c348165"), ("anccr", "5d66adaefb3855d3")]
)
def test_a_built_in_loop_still_gives_the_results_of_its_edition(name, expected):
    """If this fails, stored networks would run under other equations."""
    kind = registry.find(name)
    results = edition(type("Unnumbered", (kind,), {"edition": None}))
    assert (kind.edition, hashlib.sha256(repr(results).encode()).hexdigest()[:16]) == (1, expected)


def test_value_lstm_keeps_its_equations_and_its_defaults():
    kind = registry.find("value_lstm")
    assert of(kind) == "471f96372fed2727"
    assert list(kind.Parameters().model_dump().values()) == [
        6, 0.0008, 25, 0.5, 1e-4, 0.2, 0.25, 0.95, 0.98, 4000, 2, 10, 200, True
    ]  # fmt: skip

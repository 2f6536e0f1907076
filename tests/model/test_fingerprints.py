"""A fingerprint follows what the equations compute, and nothing else."""

import pytest

from lstmtd_model.kernel.fingerprint import fingerprint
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

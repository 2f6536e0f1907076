import numpy as np
import pytest

from lstmtd_model import check_model, simulate
from lstmtd_model.kinds import registry
from model_rigs import condition, probed, trained

KIND = {"kind": "value_lstm"}
PLAIN_FORM = KIND | {
    "memory_blocks": 4, "alpha_lstm": 0.001, "stimulus_gain": 1, "prediction_weight": 1,
    "alpha_td": 0.3, "constant_feature": 1, "gamma": 0.97, "halving_trials": 2000, "settling": 1,
    "shortest_memory": 2, "longest_memory": 60, "closed_gates": False,
}  # fmt: skip
SLOW = pytest.mark.system


def responses(model, paradigm, interval_s, p, networks):
    """Each network's dopamine at the cue, at the reward, around an omission, and when uncued."""
    gaps = {"min_s": 4, "scale_s": 8, "max_s": 40}
    task = {"interval_s": interval_s, "reward_probability": p, "iti_s": gaps}
    made, n = condition(paradigm, task=task, model=model, record={"networks": 0}), 10 * interval_s
    records = trained(made, networks).checkpoint
    trials = ["normal", "omission", "unexpected"]
    normal, omission, uncued = probed(made, records, trials, signals=["dopamine"])["dopamine"]
    return (
        normal[:, 0],
        normal[:, n],
        omission[:, n - n // 5 : n + max(4, n // 2)].sum(1),
        uncued[:, n],
    )


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        (("delay", 1, 0.75), [0.40, 0.27, -0.74]),
        pytest.param(("delay", 1, 0.25), [0.17, 0.93, -0.24], marks=SLOW),
        pytest.param(("trace", 2, 0.9), [0.35, 0.13, -0.88], marks=SLOW),
    ],
)
def test_its_plain_form_agrees_with_an_independent_implementation(design, expected):
    found = np.median(responses(PLAIN_FORM, *design, 16)[:3], axis=1)
    assert found == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize(
    "design",
    [("trace", 2, 0.9), *(pytest.param(("delay", 1, p), marks=SLOW) for p in (0.25, 0.75))],
)
def test_it_cancels_a_reward_as_far_as_it_expects_it(design):
    cue, reward, omission, uncued = responses(KIND, *design, 16)
    p = design[2]
    assert (abs(reward - (1 - p)) <= 0.2).mean() >= 0.8
    assert np.median(omission) == pytest.approx(-p, abs=0.1)
    assert np.median(cue) > p / 3
    assert np.median(uncued) > 0.8


def test_its_learning_follows_the_gradients_of_value_and_of_prediction():
    """Without recurrence or peepholes, the truncated gradient is the whole one."""
    model = KIND | {
        "memory_blocks": 2,
        "alpha_td": 0,
        "lambda_td": 0,
        "averaging": 0,
        "settling": 0,
    }
    shape, random = condition("delay", model=model).shape, np.random.default_rng(0)
    weights = {name: np.array(random.normal(size=size)) for name, size in shape.weights}
    weights["mean_square"], weights["trials"] = np.ones_like(weights["mean_square"]), np.array(0.0)
    for gate in "input", "forget", "output":
        weights[f"{gate}_peephole"][:] = weights[f"{gate}_gate"][:, 3:] = 0
    weights["cell"][..., 3:] = 0
    cs, us, rate = "0110100", "0001010", 1e-9

    def frozen(name=None, place=None, change=0.0):
        moved = {key: value.copy() for key, value in weights.items()}
        if name:
            moved[name][place] += change
        signals = simulate(moved, model, cs, us, learn=False).signals
        y = signals["outcome_chance"]
        return signals["dopamine"], y, signals["value"], np.log(y / (1 - y))

    dopamine, y, *_ = frozen()
    learned = simulate(weights, model | {"alpha_lstm": rate}, cs, us).weights
    errors = 0.5 * (np.array([*map(int, us)])[1:] - y[:-1])
    for name in "cell", "input_gate", "forget_gate", "output_gate":
        for column, gain in (0, 1), (1, 25):
            place = (1, 0, column) if name == "cell" else (1, column)
            of_value, of_logit = (
                np.subtract(frozen(name, place, 1e-6), frozen(name, place, -1e-6)) / 2e-6
            )[2:]
            push = gain * (dopamine[1:] @ of_value[:-1] + errors @ of_logit[:-1])
            assert (learned[name][place] - weights[name][place]) / rate == pytest.approx(
                push, abs=1e-4
            )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("value_lstm", {"memory_blocks": 2}),
        ("microstimulus", {"microstimuli": 4}),
        ("belief", {}),
        ("anccr", {}),
    ],
)
def test_the_newer_kinds_are_sound(name, parameters):
    assert check_model(registry.find(name), parameters) == [name]

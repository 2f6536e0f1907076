import numpy as np
import pytest

from lstmtd_model import simulate
from model_rigs import condition, design, probed, trained, trial_type

CSC = {"kind": "csc"}


def obvious_features(kind, cs):
    def since_onset(on):
        onsets = np.where(np.diff(on, prepend=0) > 0, np.arange(len(on)), -np.inf)
        return (np.arange(len(on)) - np.maximum.accumulate(onsets))[:, None]

    if kind == "presence":
        return cs
    return np.hstack([since_onset(on) == np.arange(6) for on in cs.T])


@pytest.mark.parametrize("kind", ["presence", "csc"])
def test_baselines_agree_with_an_obvious_implementation(kind):
    random = np.random.default_rng(0)
    cs, us = (random.random((400, 2)) < 0.1) * 1.0, (random.random(400) < 0.05) * 1.0
    features = obvious_features(kind, cs)
    w, e, value, dopamine = np.zeros(features.shape[1]), 0, 0, [0]
    result = simulate({"critic": w}, {"kind": kind}, cs, us)
    for t in range(1, 400):
        e = 0.97 * 0.95 * e + features[t - 1]
        dopamine.append(us[t] + 0.97 * (w @ features[t]) - value)
        value = w @ features[t]
        w = w + 0.05 * dopamine[-1] * e
    np.testing.assert_allclose(result.signals["dopamine"], dopamine, atol=1e-12)
    np.testing.assert_allclose(result.weights["critic"], w, atol=1e-12)


@pytest.mark.parametrize("kind", ["presence", "csc", "microstimulus"])
def test_baselines_give_the_same_bits_on_numpy(kind):
    task, training = {"iti_s": [300, 300]}, {"blocks": 1, "block_s": 700}
    made = condition(
        "trace", model={"kind": kind}, task=task, training=training, record={"networks": 0}
    )
    assert trained(made).checkpoint.tobytes() == trained(made, engine="numpy").checkpoint.tobytes()


@pytest.mark.parametrize(("gaps", "tolerance"), [([4, 6], 0.03), ([20, 30], 0.001)])
def test_csc_value_converges_to_the_discounted_reward(gaps, tolerance):
    made = condition("delay", model=CSC, task={"iti_s": gaps})
    value = probed(made, trained(made).checkpoint, ["normal"])["value"][0].mean(0)
    np.testing.assert_allclose(value[:10], 0.97 ** np.arange(9, -1, -1), atol=tolerance)


def test_csc_wrongly_dips_at_the_usual_time_after_an_early_reward():
    made = condition("delay", model=CSC)
    dopamine = probed(made, trained(made).checkpoint, ["early"])["dopamine"][0].mean(0)
    assert (dopamine[5], dopamine[10]) == pytest.approx((1, -1), abs=0.03)


def test_csc_blocks():
    def phase(cues):
        return condition(model=CSC, task=design(trial_type("x", cues, 1.0), cues="AB"))

    def response_to_b(origin):
        records = trained(phase("AB"), origin=origin).checkpoint
        alone = {"name": "B", "cues": [{"cue": "B", "off_s": 1.1}], "us_at_s": []}
        return probed(phase("AB"), records, [alone], warm_up_trials=0)["value"][0, :, 9].mean()

    assert response_to_b(None) == pytest.approx(0.5, abs=0.03)
    assert response_to_b(trained(phase("A")).checkpoint["weights"]) == pytest.approx(0, abs=0.03)


def microstimulus_responses(gaps, trials, **model):
    """At the cue, and at a normal, an early, a late and an uncued reward."""
    made = condition(
        "trace", task={"iti_s": gaps}, model={"kind": "microstimulus", **model},
        training={"trials": trials}, record={"networks": 0},
    )  # fmt: skip
    probes = probed(made, trained(made).checkpoint, ["normal", "early", "late", "unexpected"])
    return np.median(probes["dopamine"], axis=1)[[0, 0, 1, 2, 3], [0, 10, 5, 15, 10]]


@pytest.mark.parametrize(
    ("gaps", "trials", "expected"),
    [
        ([20, 26], 1000, [0.64, 0.04, 0.20, 0.51, 1.00]),
        ([8, 16], 17_000, [0.56, 0.03, 0.19, 0.30, 0.93]),
        ([4, 6], 17_000, [0.12, 0.01, 0.10, 0.09, 0.41]),
    ],
)
def test_microstimulus_cancels_only_the_reward_that_it_expects(gaps, trials, expected):
    assert microstimulus_responses(gaps, trials) == pytest.approx(expected, abs=0.06)


def test_linear_microstimulus_cancels_even_an_uncued_reward():
    released = {"microstimuli": 6, "microstimulus_decay": 0.985, "alpha_td": 0.05, "gamma": 0.97}
    assert microstimulus_responses([4, 6], 17_000, rectified=False, **released)[-1] < 0.1


def test_microstimulus_keeps_its_time_constants_at_another_step():
    model = condition("delay", step_s=0.05, model={"kind": "microstimulus"}).spec.model
    found = model.microstimulus_decay, model.gamma, model.lambda_td, model.alpha_td
    assert found == pytest.approx((0.985, 0.98, 0.95, 0.01), abs=0.002)

import json

import numpy as np
import pytest

from lstmtd_model import simulate
from lstmtd_model.kinds.belief import observe
from lstmtd_model.studies.phases import carried
from lstmtd_model.tasks.hidden_states import REWARD, HiddenModel
from lstmtd_model.validation import InputError
from model_rigs import condition, design, drawn, probed, trained, trial_type
from rigs import ROOT

BELIEF = {"kind": "belief"}
EXACT = {"rtol": 0, "atol": 1e-9}
# Dopamine at the cue, and at a reward 6 to 14 steps later, once Starkweather's model has converged.
ASYMPTOTES = {
    1: (0.708, [0.118, 0.095, 0.075, 0.058, 0.044, 0.032, 0.021, 0.011, 0]),
    0.9: (0.645, [0.196, 0.179, 0.167, 0.165, 0.177, 0.210, 0.281, 0.415, 0.649]),
}


def reference(name):
    return json.loads((ROOT / f"tests/reference/belief_{name}.json").read_text())


def model_of(edges, states):
    return HiddenModel.of_edges(tuple(("gap", k) for k in range(states)), np.array(edges))


def listen(hidden, w, belief, seen, reward, alpha, gamma, **options):
    """One network's dopamine. Its weights and its belief change in place."""
    seen = np.array([int(o) for o in seen], np.int16)[:, None]
    steps, rates = np.array([len(seen)]), np.array([[alpha], [gamma]], float)
    rewards = (seen == reward) * 1.0
    return observe(hidden, w[None], belief[None], seen, rewards, steps, *rates, **options)[0][:, 0]


def true_values(hidden, gamma, rewarding):
    count = len(hidden.states)
    sources = np.repeat(np.arange(count), np.diff(hidden.first_edges))
    moves = np.zeros((count, count))
    np.add.at(moves, (sources, hidden.targets), hidden.probabilities)
    expected = np.bincount(sources, hidden.probabilities * rewarding(hidden.observations), count)
    return np.linalg.solve(np.eye(count) - gamma * moves, expected)


def compare_online(file, run, models):
    """`models` has each hidden model by the step from which it holds."""
    count, seen = file["parameters"]["states"], run["observations"]
    rates = file["reward_symbol"], file["parameters"]["alpha"], file["parameters"]["gamma"]
    w, belief, dopamine = np.zeros(count), np.full(count, 1 / count), []
    snapshots = {item["step"]: item for item in run["snapshots"]}
    for step, observation in enumerate(seen):
        if step in snapshots:
            np.testing.assert_allclose(belief, snapshots.pop(step)["belief"], **EXACT)
            (stored,) = (item for item in run["snapshots"] if item["step"] == step)
            np.testing.assert_allclose(w, stored["weights"], **EXACT)
        hidden = models[max(start for start in models if start <= step)]
        dopamine += [*listen(hidden, w, belief, observation, *rates, retry=False)]
    np.testing.assert_allclose(dopamine, run["dopamine"], **EXACT)
    assert not snapshots


@pytest.mark.parametrize("task", [0, 1])
def test_it_matches_starkweathers_program(task):
    file = reference("starkweather")
    run = file["runs"][task]
    compare_online(file, run, {0: model_of(run["edges"], 15)})


def test_it_matches_qians_program():
    file = reference("qian")
    starts = 0, file["parameters"]["second_model_from_step"]
    compare_online(
        file, file, {s: model_of(e, 19) for s, e in zip(starts, file["edges"], strict=True)}
    )


@pytest.mark.parametrize("task", [0, 1])
def test_its_beliefs_give_hennigs_readout(task):
    run = reference("hennig")["runs"][task]
    hidden, seen, gamma = model_of(run["edges"], 25), run["observations"], 0.93
    belief, beliefs = np.eye(25)[-1], []
    for observation in seen:
        listen(hidden, np.zeros(25), belief, observation, 2, 0, gamma)
        beliefs.append(belief.copy())
    for step, expected in run["beliefs_after_step"].items():
        np.testing.assert_allclose(beliefs[int(step)], expected, **EXACT)

    x = np.column_stack([beliefs, np.ones(len(seen))])
    rewards = np.array([o == "2" for o in seen[1:]], float)
    w = np.linalg.lstsq(x[:-1].T @ (x[:-1] - gamma * x[1:]), x[:-1].T @ rewards)[0]
    np.testing.assert_allclose(w, run["weights"], **EXACT)
    dopamine = listen(hidden, w[:-1] + w[-1], np.eye(25)[-1], seen, 2, 0, gamma)
    np.testing.assert_allclose(dopamine[1:], run["dopamine_from_step_1"], **EXACT)


@pytest.mark.parametrize(("task", "probability"), [(0, 1), (1, 0.9)])
def test_the_learner_converges_to_the_published_models_asymptote(task, probability):
    hidden = model_of(reference("starkweather")["runs"][task]["edges"], 15)
    random, odds = np.random.default_rng(0), np.exp(-((0.2 * np.arange(6, 15) - 2) ** 2) / 0.5)
    delays = random.choice(np.arange(6, 15), 30_000, p=odds / odds.sum())
    trials = (
        "0" * (random.geometric(1 / 65) - 1)
        + "1"
        + ("0" * (n - 1) + "2") * (random.random() < probability)
        for n in delays
    )
    seen, learned = "".join(trials), np.zeros(15)
    for alpha in 0.1, 0.003:
        listen(hidden, learned, np.eye(15)[-1], seen, 2, alpha, 0.98)

    cue, rewards = ASYMPTOTES[probability]
    # The authors' rounded hazards move the third decimal.
    for w, tolerance in (true_values(hidden, 0.98, lambda o: o == 2), 0.004), (learned, 0.02):
        probes = [
            listen(hidden, w, np.eye(15)[-1], f"1{'0' * (n - 1)}2", 2, 0, 0.98)
            for n in range(6, 15)
        ]
        assert probes[0][0] == pytest.approx(cue, abs=tolerance)
        assert [probe[-1] for probe in probes] == pytest.approx(rewards, abs=tolerance)


def variable_delay(probability):
    delay = {"normal": {"mean_s": 2, "sd_s": 0.5, "min_s": 1.2, "max_s": 2.8}}
    paid = trial_type("paid", "A", delay, off_s=0.2, weight=probability)
    omitted = trial_type("omitted", "A", off_s=0.2, weight=1 - probability)  # which ends at once
    return design(paid, omitted, iti_s={"min_s": 0.2, "scale_s": 12.8, "max_s": 200})


@pytest.mark.parametrize("probability", [1, 0.9])
@pytest.mark.parametrize(
    ("alpha", "trials", "tolerance"), [(0.1, 5000, 0.06), (0.01, 100_000, 0.015)]
)
def test_a_spec_converges_to_the_asymptote(probability, alpha, trials, tolerance):
    """At a constant rate, the value of waiting rises and falls with each trial."""
    made = condition(
        task=variable_delay(probability), model=BELIEF | {"alpha_td": alpha}, step_s=0.2,
        training={"trials": trials}, record={"networks": 0},
    )  # fmt: skip
    probes = [{"name": str(n), "us_at_s": [n / 5]} for n in range(6, 15)]
    dopamine = probed(made, trained(made, 8).checkpoint, probes)["dopamine"].mean(1)
    cue, rewards = ASYMPTOTES[probability]
    assert dopamine[0, 0] == pytest.approx(cue, abs=tolerance)
    assert dopamine.diagonal(6) == pytest.approx(rewards, abs=tolerance)


def test_uncued_rewards_shrink_the_cue_response_more_than_cued_ones_do():
    def at_cue(extra):
        paid = trial_type("a", "A", 3.4, off_s=0.2, weight=0.4, probability=0.75)
        types = paid, trial_type("b", "B", off_s=0.2, weight=0.2), extra
        task = design(*types, cues="ABC", iti_s={"min_s": 6.4, "scale_s": 2.3, "max_s": 60})
        model, training = BELIEF | {"gamma": 0.925}, {"trials": 8000}
        made = condition(task=task, model=model, step_s=0.2, training=training)
        kept = trained(made).trials.responses
        return np.nanmean(kept["dopamine"][kept["trial"] > 4000, 0])

    rewards = {"off_s": 0.2, "weight": 0.4, "probability": 0.75}
    extras = (
        trial_type("x", "", weight=0.4),
        *(trial_type("x", c, 3.4, **rewards) for c in ("", "C")),
    )
    assert [*map(at_cue, extras)] == pytest.approx([0.17, 0.04, 0.11], abs=0.01)


DESIGNS = [
    design(trial_type("a", "A", 1.0, probability=0.5), iti_s=[1, 2]),
    design(
        trial_type("a", "A", {"uniform": [0.5, 0.8]}, off_s=0.2, probability=0.7),
        trial_type("ab", "AB", off_s=0.2),
        trial_type("free", "", 0.3),
        trial_type("blank", ""),
        cues="AB",
        iti_s={"min_s": 0.5, "scale_s": 1, "max_s": 15},
        background_rewards_per_s=0.1,
    ),
    design(
        trial_type("a", "A", 0.5, off_s=0.2),
        trial_type("b", "A", 1.0, off_s=0.2),
        sequence=[[1, "a"], [2, "b"], [1, "b"]],
    ),
]


@pytest.mark.parametrize("task", DESIGNS)
def test_the_hidden_model_of_any_design_gives_it_its_true_values(task):
    made = condition(task=task, model=BELIEF | {"gamma": 0.9})
    hidden = made.sized.kind.hidden
    np.testing.assert_allclose(np.add.reduceat(hidden.probabilities, hidden.first_edges[:-1]), 1)
    if "sequence" in task:
        return
    made = condition(
        task=task, model=BELIEF | {"gamma": 0.9}, training={"blocks": 1, "block_s": 15_000}
    )
    cs, us, *_ = drawn(made, 1)
    w = {"critic": true_values(hidden, 0.9, lambda o: o >= REWARD)}
    signals = simulate(w, BELIEF | {"gamma": 0.9}, cs[..., 0], us[:, 0], False, task=task).signals
    # Only the true posterior leaves dopamine with a mean of 0 at every level of value.
    value, dopamine = signals["value"][:-1], signals["dopamine"][1:]
    for level in np.array_split(np.argsort(value, kind="stable"), 10):
        assert abs(dopamine[level].mean()) <= 4 * dopamine[level].std() / len(level) ** 0.5 + 1e-9


def test_an_early_reward_resets_it_to_waiting():
    task = design(
        trial_type("a", "A", 1.0, off_s=0.1), iti_s={"min_s": 4, "scale_s": 1.95, "max_s": 60}
    )
    made = condition(task=task, model=BELIEF | {"alpha_td": 0.02}, training={"trials": 40_000})
    early = probed(made, trained(made, 16).checkpoint, ["early"])["dopamine"][0].mean(0)
    assert early[5] == pytest.approx(0.60, abs=0.02)
    assert abs(early[10]) < 0.05


def test_it_says_nothing_of_a_cue_that_it_never_met_alone():
    made = condition(task=design(trial_type("ab", "AB", 1.0), cues="AB"), model=BELIEF)
    alone = {"name": "B", "cues": [{"cue": "B", "off_s": 0.2}]}
    compound, lone, uncued = probed(
        made, trained(made).checkpoint, ["normal", alone, "unexpected"]
    )["dopamine"]
    assert np.isfinite([compound, uncued]).all()
    assert np.isnan(lone[:, :11]).all()
    assert np.isfinite(lone[:, -1]).all()


def test_a_later_phase_keeps_the_values_of_the_states_that_it_shares():
    a, b = trial_type("a", "A", 1.0), trial_type("b", "B", 0.5)
    first, second = (
        condition(task=design(*types, cues="AB"), model=BELIEF) for types in ([a], [b, a])
    )
    records = trained(first).checkpoint
    start = condition(task=design(b, a, cues="AB"), model=BELIEF, training={"blocks": 0})
    later = trained(start, origin=carried(records["weights"], first, second)).checkpoint
    before = probed(first, records, ["a"])["value"][0, :, :11]
    after = probed(start, later, ["a", "b"])["value"][..., :11]
    assert before.min() > 0.5
    np.testing.assert_array_equal(after[0], before)
    assert not after[1, :, :10].any()


@pytest.mark.parametrize("probability", [0, 0.5])
def test_the_first_omission_of_a_later_phase_dips_when_the_reward_was_due(probability):
    first = condition("trace", model=BELIEF)
    task = {"reward_probability": probability}
    second = condition("trace", task=task, model=BELIEF, training={"blocks": 0})
    later = trained(second, origin=carried(trained(first).checkpoint["weights"], first, second))
    dopamine = probed(second, later.checkpoint, ["omission"])["dopamine"][0].mean(0)
    assert abs(dopamine[1:10]).max() < 0.01
    assert dopamine[10] < -0.9


def test_too_many_states_are_refused():
    with pytest.raises(InputError, match=r"too large for belief TD.*raise step_s"):
        condition("delay", task={"iti_s": [5000, 6000]}, model=BELIEF)

"""Background rewards, blank trials, drawn cues, long gaps, sizes, and training by the trial."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lstmtd_model import simulate
from lstmtd_model.training import trial_records
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train
from lstmtd_model.validation import InputError
from model_rigs import condition, design, drawn, probed, trained, trial_type

CSC = {"kind": "csc"}
LAB_GAPS = {"min_s": 4, "scale_s": 8, "max_s": 40}


@pytest.mark.parametrize("rate", [0.002, 0.2, 4])
def test_background_rewards_come_at_their_rate_and_only_in_the_gaps(rate):
    task = design(trial_type("a", "A", off_s=3), iti_s=[100, 300], background_rewards_per_s=rate)
    cs, us, ideal, _ = drawn(condition(task=task, training={"block_s": 20_000}), 16)
    gaps, chance = cs[:, 0] == 0, rate / 10
    assert not us[~gaps].any()
    assert us.sum() == pytest.approx(chance * gaps.sum(), abs=4 * (chance * gaps.sum()) ** 0.5)
    np.testing.assert_allclose(ideal, chance * gaps)
    if rate > 1:  # each step is a draw of its own
        assert us[1:][(us[:-1] > 0) & gaps[1:]].mean() == pytest.approx(chance, abs=0.01)
    plain = drawn(
        condition(task=task | {"background_rewards_per_s": 0}, training={"block_s": 20_000}), 16
    )
    np.testing.assert_array_equal(plain[0], cs)


def test_a_blank_trial_lasts_as_long_as_the_others_unless_told():
    types = (
        trial_type("blank", ""),
        trial_type("a", "A", 2.0),
        trial_type("short", "") | {"duration_s": 0.5},
    )
    typical = condition(task=design(*types)).design.typical
    assert {name: trial.length for name, trial in typical.items()} == {
        "blank": 21,
        "a": 21,
        "short": 5,
    }


@pytest.mark.parametrize(("anchor", "edge"), [("after_onset_of", 1), ("after_offset_of", 2)])
def test_a_reward_follows_a_cue_of_drawn_onset_and_duration(anchor, edge):
    cue = {"cue": "A", "on_s": {"choice": [0, 0, 1]}, "duration_s": {"uniform": [0.2, 0.4]}}
    kind = {"name": "a", "cues": [cue], "rewards": [{"at_s": 0.5, anchor: "A"}]}
    made = condition(task=design(kind)).design
    odds = {trial.spans[0][1:]: p for trial, p in zip(made.trials, made.probabilities, strict=True)}
    expected = {(on, on + n): (2 - on / 10) / 9 for on in (0, 10) for n in (2, 3, 4)}
    assert odds == pytest.approx(expected)
    assert {trial.rewards[0][0] - trial.spans[0][edge] for trial in made.trials} == {5}
    assert made.typical["a"].spans == ((0, 0, 3),)


@pytest.mark.parametrize("kind", ["lstm", "csc", "belief", "anccr"])
@pytest.mark.parametrize("training", [{"trials": 7}, {"blocks": 2}])
def test_gaps_can_last_an_hour(kind, training):
    made = condition("delay", task={"iti_s": [2880, 4320]}, model={"kind": kind}, training=training)
    advance = trained(made, 2)
    assert 14 <= len(advance.trials.responses) <= 24
    assert not advance.traces
    assert np.isfinite(probed(made, advance.checkpoint, ["normal"])["dopamine"][..., 10]).all()


@pytest.mark.parametrize(
    "model",
    [
        CSC,
        {"kind": "belief"},
        {"kind": "value_lstm"},
        {"kind": "microstimulus", "rectified": False},
    ],
)
def test_cues_come_to_signal_large_and_aversive_outcomes(model):
    types = [
        trial_type(cue, cue, 1.0, size=size) for cue, size in zip("ABC", (1, 4, -1), strict=True)
    ]
    made = condition(
        task=design(*types, cues="ABC", iti_s=LAB_GAPS), model=model, training={"trials": 5000}
    )
    bigger = {"name": "bigger", "like": "A", "us_size": 3}
    probes = probed(made, trained(made, 8).checkpoint, ["A", "B", "C", bigger])
    one, four, aversive, surprise = np.median(probes["dopamine"], axis=1)
    assert aversive[0] < -0.4 < 0 < one[0] < four[0] - 1.5
    assert surprise[10] > one[10] + 0.3


@pytest.mark.parametrize(
    ("kind", "size", "cure"),
    [
        ("lstm", 4, "scale the sizes"),
        ("lstm", -1, "value_lstm"),
        ("anccr", -1, "value_lstm"),
        ("microstimulus", -1, "rectified = false"),
    ],
)
def test_a_kind_refuses_a_size_that_it_cannot_take(kind, size, cure):
    with pytest.raises(InputError, match=rf"rewards\[0\].size: .*{cure}"):
        condition(task=design(trial_type("a", "A", 1.0, size=size)), model={"kind": kind})
    made = condition("delay", model={"kind": kind}, training={"blocks": 1})
    if kind != "microstimulus":  # which need not learn from it
        with pytest.raises(InputError, match=rf"trials\[0\]: .*{cure}"):
            probed(made, trained(made).checkpoint, [{"name": "x", "us_size": size}])


MIXED = [
    trial_type("a", "A", {"choice": [0.5, 1.0]}, probability=0.5),
    trial_type("same", "A"),
    trial_type("b", "B", 0.3, size=0.5),
]


@settings(max_examples=12)
@given(st.integers(1, 60), st.sampled_from([None, 3, 30]), st.booleans(), st.integers(0, 9))
def test_training_by_the_trial_plays_just_those_trials(trials, block_s, replay, seed):
    gaps = {"sequence": [[1, "b"], [2, "same"], [0.5, "b"]]} if replay else {"iti_s": [0.5, 3]}
    spec = {
        "task": design(*MIXED, cues="AB", background_rewards_per_s=0.2, **gaps),
        "training": {"trials": trials, "block_s": None if replay else block_s},
        "model": CSC,
        "seed": seed,
    }
    blocks = list(range(1, condition(**spec).blocks + 1))
    made = condition(**spec, record={"trials": 0, "blocks": blocks})
    advance = trained(made, 3)
    assert advance.steps == sum(len(part.values) for part in advance.traces)
    for network, record in enumerate(advance.checkpoint):
        kept = advance.trials.responses[advance.trials.responses["network"] == network]
        assert kept["trial"].tolist() == list(range(1, trials + 1))
        parts = {part.block: part.values for part in advance.traces if part.network == network}
        weights = {"critic": np.zeros_like(record["weights"])}
        for block in blocks:
            own, values = kept[kept["block"] == block], parts[block]
            outcomes = [made.design.outcomes[k].trial for k in own["outcome"]]
            assert own["step"][-1] + outcomes[-1].length == len(values)
            for row, trial in zip(own, outcomes, strict=True):
                for step, size in trial.due:
                    at = values[row["step"] + step]
                    assert (at["us"], at["dopamine"]) == (size, row["dopamine"][2])
            weights = simulate(
                weights, CSC, values["cs"], values["us"], precision="float32"
            ).weights
        np.testing.assert_array_equal(weights["critic"], record["weights"])


@pytest.mark.parametrize("kind", ["lstm", "value_lstm", "belief", "anccr"])
@pytest.mark.parametrize("training", [{"trials": 95}, {"blocks": 12, "block_s": 25}])
def test_the_records_do_not_depend_on_the_cuts_or_the_company(kind, training):
    def made(*types):
        task, record = design(*types, cues="AB", iti_s=[0.5, 3]), {"each_trial": 70}
        return condition(task=task, model={"kind": kind}, training=training, record=record)

    own, other = made(*MIXED), made(*MIXED[::-1])
    whole, pieces, records = trained(own, 3), [], None
    assert whole.trials.responses["trial"].tolist() == list(range(1, 71)) * 3
    while records is None or not records["finished"].all():
        company = [Cohort(other, range(2))] * (other.shape == own.shape)
        *_, advance = train([*company, Cohort(own, range(3), records)], most_blocks=3)
        records, pieces = advance.checkpoint, pieces + [advance.trials] * bool(advance.trials)
    assert records.tobytes() == whole.checkpoint.tobytes()
    for parts, expected in zip(zip(*pieces, strict=True), whole.trials, strict=True):
        assert trial_records.in_order(np.concatenate(parts)).tobytes() == expected.tobytes()


def test_a_network_that_stops_has_no_later_trials():
    made = condition("delay", training={"trials": 5000, "stop": "criterion"})
    advance = trained(made, 8)
    kept, blocks = advance.trials.responses, advance.checkpoint["blocks"]
    assert len(set(blocks)) > 1
    assert np.bincount(kept["network"]).tolist() == (blocks * made.block_trials).tolist()


def test_storage_follows_trials_and_not_gaps():
    sizes = {
        sum(part.nbytes for part in trained(made, 1).trials)
        for gaps in ([5, 5], [500, 500])
        for made in [condition("delay", task={"iti_s": gaps}, model=CSC, training={"trials": 50})]
    }
    assert len(sizes) == 1


def test_trials_and_blocks_exclude_each_other():
    with pytest.raises(InputError, match="give one of them"):
        condition("delay", training={"trials": 5, "blocks": 5})

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmtd_model.tasks.schedule import Purpose
from lstmtd_model.validation import InputError
from model_rigs import condition, design, drawn, trial_type


def onsets(cs):
    return np.flatnonzero(np.diff(cs.astype(int), prepend=0) > 0)


@given(
    st.sampled_from(["trace", "delay", "extended"]), st.integers(3, 30), st.integers(1, 50),
    st.integers(0, 20), st.integers(0, 2**53 - 1),
)  # fmt: skip
def test_a_block_is_gaps_and_trials_in_turn(paradigm, n, shortest, spread, seed):
    task = {"interval_s": n / 10, "iti_s": [shortest / 10, (shortest + spread) / 10]}
    cs, us, _, ends = (x[..., 0] for x in drawn(condition(paradigm, task=task, seed=seed)))
    lasts = {"trace": 2, "delay": n + 1, "extended": 2 * n}[paradigm]
    expected, over = np.zeros((3, len(us) + 200)), 0
    for start in onsets(cs[:, 0]):
        assert shortest <= start - over <= shortest + spread
        over = start + max(lasts, n + 1)
        expected[0, start : start + lasts] = expected[1, start + n] = expected[2, over - 1] = 1
    assert len(us) - over <= shortest + spread
    np.testing.assert_array_equal([cs[:, 0], us, ends], expected[:, : len(us)])


def gaps(made):
    cs = drawn(made, 400)[0][:, 0]
    return np.concatenate([np.diff(onsets(lane)) - 11 for lane in cs.T])


def test_uniform_gaps_take_each_length_equally():
    counts = np.bincount(gaps(condition("delay")))
    assert (len(counts), counts[:40].sum()) == (61, 0)
    assert abs(counts[40:] / counts[40:].mean() - 1).max() < 0.15


def test_exponential_gaps_have_a_flat_hazard():
    lengths = gaps(condition("delay", task={"iti_s": {"min_s": 1, "scale_s": 2, "max_s": 30}}))
    assert lengths.min() == 10
    for past in 10, 30:
        assert (lengths[lengths >= past] >= past + 20).mean() == pytest.approx(
            np.exp(-1), abs=0.025
        )


def test_networks_blocks_seeds_and_tests_each_get_their_own_trials():
    made = condition("delay")
    blocks = [drawn(made), drawn(made, block=2), drawn(made, purpose=Purpose.TEST)]
    blocks.append(drawn(condition("delay", seed=1)))
    assert len({us[:, k].tobytes() for _, us, _, _ in blocks for k in range(4)}) == 16


def test_a_paradigm_is_shorthand_for_a_design():
    spelled = condition(task=design(trial_type("x", "A", 1.0, off_s="reward")))
    np.testing.assert_equal(drawn(spelled), drawn(condition("delay")))


def test_trial_types_probabilities_and_sizes_are_drawn_as_asked():
    types = trial_type("a", "A", 1.0, weight=3, probability=0.4, size=0.25), trial_type("b", "B")
    cs, us, _, _ = drawn(condition(task=design(*types, cues="AB")), 300)
    a, b = cs.sum((0, 2)) / 11
    assert a / (a + b) == pytest.approx(0.75, abs=0.015)
    assert (us > 0).sum() / a == pytest.approx(0.4, abs=0.02)
    assert set(us.ravel()) == {0, 0.25}
    assert not us[cs[:, 0] == 0].any()


@pytest.mark.parametrize(
    ("time", "mean", "sd"),
    [
        ({"choice": [1, 1, 1, 3]}, 15, 8.66),
        ({"uniform": [1, 2]}, 15, 3.16),
        ({"normal": {"mean_s": 2, "sd_s": 0.5, "min_s": 2, "max_s": 4}}, 23.7, 3.1),
    ],
)
def test_reward_times_follow_their_distribution(time, mean, sd):
    cs, us, _, _ = drawn(condition(task=design(trial_type("a", "A", time, off_s=0.2))), 200)
    delays = []
    for k in range(200):
        paid = np.flatnonzero(us[:, k])
        delays.extend(paid - onsets(cs[:, 0, k])[: len(paid)])
    assert (np.mean(delays), np.std(delays)) == pytest.approx((mean, sd), abs=0.3)


@pytest.mark.parametrize(("p", "hazards"), [(1, [1 / 3, 1 / 2, 1]), (0.9, [0.3, 3 / 7, 3 / 4])])
def test_the_ideal_observer_predicts_the_hazard(p, hazards):
    time = {"uniform": [1, 1.2]}
    made = condition(task=design(trial_type("a", "A", time, off_s=0.2, probability=p)))
    latest = max(made.design.ideal_predictions, key=len)
    assert latest == pytest.approx(dict(zip([10, 11, 12], hazards, strict=True)))
    _, us, ideal, _ = drawn(made, 400)
    for level in np.unique(ideal):
        assert us[ideal == level].mean() == pytest.approx(level, abs=0.025)


@pytest.mark.parametrize(
    ("types", "test"),
    [
        ([trial_type("a", "A", 1.0), trial_type("b", "B")], "TrialTally"),
        ([trial_type("a", "A", 1.0, size=0.3)], "TrialTally"),
        ([trial_type("a", "A", 1.0), trial_type("b", "A")], "GainTally"),
        ([trial_type("a", "A", 1.0), trial_type("b", "A", 1.0, size=0.5)], "GainTally"),
        ([trial_type("a", "A", 1.0), trial_type("free", "", 1.0)], "GainTally"),
        ([trial_type("a", "A", 1.0, probability=0)], None),
        ([trial_type("free", "", 1.0)], None),
    ],
)
def test_the_frozen_test_fits_the_design(types, test):
    assert getattr(condition(task=design(*types, cues="AB")).test, "__name__", None) == test


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        (trial_type("a", "Z", 1.0), r"trial_types\[0\].cues\[0\].cue: unknown cue 'Z'"),
        (trial_type("a", "A", -1.0), r"trial_types\[0\].rewards\[0\].at_s: must be greater"),
        (trial_type("a", "A", 1.0, weight=0), "trial_types: the weights sum to 0"),
        (trial_type("a", "A", 300.0), "training.block_s: is too short .* at least 306.1"),
        (trial_type("a", "A", off_s="reward"), r"cues\[0\].off_s: the trial has no reward"),
        (trial_type("a", "A", {"uniform": [2, 1]}), r"at_s.uniform: runs from 2 s to 1 s"),
        (trial_type("a", "A", {"uniform": [1, 200]}), "over 1,024 distinct trials"),
        (trial_type("a", "A", {}), "exactly one of choice"),
        (trial_type("a", "A", 1.0, size=1.5), r"rewards\[0\].size: .* the kind 'value_lstm'"),
        (trial_type("a", "A", 1.0, size=0), "size: must not be 0"),
        (trial_type("a", "A", 1.0, after_onset_of="B"), "must have the cue 'B' exactly once"),
        (trial_type("a", "A", 1.0, "reward", after_offset_of="A"), "ends with the reward"),
        (trial_type("a", "A", off_s=None), "either this or duration_s"),
    ],
)
def test_a_design_that_contradicts_itself_is_refused_by_place(kind, place):
    with pytest.raises(InputError, match=place):
        condition(task=design(kind), training={"block_s": 240})

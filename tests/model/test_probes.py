import numpy as np
import pytest

from lstmtd_model import simulate
from lstmtd_model.measures.probe_trials import named_trials
from lstmtd_model.training import checkpoint
from model_rigs import condition, design, probed, trained, trial_type


@pytest.mark.parametrize(
    ("paradigm", "name", "cs_steps", "us_step"),
    [
        ("trace", "omission", 2, None),
        ("trace", "early", 2, 5),
        ("trace", "late", 2, 15),
        ("trace", "long_cs", 7, None),
        ("trace", "delay", 11, 10),
        ("trace", "extended", 20, 10),
        ("delay", "normal", 11, 10),
        ("delay", "omission", 11, None),
        ("delay", "early", 6, 5),
        ("delay", "late", 16, 15),
        ("delay", "unexpected", 0, 10),
        ("delay", "long_cs", 46, 10),
        ("delay", "trace", 2, 10),
        ("extended", "late", 20, 15),
        ("extended", "long_cs", 46, 10),
    ],
)
def test_named_trials(paradigm, name, cs_steps, us_step):
    trial = named_trials(condition(paradigm).task)[name]
    assert trial.spans == (((0, 0, cs_steps),) if cs_steps else ())
    assert trial.rewards == (((us_step, 1.0),) if us_step else ())


def test_early_and_late_round_halves_up():
    trials = named_trials(condition("trace", task={"interval_s": 0.5}).task)
    assert (trials["early"].rewards[0][0], trials["late"].rewards[0][0]) == (3, 8)


def test_a_probe_is_a_frozen_run_after_warm_up():
    made = condition("delay", training={"blocks": 20})
    records = trained(made).checkpoint
    trial = {"name": "x", "cs_spans_s": [[0, 0.2], [0.4, 0.7]], "us_at_s": [0.5, 1.2]}
    signals = probed(made, records, ["late", trial])[1, 3]
    cs = ("0" * 50 + "1" * 11) * 2 + "0" * 50 + "1100111".ljust(36, "0")
    us = ("0" * 60 + "1") * 2 + "0" * 50 + "0000010000001".ljust(36, "0")
    weights = made.shape.name_weights(checkpoint.kept_weights(records, made)[3])
    for name, values in simulate(weights, {}, cs, us, False, "float32").signals.items():
        np.testing.assert_array_equal(signals[name].ravel(), values[-36:].ravel())


def test_a_lesion_silences_its_cell_in_its_trial_alone():
    made = condition("delay", training={"blocks": 20}, model={"cells_per_block": 2})
    records = trained(made).checkpoint
    lesioned, intact = probed(made, records, [{"name": "x", "lesion": [2]}, "normal"])
    for signal in "cell_state", "cell_output":
        assert lesioned[signal].any((0, 1)).tolist() == [True, True, False, True]
    np.testing.assert_array_equal(intact, probed(made, records, ["normal"])[0])


def test_a_design_is_probed_with_its_own_types_and_any_compound():
    types = trial_type("A+", "A", 1.0), trial_type("B+", "B", 1.0, size=0.5)
    made = condition(task=design(*types, cues="AB"), model={"kind": "csc"})
    compound = {"name": "AB", "cues": [{"cue": cue, "off_s": 1} for cue in "AB"]}
    value = probed(made, trained(made).checkpoint, ["A+", "B+", compound])["value"]
    assert value[:, :, 9].mean(1) == pytest.approx([1, 0.5, 1.5], abs=0.05)


def test_the_normal_trial_is_the_commonest_with_a_cue_and_a_reward():
    types = [trial_type("free", "", 1.0, weight=9), trial_type("never", "A", 0.3, weight=0)]
    types += [trial_type("rare", "A", 0.5), trial_type("usual", "A", 1.0, weight=3)]
    trials = named_trials(condition(task=design(*types)).task)
    assert trials["normal"] == trials["usual"]

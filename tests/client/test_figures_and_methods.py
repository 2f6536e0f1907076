import numpy as np
import pandas as pd
import pytest

import lstmtd
from lstmtd import specs
from lstmtd.results import fetch_results
from lstmtd_model import simulate
from model_rigs import design, trial_type
from rigs import train

SHORT = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 20}}


def words(figure):
    return " ".join(figure.get_supxlabel().split())


def test_overlaid_probes_of_two_kinds_both_have_their_values(plain_lab):
    run = train(plain_lab, SHORT | {"networks": 3, "sweep": {"model.kind": ["lstm", "csc"]}})
    probes = {"a": run.probe("normal", condition=0), "b": run.probe("normal", condition=1)}
    figure = lstmtd.overlay(probes)
    (row,) = (ax for ax in figure.axes if ax.get_ylabel() == "Value, V")
    for line, probe in zip(row.lines[1:], probes.values(), strict=True):
        median = probe.to_xarray().value.median("network")[0]
        np.testing.assert_allclose(line.get_ydata(), median[: len(line.get_ydata())])
    assert words(figure).endswith(f"a: {probes['a'].data.population}. b: 3 of 3 networks.")


def test_conditions_that_read_alike_are_all_drawn(plain_lab):
    types = [[trial_type("same", "A", at)] for at in (0.5, 1.0)]
    run = train(plain_lab, SHORT | {"task": {"cues": ["A"]}, "sweep": {"task.trial_types": types}})
    for figure in run.plot(), run.plot_curves():
        names = [text.get_text() for text in figure.legends[0].texts]
        assert names == ["same (condition 0)", "same (condition 1)"]


def test_a_figure_of_very_many_trials_says_which_it_draws(plain_lab):
    probe = train(plain_lab, SHORT).probe([{"name": f"{k}"} for k in range(256)])
    assert "first 12 of 256 trials" in words(probe.plot())


def test_a_timeline_draws_every_task_of_a_sweep_and_every_phase():
    sweep = {"model.beta": [0, 1], "task.interval_s": [1, 3]}
    later = {"task": {"paradigm": "trace", "interval_s": 2}}
    axes = lstmtd.timeline(SHORT | {"sweep": sweep, "then": [later]}).axes
    assert [(ax.get_title("left").strip(), ax.patches[0].get_x()) for ax in axes] == [
        ("Phase 1: interval_s = 1: normal", 1),
        ("Phase 1: interval_s = 3: normal", 3),
        ("Phase 2: normal", 2),
    ]


def test_a_search_that_stopped_at_its_limit_is_drawn_as_a_bound(plain_lab):
    search = SHORT | {"networks": 8, "training": {"blocks": 60}}
    for rule, marker in ({"max_interval_s": 1.1}, ">"), ({"failures": 1, "increment_s": 9}, "o"):
        figure = train(plain_lab, search | {"search": rule}).plot_capacity()
        assert [line.get_marker() for line in figure.axes[0].lines] == [marker]
        assert ("lower bound" in words(figure)) == (marker == ">")


def test_methods_give_a_designs_times_and_sizes(plain_lab):
    kind = trial_type("tone", "A", {"uniform": [0.8, 1.2]}, off_s=0.6, probability=0.9, size=0.5)
    task = design(kind, iti_s={"min_s": 2, "scale_s": 3, "max_s": 20})
    text = train(plain_lab, SHORT | {"task": task}).methods()
    assert "A from 0 s to 0.6 s and a reward of size 0.5 with probability 0.9" in text
    assert "uniform from 0.8 to 1.2 s" in text
    assert "2 s plus an exponential wait of mean 3 s, up to 20 s" in text


def test_methods_give_each_condition_its_own_test(plain_lab):
    sweep = {"model.kind": ["csc", "lstm"], "task.reward_probability": [0, 0.5, 1]}
    run = train(plain_lab, SHORT | {"sweep": sweep})
    sentences = run.methods().split(". ")
    for index, p, test in (4, 0.5, "ideal observer"), (5, 1, "90% of trials"):
        (sentence,) = (text for text in sentences if test in text)
        assert sentence.startswith(
            f"Where model.kind was lstm and task.reward_probability was {p},"
        )
        assert f"{run.info.conditions[index].learned} of 2 did" in sentence
    assert "In conditions 0, 1, 2 and 3, no test of learning applied" in sentences


def test_later_phases_keep_their_labels(plain_lab, tmp_path):
    sweep = {"model.kind": ["lstm", "csc"], "task.interval_s": [1, 2]}
    phase = {"task": {"paradigm": "delay"}, "training": {"blocks": 2}}
    spec = SHORT | {"sweep": sweep, "then": [phase, phase | {"sweep": {"task.interval_s": [3]}}]}
    chain = [[run.wait(progress=False) for run in runs] for runs in plain_lab.submit_chain(spec)]
    last = plain_lab.experiment(chain[2][3].id)
    values = {"model.kind": "csc", "phase1.task.interval_s": 2, "task.interval_s": 3}
    assert last.info.conditions[0].values == values
    assert last.plot().legends[0].texts[0].get_text() == "interval_s = 2 in phase 1, interval_s = 3"
    last.save_bundle(tmp_path / "a.zip")
    assert plain_lab.import_bundle(tmp_path / "a.zip").info.conditions[0].values == values

    fetch_results(chain, specs.load(spec).probe).write(tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv").query("phase == 2")
    assert summary["model.kind"].tolist() == ["lstm", "lstm", "csc", "csc"]
    assert summary["phase1.task.interval_s"].tolist() == [1, 2, 1, 2]


def test_a_rested_network_is_quiet_until_the_cue(plain_lab):
    run = train(plain_lab, {"task": {"paradigm": "delay"}, "networks": 1})
    network, trial = plain_lab.network(f"{run.id}-0-0"), ("0011111111111000", "0000000000001000")
    result = simulate(network.weights, network.parameters, *trial, learn=False, rest_steps=50)
    assert result.signals["dopamine"][:2] == pytest.approx([0, 0], abs=0.03)
    assert result.signals["dopamine"][2] > 0.5

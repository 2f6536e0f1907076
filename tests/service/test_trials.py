"""Training trial by trial, and the newer kinds, through the service."""

import io

import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr

import lstmtd
from model_rigs import design, trial_type
from rigs import ROOT, fingerprint, train

KINDS = ["value_lstm", "microstimulus", "belief", "anccr"]
TWO = {"name": "two", "cues": [{"cue": "B", "off_s": 0.2}, {"cue": "A", "on_s": 0.5, "off_s": 0.7}]}
TASK = design(
    trial_type("half", "A", 1.0, probability=0.5),
    trial_type("=never", "A"),
    TWO | {"rewards": [{"at_s": 1.0, "size": 2}, {"at_s": 1.5}]},
    trial_type("blank", ""),
    cues="AB",
)


@pytest.fixture(scope="module")
def every(lab):
    spec = {"task": TASK, "networks": 18, "training": {"trials": 123}}
    return train(lab, spec | {"sweep": {"model.kind": KINDS}})


def test_each_network_has_a_row_for_each_trial(every):
    table = every.trials()
    assert (
        table.groupby(["condition", "network"]).trial.agg(list).tolist() == [[*range(1, 124)]] * 72
    )
    assert table.complete.all()
    kinds = table[["trial_type", "outcome", "reward"]].drop_duplicates().to_numpy().tolist()
    assert sorted(kinds) == [
        ["=never", "none", 0], ["blank", "none", 0], ["half", "omitted", 0],
        ["half", "rewarded", 1], ["two", "rewarded", 3],
    ]  # fmt: skip
    two, half = (table[table.trial_type == name] for name in ("two", "half"))
    assert two.dopamine_at_cue.equals(two.dopamine_at_cue_B)
    assert half.dopamine_at_cue.equals(half.dopamine_at_cue_A)
    assert two.dopamine_at_reward_2.notna().all()
    assert half.dopamine_at_cue_B.isna().all()
    assert (half.reward_at_s == 1).all()
    omitted = half[half.outcome == "omitted"].groupby("condition").dopamine_at_reward
    assert omitted.apply(lambda own: own.notna().mean()).tolist() == [1, 1, 1, 0]
    assert table[table.condition == 3].k.eq(0.01).all()
    one = every.trials(condition=2, network=17)
    pd.testing.assert_frame_equal(
        one, table[table.network == f"{every.id}-2-17"][one.columns].reset_index(drop=True)
    )


def test_the_curves_are_the_means_of_the_trials(every):
    table, curves = every.trials(2), every.curves(2, each=True, by_trial_type=True)
    means = table.groupby(["network", "trial_type", "block"]).dopamine_at_cue.mean().dropna()
    found = curves.set_index(["network", "trial_type", "block"]).dopamine_at_cue.dropna()
    np.testing.assert_allclose(found.sort_index(), means, atol=1e-6)


def test_pages_and_files_hold_the_same_table(every, http, tmp_path):
    table, path = every.trials(), f"experiments/{every.id}/trials"
    page = http.get(path, params={"limit": 17}).json()
    assert (
        http.get(page["next"].removeprefix("/v1/"))
        .json()["items"][0]["network_id"]
        .endswith("-0-17")
    )

    csv = pd.read_csv(io.BytesIO(http.get(f"{path}?format=csv").content))
    assert set(csv.trial_type) == {"'=never", "blank", "half", "two"}
    for name in "netcdf", "nwb":
        (tmp_path / name).write_bytes(http.get(f"{path}?format={name}").raise_for_status().content)
    with (
        xr.open_dataset(tmp_path / "netcdf", engine="h5netcdf") as data,
        pynwb.NWBHDF5IO(tmp_path / "nwb") as file,
    ):
        nwb = file.read()
        assert (
            nwb.trials["outcome"][:].tolist()
            == data.outcome.values.tolist()
            == table.outcome.tolist()
        )
        for name in "dopamine_at_reward", "dopamine_at_cue_B", "k":
            for values in csv[name], data[name], nwb.acquisition[name].data[:]:
                np.testing.assert_allclose(values, table[name], rtol=1e-6)
    assert http.get(f"{path}?format=png").content.startswith(b"\x89PNG")


def test_a_bundle_keeps_the_trials(every, lab, tmp_path):
    every.save_bundle(tmp_path / "all.zip")
    assert fingerprint(lab, lab.import_bundle(tmp_path / "all.zip")) == fingerprint(lab, every)


def test_the_heat_map_shows_dopamine_move_to_the_cue(lab, http):
    task = {"paradigm": "delay", "reward_probability": 0.8}
    run = train(lab, {"task": task, "model": {"kind": "csc"}, "training": {"trials": 300}})
    (item,) = http.get(f"experiments/{run.id}/acquisition").json()["items"]
    assert list(item["maps"]) == ["normal: rewarded", "normal: omitted"]
    paid, omitted = (
        pd.DataFrame(m["dopamine"], item["last_trial"], item["time_s"])
        for m in item["maps"].values()
    )
    assert (paid.iloc[0].idxmax(), paid.loc[300].idxmax(), omitted.loc[300].idxmin()) == (1, 0, 1)
    table = run.trials().query("trial > 297 and outcome == 'rewarded'")
    assert paid.loc[300, 1.0] == pytest.approx(table.dopamine_at_reward.median(), abs=1e-3)
    assert [ax.get_title() for ax in run.plot_trials().axes[:2]] == list(item["maps"])


def test_the_heat_map_marks_every_drawn_time_and_each_size(lab):
    cue = {"cue": "A", "on_s": {"choice": [0, 1]}, "duration_s": 0.2}
    puff = {"at_s": 0.5, "after_onset_of": "A", "size": -2, "probability": 0.5}
    task = design({"name": "puff", "cues": [cue], "rewards": [puff]}, trial_type("blank", ""))
    run = train(lab, {"task": task, "model": {"kind": "csc"}, "training": {"trials": 20}})
    maps = next(run.acquisition()).maps
    for own in maps["puff: aversive"], maps["puff: omitted"]:
        assert (own.cues_at_s, own.rewards_at_s, own.sizes) == ([0, 1], [0.5, 1.5], [-2, -2])
    figure = run.plot_trials()
    figure.draw_without_rendering()
    assert min(ax.get_position().width for ax in figure.axes[:3]) > 0.2


def test_long_training_keeps_its_first_trials_and_says_so(delay, lab):
    table = delay.trials(network=29)
    assert (len(table), table.complete.any()) == (1000, False)
    cut = table[table.outcome == "cut short"]
    assert len(cut)
    assert (cut.start_s > 238.9).all()
    assert cut.dopamine_at_reward.isna().all()
    assert "first 1,000 trials" in " ".join(delay.plot_trials().get_supxlabel().split())
    without = train(
        lab, {"task": {"paradigm": "delay"}, "training": {"blocks": 1}, "record": {"each_trial": 0}}
    )
    with pytest.raises(lstmtd.InvalidInput, match=r"record\.each_trial"):
        without.trials()


def test_probes_show_where_a_model_has_no_value(every):
    data = every.probe(["half", "omission"], condition=3).to_xarray().dopamine
    assert data.notnull().any("network").sum("time").values.tolist() == [2, 1]
    alone = {"name": "both", "cues": [{"cue": cue, "off_s": 0.2} for cue in "AB"]}
    figure = every.plot([alone])
    silent = [
        any(text.get_text() == "No value here" for text in ax.texts) for ax in figure.axes[1:]
    ]
    assert silent == [False, False, True, False]
    assert "ANCCR (k = 0.01, memory_s = " in " ".join(figure.get_supxlabel().split())


def test_each_kind_has_its_own_length_and_goes_on_in_a_later_phase(lab):
    first = {"task": design(trial_type("a", "A", 1.0), cues="AB"), "networks": 2}
    later = {"task": design(trial_type("b", "B", 0.5), trial_type("a", "A", 1.0), cues="AB")}
    spec = first | {"sweep": {"model.kind": ["csc", "belief", "anccr"]}}
    (parent,), children = lab.submit_chain(spec | {"then": [later | {"training": {"trials": 20}}]})
    assert (parent.spec.training.blocks, parent.spec.training.trials) == (None, None)
    own = [parent.condition(index).spec.training for index in range(3)]
    assert [(item.blocks, item.trials) for item in own] == [(500, None), (None, 5000), (None, 2000)]
    for child in children:
        at_cue = child.wait(progress=False).trials().groupby("trial_type").dopamine_at_cue.first()
        assert at_cue["a"] > at_cue["b"] + 0.15
    assert "20 trials, in blocks of" in children[1].methods()
    for run in children[2], parent:
        memory_s = run.condition(run.info.conditions[-1].index).spec.model.memory_s
        assert f"memory_s = {memory_s:g}" in children[2].methods()


def test_every_kind_predicts_a_recording(lab):
    folder = ROOT / "examples/recording"
    recording = lab.upload_recording(folder / "events.csv", cue="tone", reward="water")
    times, trace = pd.read_csv(folder / "photometry.csv").to_numpy().T
    run = train(
        lab,
        recording.spec()
        | {"networks": 4, "training": {"trials": 4000}, "sweep": {"model.kind": KINDS}},
    )
    for index, kind in enumerate(KINDS):
        found = recording.predict(
            run, condition=index, times_s=times, trace=trace, sensor_decay_s=0.3
        )
        assert found.fit.gain > 0
        assert found.trials().dopamine_at_cue.notna().all()
        assert (found.to_dataframe().dopamine.isna().mean() > 0.9) == (kind == "anccr")
        found.plot()


def test_an_estimate_names_a_model_that_suits_the_design(lab):
    def warnings(kind, **task):
        return lab.estimate(
            {"task": {"paradigm": "trace", **task}, "model": {"kind": kind}}
        ).warnings

    assert not warnings("lstm")
    for task in {"reward_probability": 0.5}, {"interval_s": 4}, {"background_rewards_per_s": 0.1}:
        assert "value_lstm" in warnings("lstm", **task)[0]
        assert not warnings("value_lstm", **task)

import numpy as np
import pandas as pd
import pytest

import lstmtd
from rigs import ROOT, train, weights

EVENTS = ROOT / "examples/recording/events.csv"
KINDS = ["lstm", "csc", "microstimulus"]


@pytest.fixture(scope="module")
def recording(lab):
    return lab.upload_recording(EVENTS, cue="tone", reward="water")


@pytest.fixture(scope="module")
def run(lab, recording):
    return train(lab, recording.spec() | {"sweep": {"model.kind": KINDS}})


def test_training_replays_the_recording_and_prediction_is_on_its_clock(lab, recording, run):
    events = pd.read_csv(EVENTS).groupby("event").onset_s
    prediction = recording.predict(run, condition=1)
    steps, trials = prediction.to_dataframe().set_index("time_s"), prediction.trials()
    assert steps.index[steps.us > 0].tolist() == events.get_group("water").tolist()
    assert trials.onset_s.tolist() == events.get_group("tone").tolist()
    assert trials.dopamine_at_cue.tolist() == steps.dopamine[trials.onset_s].tolist()
    assert trials.dopamine_at_cue.min() > 0.5
    assert trials.dopamine_at_reward[trials.reward_s.isna()].max() < -0.8
    assert prediction.data.provenance.input_hash == recording.info.input_hash

    one = recording.spec() | {"networks": 1, "training": {"blocks": 1}, "record": {"blocks": [1]}}
    replayed = train(lab, one).traces().query("part == 'block'")
    assert (
        np.diff(np.flatnonzero(replayed.us)).tolist() == np.diff(np.flatnonzero(steps.us)).tolist()
    )


def test_no_burst_comes_before_the_first_event(recording, run):
    steps = recording.predict(run, condition=0).to_dataframe()
    assert abs(steps.dopamine[: steps.cs.argmax()]).max() < 0.1 * steps.dopamine.max()


def test_learning_happens_on_a_copy(lab, recording):
    naive = train(
        lab, recording.spec("design") | {"model": {"kind": "csc"}, "training": {"blocks": 0}}
    )
    before = weights(lab, naive)
    frozen, learning = (recording.predict(naive, learn=learn).trials() for learn in (False, True))
    assert not frozen.dopamine_at_cue.any()
    assert learning.dopamine_at_cue.iloc[0] == 0
    assert learning.dopamine_at_cue.iloc[-1] > 0.5
    assert weights(lab, naive) == before


@pytest.mark.parametrize("truth", range(3), ids=KINDS)
def test_the_model_behind_a_noisy_trace_is_recovered(recording, run, truth):
    times = np.arange(0, 330, 1 / 20.4992)
    options = {"times_s": times, "sensor_decay_s": 0.3, "store": False}
    clean = recording.predict(run, condition=truth, **options).regressor().dopamine.to_numpy()
    trace = 5 + 3 * (
        clean + np.nanstd(clean) * np.random.default_rng(truth).normal(size=len(times))
    )
    fits = [recording.predict(run, condition=k, trace=trace, **options).fit for k in range(3)]
    assert np.argmax([fit.r_squared for fit in fits]) == truth
    assert (fits[truth].r_squared, fits[truth].gain) == pytest.approx((0.5, 3), rel=0.1)
    assert len({fit.samples for fit in fits}) == 1
    with pytest.raises(lstmtd.InvalidInput, match="on the recording's clock"):
        recording.predict(run, condition=truth, trace=trace, times_s=times + 9999)


def test_tables_and_arrays_read_as_the_file_does(lab, recording):
    table = pd.read_csv(EVENTS)
    assert (
        lab.upload_recording(table, cue="tone", reward="water").info.events == recording.info.events
    )
    arrays = {name: rows.to_numpy() for name, rows in table.groupby("event").onset_s}
    other = lab.upload_recording(arrays, cue="tone", reward="water", unit="s", cue_duration_s=2.2)
    assert other.info.events == recording.info.events
    assert {label.name: label.count for label in lab.inspect(table).labels}["tone"] == 40


def test_stored_predictions_thin_without_losing_a_burst_and_go_with_their_recording(lab, http, run):
    recording = lab.upload_recording(EVENTS, cue="tone", reward="water")
    prediction = recording.predict(run, condition=1)
    whole = prediction.to_dataframe().set_index("time_s").dopamine
    thin = http.get(f"predictions/{prediction.id}?max_points=400").json()["steps"]
    assert len(thin["time_s"]) <= 400 < len(whole)
    assert set(whole.index[abs(whole) > 0.5]) <= set(thin["time_s"])
    assert http.get("recordings?limit=1").json()["items"][0]["id"] == recording.id
    recording.delete()
    assert http.get(f"predictions/{prediction.id}").status_code == 404


def test_the_command_asks_by_option_and_gives_nothing_unless_a_network_learned(rig):
    server = rig.serve(max_upload_bytes=100_000)
    (rig.folder / "bare.csv").write_text("time,event\n1,cue\n2,reward\n7,cue\n8,reward\n")
    (rig.folder / "brief.toml").write_text("task.paradigm = 'delay'\ntraining.blocks = 1")
    command = "predict", "bare.csv", "--cue", "cue", "--reward", "reward", "--out", "out"
    assert "--unit: " in rig.run(*command).stderr
    assert "--paradigm: " in rig.run(*command, "--unit", "s").stderr
    done = rig.run(*command, "--unit", "s", "--paradigm", "delay", "--spec", "brief.toml")
    assert "0 of 30 networks learned" in done.stdout
    assert (done.returncode, (rig.folder / "out/prediction.csv").exists()) == (1, False)
    assert server.http.post("recordings", content=bytes(100_001)).status_code == 413


@pytest.mark.parametrize(("lags", "cued"), [([7.0, 11.5, 15.0], 0), ([9.0, 9.0, 9.1], 3)])
def test_free_rewards_are_not_filed_under_an_unrewarded_cue(plain_lab, lags, cued):
    plus = np.arange(10) * 40.0
    later = plus[:3] + 20 + lags
    events = {"plus": plus, "minus": plus + 20, "water": np.concatenate([plus + 1, later])}
    options = {"cue": ["plus", "minus"], "reward": "water", "unit": "s", "cue_duration_s": 0.5}
    task = plain_lab.upload_recording(events, **options).spec()["task"]
    names = [name for _, name in task["sequence"]]
    assert sum(name.startswith("minus, rewarded") for name in names) == cued
    assert sum(name.startswith("no cue") for name in names) == 3 - cued

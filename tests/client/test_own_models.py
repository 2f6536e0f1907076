"""A kind in a user's file works wherever a built-in does, and never runs another's weights."""

import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import xarray as xr

import lstmtd
from lstmtd import analyses
from rigs import ROOT, Rig, own_models, train, until, weights

EXAMPLES = ROOT / "examples/models"
DELAY = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 20}}
CASCADE = DELAY | {"model": {"kind": "leaky_cascade"}}
EDIT = "delta = us +", "delta = 0.5 * us +"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("own")) as rig:
        yield rig.serve(models=own_models())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_examples_learn_in_one_sweep_with_the_lstm(own, plain_lab):
    kinds = ["lstm", "critic_bias", "leaky_cascade"]
    spec = {"task": {"paradigm": "delay"}, "networks": 8}
    run = train(own.lab, spec | {"sweep": {"model.kind": kinds}, "model": {"length": 12}})
    assert weights(own.lab, run, 0) == weights(plain_lab, train(plain_lab, spec))
    assert [len(weights(own.lab, run, index)[0]["critic"]) for index in (0, 1)] == [4, 5]
    assert run.summary().learned[1] > 4
    assert pd.isna(run.summary().learned[2])

    probe = run.probe(["normal", "unexpected"], condition=2)
    assert probe.to_xarray().units.sizes["cue_length"] == 12
    expected, unexpected = (
        analyses.dopamine_responses(probe, trial).median() for trial in ("normal", "unexpected")
    )
    assert expected.cue > 0.3
    assert expected.reward < 0.8 < unexpected.reward

    labels = " ".join(ax.get_ylabel() + ax.get_title() for ax in run.plot().axes)
    assert "LSTM + bias" in labels
    assert "Leaky cascade" in labels
    assert "cascade of leaky units" in run.methods()
    assert "constant feature for the critic" in run.methods()
    assert f"{run.summary().learned[1]:.0f} of 8 for LSTM + bias" in run.methods()
    (ax,) = probe.plot("normal", signals="units_3").axes[1:]
    drawn = probe.to_xarray().units.sel(trial="normal")[0, :, 3]
    assert (ax.get_ylabel(), max(ax.lines[-1].get_ydata())) == ("Units 3", drawn.max())
    for draw in run.plot, run.plot_curves:
        lines = draw(colours={"Leaky cascade": "lime"}).axes[-1].lines
        assert lines[-1].get_color() == "lime"
    lesion = {"name": "cut", "lesion": [0]}
    assert not run.probe(lesion, condition=1).to_xarray().cell_state.isel(cell=0).any()
    with pytest.raises(lstmtd.InvalidInput, match="lesion"):
        run.probe(lesion, condition=2)


def test_chains_exports_and_predictions(own, tmp_path):
    lab, later = own.lab, {"task": {"paradigm": "delay", "reward_probability": 0}}
    (first,), (second,) = lab.submit_chain(CASCADE | {"then": [later]})
    cue = second.wait(progress=False).curves().dopamine_at_cue
    assert second.spec.model.kind == "leaky_cascade"
    assert "Before that, each of 4 networks trained for 20 blocks" in second.methods()
    assert abs(cue.iloc[-1]) < first.curves().dopamine_at_cue.iloc[-1] / 10

    probe = first.probe("normal")
    for result in probe, f"experiments/{first.id}/traces":
        for ending in "csv", "png", "nc":
            lab.download(result, tmp_path / f"{'p' if result is probe else 't'}.{ending}")
    assert all("units_15" in pd.read_csv(tmp_path / name) for name in ("p.csv", "t.csv"))
    saved = xr.open_dataset(tmp_path / "p.nc")
    assert saved.units.values == pytest.approx(probe.to_xarray().units.values)

    events = {"tone": [10.0, 18.5], "water": [11.0, 19.5]}
    recording = lab.upload_recording(events, cue="tone", reward="water", unit="s", paradigm="delay")
    assert len(recording.predict(first).trials()) == 2


def test_the_server_describes_them(own):
    listed = {item.name: item for item in own.lab.models()}
    assert list(listed)[-2:] == ["critic_bias", "leaky_cascade"]
    assert {p.name: p.default for p in listed["leaky_cascade"].parameters}["flow"] == 0.8
    schemas = own.http.get(f"{own.url}/openapi.json").json()["components"]["schemas"]
    assert "passes on at each step" in schemas["Model"]["properties"]["flow"]["description"]
    assert "leaky_cascade" in own.rig.output("models", url=own.url)
    assert "flow" in own.rig.output("models", "leaky_cascade", url=own.url)
    with pytest.raises(lstmtd.InvalidInput, match=r"model\.flwo.*flow"):
        own.lab.submit(DELAY | {"model": {"kind": "leaky_cascade", "flwo": 1}})
    with pytest.raises(lstmtd.InvalidInput, match=r"model\.length"):
        own.lab.submit(DELAY | {"model": {"kind": "leaky_cascade", "length": 1.5}})


def test_a_bundle_opens_without_its_model_and_brings_none(own, plain_lab, tmp_path):
    run = train(own.lab, CASCADE)
    probe = run.probe("normal")
    run.save_bundle(tmp_path / "own.zip")
    assert own.rig.run("verify", tmp_path / "own.zip", url=own.url).returncode == 0
    copy = plain_lab.import_bundle(tmp_path / "own.zip")
    assert weights(plain_lab, copy) == weights(own.lab, run)
    (stored,) = plain_lab.probes(experiment=copy.id)
    assert plain_lab.stored_probe(stored.id).data.trials == probe.data.trials
    assert "leaky_cascade" not in [item.name for item in plain_lab.models()]
    with pytest.raises(lstmtd.Conflict, match="not loaded"):
        copy.probe("normal")
    with pytest.raises(lstmtd.InvalidInput, match="LSTMTD_MODELS"):
        plain_lab.submit(CASCADE)


def test_after_an_edit_a_spec_trains_afresh_and_old_networks_are_refused(tmp_path):
    file, data = tmp_path / "mine.py", tmp_path / "data"
    shutil.copy(EXAMPLES / "leaky_cascade.py", file)
    with lstmtd.local(data, workers=1, models=file) as before:
        old = before.submit(CASCADE, reuse=True).wait(progress=False)
        probe, curves, methods = old.probe("normal"), old.curves(), old.methods()
        assert before.submit(CASCADE, reuse=True).id == old.id
        edit(file, *EDIT)
        # The first server still runs, as it would in a notebook, and each trains its own version.
        with lstmtd.local(data, workers=1, models=file) as after:
            new = after.submit(CASCADE, reuse=True)
            more = before.submit(CASCADE | {"seed": 1})
            assert new.wait(60, progress=False).id != old.id
            halved = list(curves.dopamine_at_cue / 2)
            assert list(new.curves().dopamine_at_cue) == pytest.approx(halved)
            assert more.wait(60, progress=False).curves().dopamine_at_cue.iloc[-1] > 0.4
            with pytest.raises(lstmtd.Conflict, match="have changed") as refusal:
                after.experiment(old.id).probe("normal")
            assert refusal.value.problem.type.endswith("model-unavailable")
            with pytest.raises(lstmtd.ApiError, match="have changed"):
                after.submit(DELAY | {"start_from": old.id})

    file.unlink()
    with lstmtd.local(data, workers=1) as lab:
        run = lab.experiment(old.id)
        pd.testing.assert_frame_equal(run.curves(), curves)
        assert (run.methods(), "units_0" in run.traces()) == (methods, True)
        assert lab.stored_probe(probe.id).data.trials == probe.data.trials
        lab.download(f"probes/{probe.id}", tmp_path / "probe.png")
        run.save_bundle(tmp_path / "old.zip")


def test_an_edit_to_a_built_in_is_noticed_too(rig):
    """Networks of release 0.1 have no fingerprint of their own."""
    folder = ROOT / "tests/released/0.1.0"
    shutil.copytree(ROOT / "model/lstmtd_model", rig.folder / "edited/lstmtd_model")
    edit(rig.folder / "edited/lstmtd_model/kinds/lstm.py", "i * g + f", "i * g + 0.9 * f")
    before = rig.serve(workers=1)
    old = before.lab.submit(DELAY, reuse=True).wait(progress=False)
    before.kill()
    lab = rig.serve(workers=1, PYTHONPATH=rig.folder / "edited").lab
    assert lab.submit(DELAY, reuse=True).id != old.id
    for run in lab.experiment(old.id), lab.import_bundle(folder / "types.zip"):
        assert len(run.curves())
        with pytest.raises(lstmtd.Conflict, match="equations of the model 'lstm' have changed"):
            run.probe("normal", condition=0, networks="all")


def test_run_takes_the_file_and_check_model_reads_it(rig):
    file = rig.folder / "mine.py"
    shutil.copy(EXAMPLES / "leaky_cascade.py", file)
    (rig.folder / "spec.json").write_text(json.dumps(CASCADE))
    rig.output("run", "spec.json", "--models", "mine.py")
    assert "units" in (rig.folder / "results/spec/probes.csv").read_text()
    assert "leaky_cascade is sound" in rig.output("check-model", "mine.py")
    edit(file, "(weights.w * x).sum()", "np.log(x).sum()")
    commands = ["check-model", "mine.py"], ["run", "spec.json", "--models", "mine.py"]
    with ThreadPoolExecutor() as threads:
        for done in threads.map(lambda command: rig.run(*command), commands):
            assert done.returncode != 0
            assert "mine.py, line 40" in done.stderr
            assert "Traceback" not in done.stderr


def test_an_installed_package_adds_its_kinds(rig):
    site = rig.folder / "site"
    (site / "mine-1.dist-info").mkdir(parents=True)
    (site / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "mine-1.dist-info/entry_points.txt").write_text("[lstmtd.models]\nmine = mine\n")
    shutil.copy(EXAMPLES / "leaky_cascade.py", site / "mine.py")
    server = rig.serve(workers=1, PYTHONPATH=site)
    run = train(server.lab, CASCADE)
    table = server.http.post(f"experiments/{run.id}/probes?format=csv", json={}).text
    assert pd.read_csv(io.StringIO(table)).units_0.max() == 1


@pytest.mark.system
def test_a_worker_without_the_model_gets_none_of_its_work(rig, own):
    file = rig.folder / "edited.py"
    shutil.copy(EXAMPLES / "leaky_cascade.py", file)
    edit(file, *EDIT)
    rig.cluster(workers=1)
    rig.worker(models=file)
    server = rig.serve(models=own_models())
    until(lambda: server.http.get("health").json()["workers"] == 2)
    run = server.lab.submit(CASCADE)
    train(server.lab, DELAY)
    assert "leaky_cascade" in until(lambda: run.refresh().info.stalled)
    assert run.info.progress == 0
    rig.worker(models=own_models())
    expected = weights(own.lab, train(own.lab, CASCADE))
    assert weights(server.lab, run.wait(120, progress=False)) == expected

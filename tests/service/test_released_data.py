"""What release 0.1.0 stored opens whole. tests/released/make.py made these files with it."""

import json
import shutil

import pandas as pd
import pytest

import lstmtd
from rigs import ROOT, Rig, weights

FOLDER = ROOT / "tests/released/0.1.0"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("released")) as rig:
        shutil.copyfile(FOLDER / "lstmtd.sqlite", rig.folder / "old.db")
        yield rig.serve(database_url=f"sqlite:///{rig.folder}/old.db")


@pytest.mark.parametrize("source", ["database", "bundle", "bundle, saved again"])
@pytest.mark.parametrize("name", ANSWERS["experiments"])
def test_an_experiment_opens_whole_and_probes_to_the_same_bits(upgraded, tmp_path, name, source):
    lab, expected = upgraded.lab, ANSWERS["experiments"][name]
    run = lab.experiment(expected["id"])
    if source != "database":
        run = lab.import_bundle(FOLDER / f"{name}.zip")
    if source == "bundle, saved again":
        run.save_bundle(tmp_path / "again.zip")
        run = lab.import_bundle(tmp_path / "again.zip")
    stored = {probe.data.condition: probe for probe in map(lab.stored_probe, ids(lab, run))}

    for item, then in zip(run.info.conditions, expected["conditions"], strict=True):
        assert weights(lab, run, item.index) == then["weights"]
        assert len(run.traces(item.index)) == then["recorded_steps"]
        again = run.probe("omission", condition=item.index, networks="all", store=False)
        assert again.data.trials == stored[item.index].data.trials == then["trials"]
        assert stored[item.index].data.population == "2 of 2 networks"
        curves, old = run.curves(item.index, each=True), pd.DataFrame(then["curves"], dtype=float)
        if name == "types":  # which has a late cue, so that the old measure was not at the cue
            assert curves.dopamine_at_cue.isna().all()
            old = old.rename(columns={"dopamine_at_cue": "dopamine_at_trial_start"})
        pd.testing.assert_frame_equal(curves[old.columns], old.set_axis(curves.index), atol=1e-9)


def ids(lab, run):
    return [item.id for item in lab.probes(experiment=run.id)]


def test_old_curves_do_not_pass_for_the_new_measures(upgraded):
    run = upgraded.lab.experiment(ANSWERS["experiments"]["types"]["id"])
    titles = [ax.get_title() for ax in run.plot_curves().axes]
    assert "Dopamine at trial start" in titles
    assert "Dopamine at cue" not in titles
    with pytest.raises(lstmtd.Error, match="no curves by trial type"):
        run.curves(by_trial_type=True)
    path = f"experiments/{run.id}/curves?format=csv"
    assert "dopamine_at_trial_start" in upgraded.http.get(path).text
    assert upgraded.http.get(f"{path}&by_trial_type=true").status_code == 422


def test_predictions_and_keys_come_along(upgraded):
    prediction = upgraded.lab.stored_prediction(ANSWERS["prediction"]["id"])
    assert prediction.data.steps.dopamine == ANSWERS["prediction"]["dopamine"]
    assert upgraded.http.get(f"predictions/{prediction.id}?format=png").is_success
    # This is a write key, which that release let take the name "admin".
    lesser = upgraded.rig.client(upgraded.url, ANSWERS["key"])
    assert lesser.delete(f"experiments/{prediction.data.experiment_id}").status_code == 403


def test_stored_microstimulus_networks_stay_linear(upgraded):
    lab = upgraded.lab
    runs = [lab.experiment(item["id"]) for item in ANSWERS["experiments"].values()]
    details = ((run, run.condition(item.index)) for run in runs for item in run.info.conditions)
    run, stored = next(pair for pair in details if pair[1].model.name == "microstimulus")
    assert (stored.spec.model.rectified, stored.spec.model.microstimuli) == (False, 6)
    parent = {"experiment": run.id, "condition": stored.index}
    child = lab.submit({"start_from": parent, "task": stored.spec.task, "training": {"blocks": 1}})
    assert child.wait(progress=False).condition().spec.model == stored.spec.model
    with pytest.raises(lstmtd.InvalidInput, match="train it again"):
        run.trials()

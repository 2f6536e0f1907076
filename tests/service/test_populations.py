"""Every result says which networks it is of, and how far they had trained."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import lstmtd
from lstmtd import analyses
from model_rigs import design, trial_type
from rigs import ROOT, train, until, weights

DELAY = {"task": {"paradigm": "delay"}}
EVENTS = ROOT / "examples/recording/events.csv"


@pytest.fixture(scope="module")
def recording(lab):
    return lab.upload_recording(EVENTS, cue="tone", reward="water")


def words(figure):
    return " ".join(figure.get_supxlabel().split())


def test_a_learned_minority_does_not_stand_for_the_population(lab, http, recording):
    task = design(trial_type("cued", "A", 1.0), trial_type("free", "", 0.0))
    run = train(lab, {"task": task, "networks": 64})
    learned = run.info.conditions[0].learned
    assert 0 < learned < 32
    default, everyone, few = (run.probe("cued", networks=n) for n in (None, "all", "learned"))
    assert default.data.trials == everyone.data.trials
    responses = [analyses.dopamine_responses(p, "cued").cue.median() for p in (default, few)]
    assert 2 * responses[0] < responses[1]

    said = f"64 of 64 networks ({learned} learned)"
    assert default.data.population == recording.predict(run).data.population == said
    assert said in words(default.plot()) in words(run.plot("cued"))
    assert said in words(recording.predict(run).plot())
    assert http.post(f"experiments/{run.id}/probe-summaries", json={}).json()["population"] == said
    assert few.data.population == f"{learned} of 64 networks (those that learned)"
    assert set(few.to_dataframe()[["networks_used", "networks_total"]].stack()) == {learned, 64}
    table = pd.read_csv(io.BytesIO(http.get(f"probes/{few.id}?format=csv").content))
    assert json.loads(table.selection[0]).items() >= {"used": learned, "total": 64}.items()


def test_a_learned_majority_does(delay):
    assert delay.probe("normal").data.population == "29 of 30 networks (those that learned)"


def test_each_network_says_which_block_its_kept_weights_are_from(lab):
    run = train(lab, DELAY | {"networks": 32, "training": {"blocks": 60}})
    networks = run.networks()
    assert run.probe(networks="all").data.kept_blocks == networks.kept_block.tolist()
    earlier = networks[networks.kept_block < 60].iloc[0]
    then = train(lab, DELAY | {"networks": 32, "training": {"blocks": int(earlier.kept_block)}})
    assert lab.network(earlier.name).weights == weights(lab, then, count=32)[earlier["index"]]


def test_unfinished_training_is_said_in_the_data_and_not_predicted_unasked(server, lab, recording):
    run = lab.submit(DELAY | {"networks": 2, "training": {"blocks": 10**6}})
    until(lambda: run.refresh().info.progress)
    for status in "running", "cancelled":
        with pytest.raises(lstmtd.Conflict, match=f'is {status} at .*"unfinished": true'):
            recording.predict(run)
        run.cancel()
    blocks = int(run.networks().blocks.max())
    said = f"unfinished training (cancelled at {blocks:,} of 1,000,000 blocks)"
    for result in run.probe("normal"), recording.predict(run, unfinished=True):
        training = result.data.provenance.training
        assert (training.status, training.blocks_trained) == ("cancelled", (blocks, blocks))
        assert said in words(result.plot())
        assert np.allclose(result.to_dataframe().training_progress, blocks / 10**6)
    assert "unfinished training (cancelled" in words(run.plot_curves())

    command = "predict", EVENTS, "--cue", "tone", "--reward", "water", "--experiment", run.id
    assert "--unfinished" in server.rig.run(*command).stderr
    assert said in server.rig.output(*command, "--unfinished", "--all", "--out", "unfinished")

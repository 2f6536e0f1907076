from contextlib import closing

import pytest
import sqlalchemy as sa

import lstmtd
from lstmtd_service.settings import Settings
from lstmtd_service.store import tables
from lstmtd_service.store.database import Database
from rigs import ROOT, train

SHORT = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 30}}
EVENTS = ROOT / "examples/recording/events.csv"


@pytest.fixture(scope="module")
def labs(server):
    keys = [server.rig.output("keys", "create", owner).strip() for owner in ("rig-a", "rig-b")]
    return [server.rig.enter_context(lstmtd.connect(server.url, key)) for key in keys]


def rows_of(server, run):
    environment = server.rig.environment
    settings = Settings(
        data_dir=environment["LSTMTD_DATA_DIR"], database_url=environment.get("LSTMTD_DATABASE_URL")
    )
    query = sa.select(sa.func.count()).where(tables.cohorts.c.experiment_id == run.id)
    with closing(Database(settings)) as database, database.read() as connection:
        return connection.execute(query).scalar_one()


def test_other_owners_results_and_links_outlive_an_experiment(server, labs):
    (ours, theirs), stranger = labs, server.rig.client(server.url)
    run = train(ours, SHORT)
    own, own_link = run.probe("normal"), ours.share(f"experiments/{run.id}/curves")
    seen = theirs.experiment(run.id)
    probe = seen.probe("normal")
    prediction = theirs.upload_recording(EVENTS, cue="tone", reward="water").predict(seen)
    shared = [
        f"probes/{probe.id}?format=csv",
        f"probes/{own.id}",
        f"experiments/{run.id}/traces?format=csv",
        f"networks/{run.id}-0-1",
    ]
    links = [theirs.share(path) for path in shared]
    before = [stranger.get(link.url).content for link in links]
    run.delete()

    assert theirs.stored_probe(probe.id).data == probe.data
    assert theirs.stored_prediction(prediction.id).data == prediction.data
    assert [stranger.get(link.url).content for link in links] == before
    assert [item.id for item in ours.probes(experiment=run.id)] == [probe.id]
    assert stranger.get(own_link.url).status_code == 404
    assert {server.http.get(path).status_code for path in shared[1:]} == {404}
    assert rows_of(server, run)
    for link in links:
        theirs.revoke(link.id)
    assert not rows_of(server, run)


def test_other_owners_predictions_outlive_a_recording(labs):
    ours, theirs = labs
    run, recording = train(ours, SHORT), ours.upload_recording(EVENTS, cue="tone", reward="water")
    recording.predict(run)
    prediction = theirs.recording(recording.id).predict(run)
    recording.delete()
    assert [item.id for item in ours.predictions(recording=recording.id)] == [prediction.id]
    assert theirs.stored_prediction(prediction.id).data == prediction.data


def test_stored_results_are_listed_in_pages_and_deleted_by_their_owner(server, labs):
    ours, theirs = labs
    run, recording = train(ours, SHORT), ours.upload_recording(EVENTS, cue="tone", reward="water")
    probes, prediction = [run.probe("normal").id for _ in range(3)], recording.predict(run).id
    page = server.http.get(f"probes?experiment={run.id}&limit=2").json()
    items = page["items"] + server.http.get(page["next"].removeprefix("/v1/")).json()["items"]
    assert [item["id"] for item in items] == probes[::-1]
    with pytest.raises(lstmtd.NotAllowed):
        theirs.delete_probe(probes[0])
    for kind, key in (
        ("probes", probes[0]),
        ("predictions", prediction),
        ("recordings", recording.id),
    ):
        assert key in server.rig.output(kind, "list")
        server.rig.output(kind, "delete", key)
        assert server.http.get(f"{kind}/{key}").status_code == 404

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from lstmtd_service.settings import Settings
from lstmtd_service.store.schema import open_database
from lstmtd_service.store.tables import metadata
from rigs import ROOT, fingerprint, train, until, weights

REVISIONS = sorted(path.name[:4] for path in ROOT.glob("migrations/*/versions/0*.py"))
SPEC = {"task": {"paradigm": "delay"}, "networks": 8, "training": {"blocks": 14_000}}


def test_models_and_migrations_do_not_drift(either_rig):
    url = either_rig.environment.get("LSTMTD_DATABASE_URL")
    settings = Settings(data_dir=either_rig.folder, database_url=url)
    with closing(open_database(settings)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_database_of_each_schema_is_upgraded_read_and_resumed(rig, revision):
    expected = json.loads((ROOT / f"tests/databases/{revision}.json").read_text())
    shutil.copyfile(ROOT / f"tests/databases/{revision}.sqlite", rig.folder / "old.db")
    lab = rig.serve(database_url=f"sqlite:///{rig.folder}/old.db").lab
    finished = lab.experiment(expected["finished"])
    assert weights(lab, finished) == expected["weights"]
    assert finished.curves().dopamine_at_cue_mean.tolist() == expected["dopamine_at_cue"]
    assert len(finished.traces()) == expected["recorded_steps"]
    assert lab.stored_probe(expected["probe"]).data.trials == expected["trials"]
    assert finished.probe("normal", networks="all").data.network_ids
    unfinished = lab.experiment(expected["unfinished"])
    assert len(lab._transport.send("GET", f"experiments/{finished.id}/study").json()["items"]) == 2
    assert 0 < unfinished.info.progress < 1
    unfinished.resume().wait(progress=False)
    kept, again = revision >= "0003", train(lab, unfinished.spec)  # single trials, that is
    assert fingerprint(lab, unfinished, kept) == fingerprint(lab, again, kept)


@pytest.mark.parametrize(
    ("script", "cure"),
    [
        ("CREATE TABLE alembic_version AS SELECT '9999' AS version_num", "pip install --upgrade"),
        ("CREATE TABLE mice (name)", "LSTMTD_DATA_DIR=NEW_FOLDER lstmtd serve"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(rig, script, cure):
    path = rig.folder / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = path.read_bytes()
    for command in "serve --port 0", "list":
        done = rig.run(*command.split(), database_url=f"sqlite:///{path}")
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert cure in done.stderr
    assert path.read_bytes() == before


@pytest.mark.system
def test_another_engine_restarts_unfinished_experiments_and_keeps_finished_ones(either_rig):
    old = either_rig.serve(
        **either_rig.patched("import lstmtd_model.versions as v; v.ENGINE_VERSION = 0")
    )
    finished, unfinished = train(old.lab, SPEC), old.lab.submit(SPEC)
    until(lambda: unfinished.refresh().info.progress)
    old.kill()
    lab = either_rig.serve().lab
    finished, restarted = (
        lab.experiment(finished.id),
        lab.experiment(unfinished.id).wait(progress=False),
    )
    assert (finished.info.engine_version, finished.info.notes) == (0, [])
    assert "Restarted from block 0" in restarted.info.notes[0]
    assert fingerprint(lab, restarted) == fingerprint(lab, finished)


@pytest.mark.system
def test_a_backup_taken_in_mid_training_resumes_to_the_same_bits(either_rig, request):
    rig, lab = either_rig, either_rig.serve().lab
    run = lab.submit(SPEC | {"training": {"blocks": 25_000}, "networks": 2})
    until(lambda: run.refresh().info.progress)
    rig.output("backup", "copy")
    assert "exists already" in rig.run("backup", "copy").stderr
    url = f"sqlite:///{rig.folder}/copy"
    if "LSTMTD_DATABASE_URL" in rig.environment:
        url = request.getfixturevalue("postgres").new_database()
        subprocess.run(["pg_restore", "--dbname", url, rig.folder / "copy"], check=True)
    restored = rig.serve(database_url=url).lab
    copy = restored.experiment(run.id).wait(progress=False)
    assert fingerprint(restored, copy) == fingerprint(lab, run.wait(progress=False))

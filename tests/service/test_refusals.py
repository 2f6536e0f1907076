import inspect
import re
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

import lstmtd
from lstmtd_model.specs.experiment import Chain
from lstmtd_model.studies import sweep
from lstmtd_model.validation import OverLimit
from lstmtd_service import errors
from lstmtd_service.api.problems import type_of
from lstmtd_service.experiments.admission import admit_chain
from lstmtd_service.settings import Settings
from lstmtd_service.store.schema import open_database
from model_rigs import design, trial_type
from rigs import KEY, ROOT

REPLAY = design(trial_type("a", "A", 1.0), sequence=[[1.5, "a"]] * 5000)


@pytest.mark.parametrize(
    ("path", "detail"),
    [
        ("experiments?tags=subject:m12", "tags: unknown query parameter; did you mean 'tag'?"),
        ("experiments?status=failed&status=queued", "status: is given twice"),
        ("experiments/ID/curves?formats=csv", "did you mean 'format'?"),
        ("experiments/ID/traces?condition=0&condition=1", "condition: is given twice"),
        ("experiments/ID/methods?condition=0", "this route takes none"),
        ("experiments?owner=", "owner: has no value"),
    ],
)
def test_a_query_parameter_is_never_ignored(http, delay, path, detail):
    answer = http.get(path.replace("ID", delay.id))
    assert (answer.status_code, detail in answer.json()["detail"]) == (422, True)


def test_every_route_refuses_unknown_and_repeated_parameters(plain_server):
    http = plain_server.http
    for path, methods in http.get(f"{plain_server.url}/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            given = [p for p in operation.get("parameters", ()) if p["in"] == "query"]
            for name in ["typo", *(p["name"] for p in given if p["schema"].get("type") != "array")]:
                address = f"{re.sub(r'{.*?}', '0', path[4:])}?{name}=1&{name}=1"
                (error,) = http.request(method, address, json={}).json()["errors"]
                assert error["field"] == name
                assert ("unknown" if name == "typo" else "twice") in error["message"]


def test_each_kind_of_problem_has_its_own_documented_type(http, delay):
    answers = {
        "not-found": http.get("experiments/nobody"),
        "no-such-route": http.get("nothing"),
        "method-not-allowed": http.put("experiments"),
        "unauthorized": http.get("experiments", headers={"Authorization": "Bearer wrong"}),
        "invalid-input": http.post("experiments", json={}),
        "over-limit": http.post("experiments", json={"task": {}, "networks": 10**6}),
        "not-a-search": http.get(f"experiments/{delay.id}/capacities"),
    }
    for name, answer in answers.items():
        assert answer.json()["type"] == f"urn:lstmtd:problem:{name}"
    kinds = [kind for _, kind in inspect.getmembers(errors, inspect.isclass) if kind.status >= 400]
    names = [*answers, *(type_of(kind).rpartition(":")[2] for kind in kinds)]
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs/http.md").read_text()] == []


@pytest.mark.parametrize(
    ("spec", "limit", "most"),
    [
        ({"task": REPLAY, "sweep": {"seed": list(range(20_000))}}, "SPEC_BYTES", 2000),
        (
            {"task": REPLAY, "sweep": {"task.cues": [["A", name] for name in "BCDEFGHIJK"]}},
            "DESIGN_SIZE",
            5,
        ),
    ],
)
def test_a_heavy_sweep_is_refused_before_most_of_it_is_worked_out(monkeypatch, spec, limit, most):
    made, vary = [], sweep.vary
    monkeypatch.setattr(sweep, "vary", lambda *given: made.append(1) or vary(*given))
    with pytest.raises(OverLimit, match=f"LSTMTD_MAX_{limit}"):
        admit_chain(Chain(networks=1, **spec), Settings(max_design_size=120_000), None)
    assert len(made) <= most


def test_an_estimate_counts_compiling(plain_lab):
    spec = {"task": {"paradigm": "delay"}, "networks": 1, "training": {"blocks": 1}}
    large = plain_lab.estimate(spec | {"model": {"memory_blocks": 16, "cells_per_block": 4}})
    assert large.core_seconds >= large.compile_seconds > 10 * plain_lab.estimate(spec).core_seconds


def test_a_key_is_never_printed(plain_server):
    with lstmtd.connect(plain_server.url, f" {KEY}\r\n") as lab:
        assert lab.estimate({"task": {"paradigm": "delay"}}).networks == 30
    for key in "secret\nsecret", "secret\x00", "secreté":
        with pytest.raises(lstmtd.InvalidInput, match="one line") as caught:
            lstmtd.connect(plain_server.url, key)
        assert "secret" not in repr(caught.value)


def test_a_lesser_key_cannot_take_the_admins_name(rig):
    assert "server's own key" in rig.run("keys", "create", "admin").stderr


def test_only_a_database_that_is_away_or_busy_is_called_so(either_rig, monkeypatch):
    monkeypatch.setattr("lstmtd_service.store.database._PATIENCE_S", 1)
    url = either_rig.environment.get("LSTMTD_DATABASE_URL")
    with closing(open_database(Settings(data_dir=either_rig.folder, database_url=url))) as database:
        ours = ["SELECT nonsense FROM experiments"] + ["SELECT repeat('x', 2000000000)"] * bool(url)
        for statement in ours:
            with pytest.raises(sa.exc.DBAPIError), database.read() as connection:
                connection.exec_driver_sql(statement)
        if url:
            clash = "DO $$ BEGIN RAISE 'deadlock detected' USING ERRCODE = '40P01'; END $$"
            with (
                pytest.raises(errors.DatabaseBusy, match="deadlock"),
                database.write() as connection,
            ):
                connection.exec_driver_sql(clash)
        else:
            with closing(sqlite3.connect(database.file)) as other:
                other.execute("BEGIN IMMEDIATE")
                with pytest.raises(errors.DatabaseBusy, match="locked"), database.write():
                    pass

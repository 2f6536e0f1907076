import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lstmtd
from lstmtd_model import simulate
from rigs import fingerprint, train, until, weights

DELAY = {"task": {"paradigm": "delay"}}
SHORT = DELAY | {"networks": 5, "training": {"blocks": 12}}
ENDLESS = DELAY | {"networks": 64, "training": {"blocks": 50_000}, "record": {"networks": 0}}


def test_an_experiment_from_post_to_result(http):
    posted = http.post(
        "experiments", json=DELAY | {"name": "<b>Ünï</b>", "tags": {"subject": "m12"}}
    )
    assert posted.status_code == 202
    assert posted.headers["location"] == f"/v1/experiments/{posted.json()['id']}"
    done = http.get(posted.headers["location"].removeprefix("/v1/"), params={"wait": 100}).json()
    assert (done["status"], done["progress"], done["name"]) == ("succeeded", 1, "<b>Ünï</b>")
    assert done["network_steps"] == 30 * 550 * 2400
    assert done["spec"]["training"] == {
        "blocks": 500,
        "trials": None,
        "block_s": 240,
        "stop": "budget",
        "keep": "passed",
    }
    networks = http.get(f"experiments/{done['id']}/networks").json()["items"]
    blocks = [item["criterion_block"] for item in networks if item["criterion_block"]]
    assert done["conditions"] == [
        {"index": 0, "values": {}, "networks": 30, "finished": 30, "diverged": 0}
        | {"reached_criterion": len(blocks), "median_blocks_to_criterion": np.median(blocks)}
        | {"learned": sum(item["learned"] for item in networks)}
    ]
    assert done["conditions"][0]["learned"] >= 25


@pytest.mark.parametrize(
    ("body", "field", "cure"),
    [
        ({}, "task", "required"),
        ({"task": {}}, "task", "needs a paradigm"),
        (DELAY | {"model": {"beta": float("nan")}}, "model.beta", "finite"),
        (DELAY | {"model": {"beta": -1}}, "model.beta", "greater than or equal to 0"),
        (DELAY | {"model": {"beta": True}}, "model.beta", "must be a number"),
        (DELAY | {"model": {"memory_blocks": 17}}, "model.memory_blocks", "16"),
        (DELAY | {"model": {"alpha_ltsm": 1}}, "model.alpha_ltsm", "did you mean 'alpha_lstm'"),
        (DELAY | {"model": {"kind": "csc", "beta": 1}}, "model.beta", "no effect"),
        (DELAY | {"netwrks": 3}, "netwrks", "did you mean 'networks'"),
        (DELAY | {"networks": 10**12}, "networks", "less than"),
        (DELAY | {"seed": 2**53}, "seed", "less than"),
        (DELAY | {"name": "a\x00b"}, "name", "one line"),
        (DELAY | {"name": "\ud800"}, "name", "unicode"),
        ({"task": {"paradigm": "delai"}}, "task.paradigm", "'delay'"),
        ({"task": {"paradigm": "delay", "interval_s": 1.25}}, "task.interval_s", "1.2 or 1.3"),
        ({"task": {"paradigm": "trace", "cs_duration_s": 2}}, "task.cs_duration_s", "'extended'"),
        ({"task": {"paradigm": "delay", "cs_duration_s": 0.5}}, "task.cs_duration_s", "1 or 1.1"),
        ({"task": {"paradigm": "delay", "iti_s": [6, 4]}}, "task.iti_s", "shorter first"),
        (DELAY | {"sweep": {"model.betta": [1]}}, "sweep.model.betta", "'model.beta'"),
        (DELAY | {"sweep": {"model.beta": [1, -1]}}, "sweep.model.beta", "got -1"),
        (DELAY | {"record": {"blocks": [501]}}, "record.blocks", "500"),
        (DELAY | {"start_from": "nobody"}, "start_from", "no experiment"),
    ],
)
def test_bad_input_names_field_and_cure_and_stores_nothing(http, body, field, cure):
    before = http.get("experiments?limit=1").json()["items"]
    answer = http.post("experiments", content=json.dumps(body))
    assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")
    (error,) = answer.json()["errors"]
    assert error["field"] == field
    assert cure in error["message"]
    assert [i["id"] for i in http.get("experiments?limit=1").json()["items"]] == [
        i["id"] for i in before
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"task":', "line 1"),
        (b'{"seed": 1, "seed": 2}', "twice"),
        (b"[" * 10**5, "nested"),
        (b"\xff", "JSON"),
    ],
    ids=["cut", "repeat", "deep", "binary"],
)
def test_broken_json_is_explained(http, body, cause):
    answer = http.post("experiments", content=body)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_a_network_is_the_same_in_any_population_and_in_a_sweep(lab):
    few, many = train(lab, SHORT), train(lab, SHORT | {"networks": 30})
    axes = {"task.paradigm": ["trace", "delay"], "model.beta": [0.5, 1]}
    swept = train(lab, SHORT | {"sweep": axes})
    assert (
        weights(lab, few) == weights(lab, many) == weights(lab, swept, 3) != weights(lab, swept, 2)
    )
    assert weights(lab, train(lab, swept.condition(2).spec)) == weights(lab, swept, 2)


def test_lists_come_in_pages(lab, http):
    run = train(lab, SHORT | {"networks": 19, "sweep": {"seed": [1, 2, 3]}})
    for name in (
        "experiments",
        *(f"experiments/{run.id}/{x}" for x in ("networks", "curves", "traces")),
    ):
        path, items = f"/v1/{name}?limit={2 if 'curves' in name else 7}", []
        while path:
            page = http.get(path.removeprefix("/v1/")).json()
            items, path = items + page["items"], page["next"]
        assert items == http.get(f"{name}?limit=1000").json()["items"] != []
    assert run.networks(1)["index"].tolist() == list(range(19))
    assert http.get("experiments?cursor=nonsense").status_code == 422


def test_traces_hold_the_first_and_last_trials_and_the_blocks_asked_for(lab):
    run = train(lab, SHORT | {"training": {"blocks": 3}, "record": {"networks": 2, "blocks": [3]}})
    assert run.traces()["network"].nunique() == 2
    parts = dict(list(run.traces(network=1).groupby("part")))
    assert {name: part.block.iloc[0] for name, part in parts.items()} == {
        "first": 1,
        "last": 3,
        "block": 3,
    }
    assert parts["first"].us.sum() == parts["last"].us.sum() == 3

    earlier = train(lab, SHORT | {"training": {"blocks": 2}})
    network, block = lab.network(f"{earlier.id}-0-1"), parts["block"]
    replay = simulate(
        network.weights, network.parameters, block.cs_0, block.us, precision="float32"
    )
    np.testing.assert_array_equal(replay.signals["dopamine"], block.dopamine.astype("f4"))
    assert {k: v.tolist() for k, v in replay.weights.items()} == lab.network(
        f"{run.id}-0-1"
    ).weights


def test_large_experiments_keep_mean_curves_and_no_traces(lab):
    spec = DELAY | {"networks": 501, "training": {"blocks": 250, "stop": "criterion"}}
    small, large = train(lab, spec), train(lab, spec | {"sweep": {"seed": [0, 1]}})
    each = small.curves(each=True)
    expected = each.groupby((each.block - 1) // 3).dopamine_at_cue.mean()
    np.testing.assert_allclose(large.curves(0, each=True).dopamine_at_cue, expected, atol=1e-6)
    assert large.traces().empty


def test_events_report_progress_until_the_end(lab, http):
    run = lab.submit(DELAY | {"training": {"blocks": 12_000}})
    with http.stream("GET", f"experiments/{run.id}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    shares = [event["progress"] for event in events]
    assert shares == sorted(shares)
    assert len(set(shares)) > 2
    assert events[-1]["status"] == "succeeded"
    assert http.get("experiments/nobody/events").status_code == 404


def test_cancel_keeps_what_is_done_and_resume_reaches_the_same_bits(lab):
    spec = DELAY | {"training": {"blocks": 14_000}, "networks": 8}
    run = lab.submit(spec)
    until(lambda: run.refresh().info.progress)
    steps = run.cancel().info.network_steps
    with pytest.raises(lstmtd.ExperimentFailed, match="cancelled"):
        run.wait(progress=False)
    undisturbed = train(lab, spec)  # by which time the units in flight have come back
    assert (run.refresh().status, run.info.network_steps) == ("cancelled", steps)
    assert run.probe("normal", networks="all").data.network_ids
    assert fingerprint(lab, run.resume().wait(progress=False)) == fingerprint(lab, undisturbed)


def test_delete_in_mid_flight_removes_everything(lab, http):
    run = lab.submit(ENDLESS)
    until(lambda: run.refresh().info.progress)
    probe = run.probe("normal", networks="all")
    run.delete()
    assert train(lab, SHORT).status == "succeeded"
    for path in f"experiments/{run.id}", f"networks/{run.id}-0-0", f"probes/{probe.id}":
        assert http.get(path).status_code == 404


def test_a_short_experiment_overtakes_a_long_one_and_waits_time_out(lab, http):
    long = lab.submit(ENDLESS | {"sweep": {"seed": list(range(40))}})
    assert http.get(f"experiments/{long.id}?wait=0.3").json()["status"] in ("queued", "running")
    with pytest.raises(TimeoutError):
        long.wait(0.1, progress=False)
    train(lab, SHORT)
    assert long.refresh().status == "running"
    long.delete()


def test_an_idempotency_key_makes_one_experiment(http):
    def post(body):
        return http.post("experiments", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        assert len({answer.json()["id"] for answer in pool.map(post, [SHORT] * 8)}) == 1
    assert post(SHORT | {"seed": 1}).status_code == 409


def test_diverged_networks_are_counted_and_leave_valid_json(lab, http):
    run = train(lab, SHORT | {"sweep": {"model.alpha_td": [50, 0.1]}})
    assert run.summary()["diverged"].tolist() == [5, 0]
    assert weights(lab, run, 1) == weights(lab, train(lab, SHORT))
    answers = [
        http.get(f"experiments/{run.id}/{name}") for name in ("curves", "traces", "networks")
    ]
    answers.append(http.get(f"networks/{run.id}-0-0"))
    answers.append(
        http.post(f"experiments/{run.id}/probes", json={"condition": 0, "networks": "all"})
    )
    for answer in answers:
        assert answer.is_success
        json.loads(answer.text, parse_constant=pytest.fail)


def test_an_estimate_resolves_costs_and_warns_without_running(lab, delay):
    count = len(list(lab.experiments()))
    estimate = lab.estimate(DELAY)
    assert (estimate.spec, estimate.network_steps) == (delay.spec, delay.info.network_steps)
    assert estimate.warnings == []
    (warning,) = lab.estimate({"task": {"paradigm": "trace", "interval_s": 4}}).warnings
    assert "step_s = 0.4" in warning
    assert (
        lab.estimate({"step_s": 0.4, "task": {"paradigm": "trace", "interval_s": 4}}).warnings == []
    )
    assert len(list(lab.experiments())) == count

import numpy as np
import pytest

import lstmtd
from rigs import fingerprint, train, weights

PARENT = {"task": {"paradigm": "delay"}, "networks": 20, "model": {"memory_blocks": 1, "beta": 0.9}}
SLOW_PARENT = PARENT | {"training": {"blocks": 15_000}}
SHIFT = {"task": {"paradigm": "delay", "interval_s": 1.5}, "training": {"blocks": 20}}


def test_a_child_starts_from_the_kept_weights_and_leaves_its_parent_alone(lab):
    parent = train(lab, PARENT)
    before = fingerprint(lab, parent)
    still = {"alpha_lstm": 0, "beta": 0, "alpha_td": 0}
    child = train(lab, {"start_from": parent.id, "task": {"paradigm": "extended"}, "model": still})
    assert weights(lab, child, count=30) == weights(lab, parent, count=30)
    assert fingerprint(lab, parent) == before
    inherited = lab.estimate(SHIFT | {"start_from": parent.id}).spec
    assert (inherited.networks, inherited.model) == (20, parent.spec.model)


def test_deleting_a_parent_breaks_no_child_even_before_it_has_trained(lab):
    kept = train(lab, SLOW_PARENT)
    expected = train(lab, SHIFT | {"start_from": kept.id})
    kept.delete()
    parent = lab.submit(SLOW_PARENT)
    child = lab.submit(SHIFT | {"start_from": parent.id})
    parent.delete()
    assert child.refresh().status == "queued"
    with pytest.raises(lstmtd.NotFound):
        parent.refresh()
    assert fingerprint(lab, child.wait(progress=False)) == fingerprint(lab, expected)


def test_a_child_of_a_cancelled_parent_fails_and_can_be_resumed(lab):
    parent = lab.submit(SLOW_PARENT)
    child = lab.submit(SHIFT | {"start_from": parent.id})
    parent.cancel()
    with pytest.raises(lstmtd.ExperimentFailed, match=f"parent {parent.id} ended as cancelled"):
        child.wait(progress=False)
    with pytest.raises(lstmtd.Conflict, match="resume that first"):
        child.resume()
    parent.resume()
    assert child.resume().wait(progress=False).status == "succeeded"


def test_extinction_removes_the_response_to_the_cue(lab, delay):
    run = train(
        lab, {"start_from": delay.id, "task": {"paradigm": "delay", "reward_probability": 0}}
    )
    assert run.info.conditions[0].learned is None
    trained, extinguished = (
        np.median(item.probe("omission").to_xarray().dopamine.sel(time=0)) for item in (delay, run)
    )
    assert abs(extinguished) < 0.1 * trained


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"memory_blocks": 3}}, "model.memory_blocks: must be 2"),
        ({"model": {"kind": "csc"}}, "model"),
        ({"networks": 31}, "the parent has only 30"),
        ({"step_s": 0.5}, "step_s: must be 0.1"),
    ],
)
def test_a_child_must_fit_its_parent(lab, delay, change, message):
    with pytest.raises(lstmtd.InvalidInput, match=message):
        lab.submit(SHIFT | {"start_from": delay.id} | change)


def test_a_chain_follows_each_condition_and_is_refused_whole(lab):
    first = {"task": {"paradigm": "delay"}, "networks": 2, "sweep": {"model.kind": ["lstm", "csc"]}}
    _, children = lab.submit_chain(first | {"then": [SHIFT]})
    assert [run.wait(progress=False).spec.model.kind for run in children] == ["lstm", "csc"]
    count = len(list(lab.experiments()))
    with pytest.raises(lstmtd.InvalidInput, match="parent has only 2"):
        lab.submit_chain(first | {"then": [SHIFT, SHIFT | {"networks": 3}]})
    assert len(list(lab.experiments())) == count


def test_a_deleted_parent_stops_once_no_child_waits_for_it(lab):
    parent = lab.submit(PARENT | {"training": {"blocks": 10**6}})
    child = lab.submit(SHIFT | {"start_from": parent.id})
    parent.delete()
    child.cancel()
    with pytest.raises(lstmtd.Conflict, match="parent was deleted"):
        child.resume()


def test_a_refused_phase_harms_no_earlier_experiment(lab):
    first = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 0}}
    earlier = lab.submit(first, reuse=True).wait(progress=False)
    with pytest.raises(lstmtd.InvalidInput, match=r"then\[0\]\.networks: the parent has only 2"):
        lab.submit_chain(first | {"then": [SHIFT | {"networks": 3}]}, reuse=True)
    ((found,), _) = lab.submit_chain(first | {"then": [SHIFT]}, reuse=True)
    assert (found.id, found.status) == (earlier.id, "succeeded")


def test_a_chain_over_http_is_costed_whole_and_made_once(http):
    chain = SHIFT | {"networks": 2, "sweep": {"seed": [1, 2]}, "then": [SHIFT, SHIFT]}
    estimate = http.post("estimates", json=chain).json()
    options = {"json": chain, "headers": {"Idempotency-Key": "chain"}}
    made, again = (http.post("experiments", **options).json() for _ in range(2))
    ids = [[[item["id"] for item in phase] for phase in one["then"]] for one in (made, again)]
    assert (ids[0], made["started"], again["started"]) == (ids[1], True, False)
    ended = [
        http.get(f"experiments/{key}?wait=60").json()
        for key in [made["id"], *ids[0][0], *ids[0][1]]
    ]
    assert sum(item["network_steps"] for item in ended) == estimate["network_steps"]
    assert ended[-1]["spec"]["start_from"] == {"experiment": ids[0][0][1], "condition": 0}


def test_a_chain_that_overfills_the_queue_leaves_nothing(rig):
    server = rig.serve(max_queued_per_key=3)
    blocker = server.lab.submit(PARENT | {"training": {"blocks": 10**6}})
    for phases, status in (2, 429), (3, 422):
        answer = server.http.post("experiments", json=SHIFT | {"then": [SHIFT] * phases})
        assert answer.status_code == status
    assert [item.id for item in server.lab.experiments()] == [blocker.id]


def test_a_study_is_found_from_any_phase_and_by_any_part_of_a_name(lab, http):
    task = {"paradigm": "delay", "reward_probability": 0}
    spec = {"task": {"paradigm": "delay"}, "networks": 1, "training": {"blocks": 1}}
    later = {"task": task, "training": {"blocks": 1}, "name": "Straße 100%"}
    (first,), second = lab.submit_chain(spec | {"sweep": {"seed": [1, 2]}, "then": [later]})
    study = http.get(f"experiments/{second[1].id}/study").json()["items"]
    assert {item["id"]: item["phase"] for item in study} == {first.id: 1} | {
        run.id: 2 for run in second
    }
    assert {item.id for item in lab.experiments(name="SSE 100%")} == {run.id for run in second}
    assert list(lab.experiments(name="Stra%100")) == []
    trials = http.get(f"experiments/{second[0].id}/probe-choices").json()["trials"]
    assert [trial["name"] for trial in trials if trial["is_trained"]] == ["omission"]

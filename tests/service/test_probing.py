import numpy as np
import pytest

import lstmtd
from rigs import train, weights


def test_a_probe_has_the_documented_form_and_is_stored(http, delay):
    body = {"trials": ["omission", {"name": "x", "cs_duration_s": 0.7, "us_at_s": [1.0]}]}
    answer = http.post(f"experiments/{delay.id}/probes", json=body)
    probe, learned = answer.json(), delay.info.conditions[0].learned
    assert (answer.status_code, answer.headers["location"]) == (201, f"/v1/probes/{probe['id']}")
    assert probe["time_s"] == [step / 10 for step in range(-5, 31)]
    assert probe["network_ids"] == delay.networks().query("learned").index.tolist()
    shapes = {name: np.shape(values) for name, values in probe["trials"]["x"].items()}
    assert (len(shapes), shapes["dopamine"], shapes["input_gate"]) == (
        8,
        (learned, 36),
        (learned, 36, 2),
    )
    assert np.ravel(probe["stimuli"]["x"]["cs"]).nonzero()[0].tolist() == list(range(5, 12))
    assert http.get(f"probes/{probe['id']}").json() == probe


def test_probes_affect_neither_each_other_nor_the_weights(lab, delay):
    before = weights(lab, delay, count=30)
    a, b, again = (
        delay.probe([{"name": "x", "like": t}]).data.trials for t in ("early", "late", "early")
    )
    assert a == again != b
    assert weights(lab, delay, count=30) == before


def test_one_network_answers_as_it_does_among_the_others(lab, delay):
    together = delay.probe("normal", signals=["dopamine"], store=False)
    alone = lab.probe_network(together.data.network_ids[17], "normal", signals=["dopamine"])
    assert together.id is None
    assert alone.data.trials == {
        "normal": {"dopamine": [together.data.trials["normal"]["dopamine"][17]]}
    }


def test_a_retried_probe_is_stored_once(http, delay):
    options = {"json": {}, "headers": {"Idempotency-Key": "probe"}}
    first, second = (http.post(f"experiments/{delay.id}/probes", **options) for _ in range(2))
    assert first.json() == second.json()


def test_where_none_learned_the_refusal_names_the_way_round(lab):
    spec = {"task": {"paradigm": "trace"}, "networks": 3, "training": {"blocks": 1}}
    run = train(lab, spec | {"sweep": {"model.kind": ["lstm", "csc"]}})
    with pytest.raises(lstmtd.InvalidInput, match="condition: this experiment has several"):
        run.probe()
    with pytest.raises(lstmtd.Conflict, match='"networks": "all"'):
        run.probe(condition=0, networks="learned")
    assert len(run.probe(condition=0, networks="all").data.network_ids) == 3
    assert list(run.probe(condition=1).data.trials["normal"]) == ["dopamine", "value"]
    assert run.networks(1)["learned"].isna().all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"trials": ["ommision"]}, "trials[0]: unknown trial 'ommision'; did you mean 'omission'?"),
        ({"trials": ["late", "late"]}, "trials[1]: 'late' appears twice"),
        ({"trials": [{"name": "x", "us_at_s": [0.55]}]}, "use 0.5 or 0.6"),
        ({"trials": [{"name": "x", "lesion": [2]}]}, "trials[0].lesion: the model has 2 cells"),
        ({"trials": [{"name": "x", "cs_spans_s": [[1, 0]]}]}, "off after on"),
        ({"trials": [{"name": "x", "us_at_s": [3600]}]}, "LSTMTD_MAX_RETURNED_VALUES"),
        ({"signals": ["dopamin"]}, "'dopamine'"),
        ({"condition": 4}, "no condition 4"),
    ],
)
def test_bad_probes_are_explained(http, delay, body, message):
    answer = http.post(f"experiments/{delay.id}/probes", json=body)
    assert answer.status_code == 422
    assert message in answer.json()["detail"]


def test_diverged_baselines_are_left_out_by_default(lab):
    run = train(
        lab, {"task": {"paradigm": "delay"}, "model": {"kind": "presence", "alpha_td": 100}}
    )
    with pytest.raises(lstmtd.Conflict, match="Every network diverged"):
        run.probe()

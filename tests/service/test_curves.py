import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from lstmtd import analyses
from model_rigs import condition, design, trained, trial_type
from rigs import train

CSC = {"model": {"kind": "csc"}, "networks": 4, "training": {"blocks": 150}}
GAPS = {"iti_s": [20, 30]}
PAID, FREE = trial_type("cued", "A", 1.0), trial_type("free", "", 0.0)
LATE = {
    "name": "cued",
    "cues": [{"cue": "A", "on_s": 0.5, "off_s": 1.6}],
    "rewards": [{"at_s": 1.5}],
}
INHIBITION = design(
    trial_type("A+", "A", 1.0),
    trial_type("B+", "B", 1.0),
    trial_type("AX-", "AX"),
    cues="ABX",
    **GAPS,
)
DISCOUNTED = 0.97**10


@pytest.mark.parametrize("types", [[PAID], [PAID, FREE], [LATE], [LATE, FREE]], ids=str)
def test_dopamine_at_cue_is_at_the_cues_onset(plain_lab, types):
    run = train(plain_lab, CSC | {"task": design(*types, **GAPS)})
    assert run.curves().dopamine_at_cue.iloc[-1] == pytest.approx(DISCOUNTED, abs=0.02)
    probe = run.probe(["cued", "unexpected", "omission"], store=False)
    cued, uncued, omitted = (analyses.dopamine_responses(probe, t) for t in probe.data.trials)
    assert cued.median().tolist() == pytest.approx([DISCOUNTED, 0], abs=0.02)
    assert uncued.median().tolist() == pytest.approx([np.nan, 1], abs=0.02, nan_ok=True)
    assert omitted.median().tolist() == pytest.approx([DISCOUNTED, np.nan], abs=0.02, nan_ok=True)
    origin = "trial start" if LATE in types else "cue onset"
    labels = [ax.get_xlabel() for ax in probe.plot().axes[-3:]]
    assert labels == [f"Time from {name} (s)" for name in (origin, "trial start", origin)]


def test_probes_and_analyses_follow_a_late_cue(plain_lab):
    run = train(plain_lab, {"task": design(LATE), "networks": 2, "training": {"blocks": 20}})
    data = run.probe(["cued", "early", {"name": "brief", "cs_duration_s": 0.2}]).to_xarray()
    assert data.us.sel(trial="early").idxmax("time") == 1.0
    assert data.time[data.cs.sel(trial="brief", cue="A") > 0].values.tolist() == [0.5, 0.6]
    assert analyses.ramps(data, "cued").equals(analyses.ramps(data, "cued", window_s=(0.5, 1.4)))


def test_each_cue_of_a_series_can_be_named(plain_lab):
    cues = [{"cue": "A", "off_s": 0.2}, {"cue": "B", "on_s": 0.5, "off_s": 0.7}]
    serial = {"name": "serial", "cues": cues, "rewards": [{"at_s": 1.0}]}
    probe = train(plain_lab, CSC | {"task": design(serial, cues="AB", **GAPS)}).probe()
    found = [analyses.dopamine_responses(probe, "serial", cue=c).cue.median() for c in "AB"]
    assert found == pytest.approx([DISCOUNTED, 0], abs=0.02)


def test_curves_by_type_are_the_recorded_dopamine_at_each_types_events():
    made = condition(
        task=design(LATE, FREE | {"rewards": [{"at_s": 0, "size": 0.5}]}),
        training={"blocks": 3},
        record={"blocks": [3]},
    )
    for engine in "vector", "numpy":
        advance = trained(made, 2, engine=engine)
        for network, _, _, _, values in (t for t in advance.traces if t.part == "block"):
            δ, us = values["dopamine"], values["us"]
            cue = δ[np.diff(values["cs"][:, 0].astype(int), prepend=0) > 0].mean()
            expected = [cue, δ[us > 0].mean(), cue, δ[us == 1].mean(), np.nan, δ[us == 0.5].mean()]
            np.testing.assert_allclose(advance.curves[2, network, 2:], expected, atol=1e-6)


@pytest.mark.parametrize("networks", [4, 1001], ids=["kept singly", "pooled"])
def test_each_trial_type_has_its_own_curve(lab, http, tmp_path, networks):
    run = train(lab, CSC | {"task": INHIBITION, "networks": networks, "training": {"blocks": 60}})
    curves = run.curves(by_trial_type=True)
    last = curves.groupby("trial_type", sort=False).dopamine_at_cue.last()
    assert last.to_dict() == pytest.approx({"A+": 0.73, "B+": 0.73, "AX-": 0}, abs=0.06)
    assert set(run.curves().trial_type) == {"all trials"}
    assert set(curves.statistic) == {"median" if networks == 4 else "mean"}
    assert set(curves.networks_used) == set(curves.networks_total) == {networks}

    figure = run.plot_curves()
    assert [text.get_text() for text in figure.legends[0].texts] == ["A+", "B+", "AX-"]
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines[1:]] == last.tolist()
    assert f"{curves.statistic[0]}s over networks" in figure.get_supxlabel()

    path = f"experiments/{run.id}/curves?by_trial_type=true"
    each = run.curves(each=True, by_trial_type=True)
    table = pd.read_csv(io.BytesIO(http.get(f"{path}&format=csv").content), low_memory=False)
    assert table.trial_type.tolist() == each.trial_type.tolist()
    lab.download(path, tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as data:
        np.testing.assert_allclose(data.dopamine_at_cue.values.ravel(), each.dopamine_at_cue, 1e-6)


def test_many_types_are_grouped_by_their_cues():
    types = [trial_type(f"{k}", "AB"[k % 2], 1 + k / 10) for k in range(40)]
    assert list(condition(task=design(*types, cues="AB")).design.curve_types) == ["A", "B"]


def test_one_wild_network_moves_the_mean_and_not_the_curve(plain_lab):
    spec = {"task": {"paradigm": "delay"}, "model": {"kind": "presence"}, "training": {"blocks": 1}}
    weights = [{"critic": [size]} for size in (0.5, 0.5, 0.5, 0.5, 1e5)]
    run = plain_lab.upload_weights(weights, spec).wait(progress=False)
    (row,) = run.curves().itertuples()
    assert row.dopamine_at_cue_q75 < 1 < 100 < row.dopamine_at_cue_mean
    assert run.plot_curves().axes[0].lines[1].get_ydata() == row.dopamine_at_cue


def test_long_curves_are_summarised_in_stretches_to_the_same_values(rig, plain_lab):
    spec = {"task": {"paradigm": "delay"}, "networks": 20, "training": {"stop": "criterion"}}
    small = rig.patched("import lstmtd_service.store.curves as c; c._VALUES_AT_A_TIME = 250")
    lab = rig.serve(unit_s=0.001, workers=1, **small).lab
    ours, theirs = train(lab, spec), train(plain_lab, spec)
    assert ours.curves().equals(theirs.curves())
    blocks = ours.networks().blocks
    assert ours.curves().networks_used.tolist() == [(blocks > k).sum() for k in range(blocks.max())]

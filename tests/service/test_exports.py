import io
import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import lstmtd
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_results.spreadsheets import to_csv
from model_rigs import design, trial_type
from rigs import ROOT, fingerprint, train, weights

HOSTILE = '=1+1,"<script>$x$'
SPEC = {
    "name": HOSTILE,
    "seed": 7,
    "networks": 18,
    "task": {"paradigm": "delay"},
    "training": {"blocks": 30},
    "record": {"networks": 2},
    "sweep": {"model.kind": ["csc", "lstm"]},
}


@pytest.fixture(scope="module")
def run(lab):
    return train(lab, SPEC)


@pytest.fixture(scope="module")
def results(lab, run):
    """Each result's path, a column of it, and that column as the JSON has it."""
    probe = run.probe(["normal", {"name": HOSTILE}], condition=1, networks="all")
    recording = lab.upload_recording(
        ROOT / "examples/recording/events.csv", cue="tone", reward="water"
    )
    prediction = recording.predict(run, condition=0)
    return {
        "probe": (f"probes/{probe.id}", probe.to_dataframe().dopamine),
        "prediction": (f"predictions/{prediction.id}", prediction.to_dataframe().dopamine),
        "traces": (f"experiments/{run.id}/traces", run.traces().dopamine),
        "curves": (f"experiments/{run.id}/curves", run.curves(each=True).dopamine_at_cue),
    }


@pytest.mark.parametrize("kind", ["probe", "prediction", "traces", "curves"])
class TestEachResult:
    def test_json_and_csv(self, http, results, kind):
        path, expected = results[kind]
        provenance = http.get(path).json()["provenance"]
        answer = http.get(path, headers={"Accept": "text/html, image/png;q=0.2, text/csv;q=0.9"})
        table = pd.read_csv(io.StringIO(answer.text), dtype={"input_hash": str})
        np.testing.assert_allclose(table[expected.name], expected, rtol=1e-6)
        first = table.iloc[0]
        assert (first.seed, first.engine_version, first.input_hash) == (
            7,
            ENGINE_VERSION,
            provenance["input_hash"],
        )
        assert json.loads(first.spec) == provenance["spec"]
        assert ",=" not in answer.text.replace('\\"', "")
        assert "\n=" not in answer.text
        assert kind != "traces" or table.cell_state_1.notna().any()
        assert kind != "probe" or table.trial.iloc[-1] == f"'{HOSTILE}"

    def test_netcdf(self, lab, results, kind, tmp_path):
        path, expected = results[kind]
        lab.download(path, tmp_path / "a.nc")
        with xr.open_dataset(tmp_path / "a.nc") as data:
            values = data[expected.name]
            np.testing.assert_allclose(
                values.values[np.isfinite(values.values)], expected, rtol=1e-6
            )
            assert values.attrs["units"] == "reward"
            assert json.loads(data.attrs["spec"])["seed"] == data.attrs["seed"] == 7
            assert (
                values.dims
                == {
                    "probe": ("trial", "network", "time"),
                    "prediction": ("time",),
                    "traces": ("trace", "step"),
                    "curves": ("network", "training_block"),
                }[kind]
            )

    def test_nwb(self, lab, results, kind, tmp_path):
        import pynwb
        from nwbinspector import Importance, inspect_nwbfile, load_config

        path, expected = results[kind]
        lab.download(path, tmp_path / "a.nwb", species="Mus musculus")
        rules = {"config": load_config("dandi"), "importance_threshold": Importance.CRITICAL}
        assert list(inspect_nwbfile(tmp_path / "a.nwb", **rules)) == []
        with pynwb.NWBHDF5IO(tmp_path / "a.nwb") as reader:
            file = reader.read()
            np.testing.assert_allclose(file.acquisition[expected.name].data, expected, rtol=1e-6)
            assert json.loads(file.notes)["seed"] == 7
            assert kind == "prediction" or len(file.trials) == {"traces": 8}.get(kind, 36)

    def test_figures(self, http, results, kind):
        path, _ = results[kind]
        assert http.get(path, params={"format": "png"}).content.startswith(b"\x89PNG")
        svg = ElementTree.fromstring(http.get(path, headers={"Accept": "image/svg+xml"}).content)
        assert {element.tag.rpartition("}")[2] for element in svg.iter()} & {"path", "script"} == {
            "path"
        }


@pytest.mark.parametrize("query", ["", "?max_points=20"])
def test_nwb_traces_keep_their_own_times(plain_lab, tmp_path, query):
    import pynwb

    spec = SPEC | {"sweep": {"step_s": [0.1, 0.5]}, "networks": 1, "record": {}}
    run = train(plain_lab, spec)
    path = f"experiments/{run.id}/traces{query}"
    for name in "a.nwb", "a.json":
        plain_lab.download(path, tmp_path / name)
    traces = json.loads((tmp_path / "a.json").read_text())["items"]
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb") as reader:
        file = reader.read()
        times = file.acquisition["dopamine"].get_timestamps()[:]
        for trace, sweep in zip(traces, file.trials.to_dataframe().itertuples(), strict=True):
            own = times[(times >= sweep.start_time) & (times < sweep.stop_time)] - sweep.start_time
            np.testing.assert_allclose(own, np.subtract(trace["time_s"], trace["time_s"][0]))
            assert sweep.stop_time - sweep.start_time == pytest.approx(own[-1] + trace["step_s"])


def two_cues(first, second):
    types = [trial_type(cue, [cue], 1.0) for cue in (first, second)]
    task = design(*types, cues=[first, second])
    return {"task": task, "model": {"kind": "csc"}, "networks": 1, "training": {"trials": 20}}


def test_no_cue_is_lost_for_its_name(plain_lab, tmp_path):
    run = train(plain_lab, two_cues("odour A/B", "tone"))
    plain_lab.download(f"experiments/{run.id}/trials", tmp_path / "a.nc")
    column = xr.load_dataset(tmp_path / "a.nc")["dopamine_at_cue_odour A_B"]
    np.testing.assert_allclose(column, run.trials()["dopamine_at_cue_odour A/B"], rtol=1e-6)

    alike = train(plain_lab, two_cues("a/b", "a_b"))
    for name in "b.nc", "b.nwb":
        with pytest.raises(lstmtd.Error, match=r"both .*a/b.* and .*a_b.*; use CSV"):
            plain_lab.download(f"experiments/{alike.id}/trials", tmp_path / name)


def test_traces_say_which_cue_is_which(plain_lab, tmp_path):
    orders = [["tone", "light"], ["light", "tone"]]
    run = train(plain_lab, two_cues("tone", "light") | {"sweep": {"task.cues": orders}})
    for name in "a.csv", "a.nc":
        plain_lab.download(f"experiments/{run.id}/traces", tmp_path / name)
    netcdf = xr.load_dataset(tmp_path / "a.nc")
    for table in run.traces(), pd.read_csv(tmp_path / "a.csv"), netcdf:
        named = dict(zip(table.condition.values, table.cues.values, strict=True))
        assert named == {0: "tone; light", 1: "light; tone"}


def test_sweeps_searches_and_specs_have_figures(lab, http, run):
    search = train(lab, {"task": {"paradigm": "delay"}, "search": {"max_interval_s": 1.1}})
    for answer in (
        http.get(f"experiments/{run.id}/ranking?format=png"),
        http.get(f"experiments/{search.id}/capacities?format=png"),
        http.get(f"experiments/{search.id}/curves?format=png"),
        http.post("timelines?format=png", json=SPEC),
    ):
        assert answer.content.startswith(b"\x89PNG"), answer.text
    assert len(
        pd.read_csv(io.BytesIO(http.get(f"experiments/{search.id}/curves?format=csv").content))
    )


def test_methods_state_what_was_run(delay):
    text = delay.methods()
    for fact in (
        "delay conditioning",
        "500 blocks of 240 s",
        "memory_blocks = 2",
        "s00422-013-0575-1",
    ):
        assert fact in text
    assert f"{delay.info.conditions[0].learned} of 30 did" in text


def test_uploaded_weights_answer_as_the_originals(lab, delay):
    spec, own = {"task": {"paradigm": "delay"}}, weights(lab, delay, count=30)
    uploaded = lab.upload_weights(own, spec).wait(progress=False)
    assert uploaded.probe().data.trials == delay.probe(networks="all").data.trials
    with pytest.raises(lstmtd.InvalidInput, match=r"weights\[1\]: 'critic' must be given"):
        lab.upload_weights([own[0], own[1] | {"critic": [1.0]}], spec)
    with pytest.raises(lstmtd.InvalidInput, match="must be finite"):
        lab.upload_weights([own[0] | {"readout_bias": 1e300}], spec)


def rewritten(path, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            if (data := change(name, old.read(name))) is not None:
                new.writestr(name, data)
    return file.getvalue()


class TestBundles:
    @pytest.mark.parametrize("kind", ["sweep", "search", "child", "untrained"])
    def test_another_server_imports_the_whole_experiment(
        self, lab, plain_lab, delay, tmp_path, kind
    ):
        extra = {
            "sweep": {},
            "search": {"sweep": {}, "search": {"increment_s": 0.5, "failures": 2}},
            "child": {"sweep": {}, "start_from": delay.id},
            "untrained": {"training": {"blocks": 0}},
        }
        run = train(lab, SPEC | extra[kind])
        run.probe("early", condition=0, networks="all")
        run.save_bundle(tmp_path / "a.zip")
        copy = plain_lab.import_bundle(tmp_path / "a.zip")
        assert (fingerprint(plain_lab, copy), copy.spec) == (fingerprint(lab, run), run.spec)
        copy.save_bundle(tmp_path / "b.zip")
        with zipfile.ZipFile(tmp_path / "a.zip") as a, zipfile.ZipFile(tmp_path / "b.zip") as b:
            assert a.read("probes/0.npy") == b.read("probes/0.npy")

    @pytest.mark.parametrize(
        "damage",
        [
            lambda name, data: None if name == "conditions/1/16.checkpoint.npy" else data,
            lambda name, data: data[:-4] if name == "conditions/1/16.curves.npy" else data,
            lambda name, data: b"{}" if name == "probes/0.json" else data,
            lambda name, data: data.replace(b'"networks": 18', b'"networks": 17'),
            lambda name, data: data.replace(b'"format_version": ', b'"format_version": 9'),
        ],
    )
    def test_a_damaged_bundle_is_refused_whole(self, lab, http, run, results, tmp_path, damage):
        run.save_bundle(tmp_path / "a.zip")
        before = next(lab.experiments()).id
        for body in rewritten(tmp_path / "a.zip", damage), (tmp_path / "a.zip").read_bytes()[:-99]:
            assert http.post("bundles", content=body).status_code == 422
        assert next(lab.experiments()).id == before

    def test_verify_tells_agreement_mismatch_and_another_engine_apart(self, rig, plain_lab):
        parent = train(plain_lab, SPEC | {"sweep": {}})
        child = {"start_from": parent.id, "task": {"paradigm": "trace"}, "training": {"blocks": 40}}
        train(plain_lab, child).save_bundle(bundle := rig.folder / "a.zip")
        server = rig.serve(unit_s=0.001, max_bundle_bytes=3_000_000)
        assert "Verified" in rig.output("verify", bundle)
        changes = {
            1: lambda name, data: data[:-1] + b"\x01" if name.endswith("0.curves.npy") else data,
            3: lambda name, data: data.replace(b'"engine_version": ', b'"engine_version": 9'),
        }
        for code, change in changes.items():
            (rig.folder / "b.zip").write_bytes(rewritten(bundle, change))
            assert rig.run("verify", "b.zip").returncode == code
        with zipfile.ZipFile(bundle, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("padding", bytes(4_000_000))
        assert "LSTMTD_MAX_BUNDLE_BYTES" in rig.run("import", bundle).stderr
        assert list(server.lab.experiments()) == []


def test_csv_reads_back_as_the_table_that_it_was():
    texts = ["a,b", 'say "so"', "two\nlines", "null", "],[", None]
    table = pd.DataFrame(
        {
            "single": np.float32([0.1, np.nan, -1e-30, 3e38, 0, 1]),
            "double": [0.1, 1 / 3, np.nan, 1e300, -0.0, 2],
            "whole": [1, -2, 3, 2**53 + 1, 0, 5],
            "text, plain": texts,
            "category": pd.Categorical(texts),
            "flag": [True, False] * 3,
        }
    )
    types = table.dtypes.to_dict()
    options = {"keep_default_na": False, "na_values": [""]}
    for rows in table, table[:1], table[:0]:
        pd.testing.assert_frame_equal(
            pd.read_csv(io.BytesIO(to_csv(rows)), dtype=types, **options), rows
        )

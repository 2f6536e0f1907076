import json
import socket
import stat
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest

import lstmtd
from rigs import KEY, alive, train, until

SHORT = {"task": {"paradigm": "delay"}, "networks": 3, "training": {"blocks": 40}}


@pytest.fixture(scope="module")
def run(plain_lab):
    return train(plain_lab, SHORT)


def test_the_public_names():
    assert set(lstmtd.__all__) >= {
        "ApiError",
        "Conflict",
        "Error",
        "ExperimentFailed",
        "InvalidInput",
        "Lab",
        "NotAllowed",
        "NotFound",
        "Probe",
        "Run",
        "Spec",
        "Unreachable",
        "connect",
        "local",
        "overlay",
        "timeline",
    }


def test_importing_the_client_and_command_line_stays_light():
    heavy = {"numpy", "numba", "fastapi", "dask", "matplotlib", "pandas", "sqlalchemy"}
    code = f"import sys, lstmtd.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_results_come_as_tables_and_datasets(run):
    probe = run.probe(["normal", "omission"], networks="all")
    data, table = probe.to_xarray(), probe.to_dataframe().set_index(["trial", "network", "time_s"])
    assert data.cell_state.dims == ("trial", "network", "time", "cell")
    expected = float(np.float32(probe.data.trials["omission"]["cell_state"][2][14][1]))
    assert data.cell_state.sel(trial="omission", time=0.9)[2, 1] == expected
    assert table.cell_state_1["omission", f"{run.id}-0-2", 0.9] == expected
    errors, curves = run.curves(each=True).groupby("block").prediction_error, run.curves()
    np.testing.assert_allclose(curves.prediction_error_mean, errors.mean(), rtol=1e-6)
    np.testing.assert_allclose(curves.prediction_error, errors.median(), rtol=1e-6)
    np.testing.assert_allclose(curves.prediction_error_q25, errors.quantile(0.25), rtol=1e-6)


def test_a_plot_draws_the_medians(run):
    probe = run.probe(["normal", "omission"], networks="all")
    drawn = probe.plot().axes[3].lines[1].get_ydata()
    median = probe.to_xarray().dopamine.sel(trial="omission").median("network")
    np.testing.assert_allclose(drawn, median[: len(drawn)])
    curve = run.plot_curves().axes[0].lines[1].get_ydata()
    np.testing.assert_array_equal(curve, run.curves().dopamine_at_cue)


def test_one_call_overlays_experiments_and_names_stay_text(plain_lab, run):
    other = train(plain_lab, SHORT | {"model": {"kind": "csc"}})
    figure = lstmtd.overlay({"$\\bad{$": run, "_fixed": other}, ["early"])
    figure.canvas.draw()
    assert [text.get_text() for text in figure.legends[0].texts] == ["$\\bad{$", "_fixed"]
    assert [ax.get_ylabel().split()[0] for ax in figure.axes[1:]] == ["LSTM", "CSC"]


def test_numpy_values_may_stand_in_a_spec(plain_lab):
    spec = SHORT | {"networks": np.int64(2), "sweep": {"task.interval_s": np.arange(3, 8) * 0.1}}
    assert plain_lab.estimate(spec).networks == 10


def test_exceptions_carry_the_explanation(plain_server):
    with pytest.raises(lstmtd.NotFound, match="no experiment 'nobody'"):
        plain_server.lab.experiment("nobody")
    with pytest.raises(lstmtd.InvalidInput) as caught:
        plain_server.lab.submit({"task": {"paradigm": "delay", "interval_s": 0.55}})
    assert caught.value.problem.errors[0].field == "task.interval_s"
    with lstmtd.connect(plain_server.url, "wrong") as lab, pytest.raises(lstmtd.NotAllowed):
        lab.experiment("nobody")


def test_progress_shows_in_a_terminal_and_in_a_notebook(run, capsys, monkeypatch):
    run.wait()
    assert "100%" in capsys.readouterr().err
    from IPython.core.interactiveshell import InteractiveShell

    shown = []
    shell = type("ZMQInteractiveShell", (InteractiveShell,), {}).instance()
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **_: shown.append(data))
    monkeypatch.setattr("builtins.get_ipython", lambda: shell, raising=False)
    try:
        run.wait()
    finally:
        shell.clear_instance()
    assert '<progress value="1.0">' in shown[-1]["text/html"]


def test_a_lost_reply_is_retried_into_one_experiment(plain_server):
    class LosesFirstReply(BaseHTTPRequestHandler):
        posts = 0

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            answer = plain_server.http.post("experiments", content=body, headers=dict(self.headers))
            LosesFirstReply.posts += 1
            if self.posts > 1:
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), LosesFirstReply) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        with lstmtd.connect(f"http://127.0.0.1:{proxy.server_port}", KEY) as lab:
            made = lab.submit(SHORT | {"name": "sent twice"})
        proxy.shutdown()
    assert LosesFirstReply.posts == 2
    assert [e.id for e in plain_server.lab.experiments() if e.name == "sent twice"] == [made.id]


class TestLocal:
    def server_of(self, before):
        (child,) = set(psutil.Process().children()) - before
        return child

    def test_the_server_is_shared_and_leaves_with_its_last_client(self, tmp_path, monkeypatch):
        with socket.create_server(("127.0.0.1", 0)) as proxy:
            monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.getsockname()[1]}")
            before, folder = set(psutil.Process().children()), tmp_path / "data"
            with lstmtd.local(folder, workers=1) as first:
                run, server = train(first, SHORT), self.server_of(before)
                family, second = [server, *server.children()], lstmtd.local(folder)
            with second:
                assert (second.url, second.experiment(run.id).status) == (first.url, "succeeded")
            until(lambda: not any(map(alive, family)), 20)
            proxy.setblocking(False)
            with pytest.raises(BlockingIOError):
                proxy.accept()
        modes = [
            stat.S_IMODE(p.stat().st_mode)
            for p in (folder, folder / "api-key", folder / "lstmtd.db")
        ]
        assert modes == [0o700, 0o600, 0o600]

    def test_the_server_leaves_when_its_client_is_killed(self, rig):
        code = "import lstmtd; lab = lstmtd.local(); print(flush=True); input()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with psutil.Popen([sys.executable, "-c", code], env=rig.env(), **pipes) as client:
            client.stdout.readline()
            family = client.children(recursive=True)
            client.kill()
        assert family
        until(lambda: not any(map(alive, family)), 30)

    def test_a_server_of_another_version_is_not_reused(self, rig):
        other = rig.serve(**rig.patched("import lstmtd_model.versions as v; v.RELEASE = '0'"))
        with lstmtd.local(rig.folder / "data") as lab:
            assert lab.url != other.url

    def test_a_found_key_goes_only_to_the_living_server(self, rig, monkeypatch):
        server = rig.serve()
        monkeypatch.setenv("LSTMTD_DATA_DIR", str(rig.folder / "data"))
        with lstmtd.connect(server.url, retry_s=0) as lab:
            assert list(lab.experiments()) == []
            server.kill()
            with socket.create_server(("127.0.0.1", server.port)) as successor:
                with pytest.raises(lstmtd.Unreachable):
                    list(lab.experiments())
                successor.setblocking(False)
                with pytest.raises(BlockingIOError):
                    successor.accept()

    def test_a_folder_in_use_on_another_host_is_refused(self, tmp_path):
        (tmp_path / "running").mkdir()
        other = {"url": "", "token": "", "host": "elsewhere", "identity": ""}
        (tmp_path / "running/server-1.json").write_text(json.dumps(other))
        with pytest.raises(lstmtd.Unreachable, match=r"in use on elsewhere.*LSTMTD_DATA_DIR"):
            lstmtd.local(tmp_path)


def test_a_probe_has_the_values_of_the_json_and_the_same_as_arrays(plain_server):
    spec = {"task": {"paradigm": "delay"}, "networks": 3, "training": {"blocks": 3}}
    for kind in "lstm", "anccr":
        probe = train(plain_server.lab, spec | {"model": {"kind": kind}}).probe(networks="all")
        answer = plain_server.http.get(f"probes/{probe.id}").json()
        assert probe.data.trials == answer["trials"]
        dopamine = probe.to_xarray().dopamine.sel(trial="omission")
        assert dopamine.dtype == float
        np.testing.assert_allclose(
            dopamine, np.array(answer["trials"]["omission"]["dopamine"], float), rtol=1e-7
        )


def test_traces_are_numbers_where_a_model_has_nothing_to_say(plain_lab):
    spec = SHORT | {"training": {"blocks": 2}, "sweep": {"model.kind": ["csc", "anccr"]}}
    traces = train(plain_lab, spec).traces()
    assert traces["dopamine"].dtype == float
    assert traces["dopamine"].isna().groupby(traces["condition"]).any().tolist() == [False, True]
    assert traces.groupby(["condition", "part"])["network"].nunique().tolist() == [3] * 4

"""Nothing that one request or one unit does may hold up the rest, or go on without a word."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import lstmtd
from rigs import KEY, alive, fingerprint, train, until

pytestmark = pytest.mark.system
SHORT = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 20}}
HANG = """
import pathlib, time
from lstmtd_service import units as unit
healthy, mark = unit.run_unit, pathlib.Path(__file__).with_name("hung")
def run_unit(job):
    if '"seed":13,' in job.cohorts[0].spec and not mark.exists():
        mark.touch()
        time.sleep(3600)
    return healthy(job)
unit.run_unit = run_unit
"""
SLOW_DRAWING = """
import pathlib, time
from lstmtd_service.api import files
draw, folder = files.send_figure, pathlib.Path(__file__).parent
def send_figure(*given):
    with (folder / "drawn").open("a") as file:
        file.write("x")
    while not (folder / "go").exists():
        time.sleep(0.05)
    return draw(*given)
files.send_figure = send_figure
"""


def test_those_who_wait_to_draw_starve_nobody_and_may_leave(rig):
    patch = rig.patched(SLOW_DRAWING)
    server, folder = rig.serve(**patch), patch["PYTHONPATH"]
    path = f"probes/{train(server.lab, SHORT).probe().id}"
    request = (
        f"GET /v1/{path}?format=png HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n\r\n"
    )
    waiting = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(100)]
    for connection in waiting:
        connection.sendall(request.encode())
    until((folder / "drawn").exists)
    assert [server.http.get(name).status_code for name in ("health", path)] == [200, 200]
    for connection in waiting:
        connection.close()
    (folder / "go").touch()
    assert server.http.get(f"{path}?format=png").is_success
    assert (folder / "drawn").read_text() == "xx"


@pytest.mark.parametrize("room", ["4k", "100k", "1500k"])
def test_a_full_temporary_folder_is_a_507(rig, room):
    (disk := rig.folder / "tmp").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={room}", "tmpfs", disk], check=True)
    rig.callback(subprocess.run, ["umount", disk], check=True)
    server = rig.serve(TMPDIR=disk)
    run = train(server.lab, SHORT | {"networks": 30, "record": {"blocks": [1, 2]}})
    for result in "traces?format=netcdf", "traces?format=nwb", "bundle":
        answer = server.http.get(f"experiments/{run.id}/{result}")
        assert (answer.status_code, answer.json()["type"]) == (507, "urn:lstmtd:problem:disk-full")
    small = server.http.get(f"experiments/{run.id}/curves?each=false&format=nwb")
    assert small.status_code == (200 if room == "1500k" else 507)
    until(lambda: not list(disk.glob("lstmtd-*")))
    assert server.http.get("health").is_success


@pytest.mark.parametrize("ending", [".nbi", ".nbc"])
def test_a_damaged_numba_cache_is_rebuilt(rig, ending):
    cache = rig.folder / "numba"
    train((first := rig.serve(NUMBA_CACHE_DIR=cache, workers=1)).lab, SHORT)
    first.kill()
    for file in (files := list(cache.rglob(f"*{ending}"))):
        file.write_bytes(b"")
    assert train(rig.serve(NUMBA_CACHE_DIR=cache, workers=1).lab, SHORT).status == "succeeded"
    assert files
    assert all(file.stat().st_size for file in files)


def test_workers_that_cannot_start_fail_the_experiment_with_the_reason(rig):
    broken = rig.patched("import sys; sys.modules['lstmtd_model.kernel.native'] = None")
    server = rig.serve(ready=False, **broken)
    run = server.lab.submit(SHORT)
    with pytest.raises(lstmtd.ExperimentFailed, match=r"Workers fail to start: .*native"):
        run.wait(120, progress=False)
    assert "Workers fail to start" in server.http.get("health").json()["detail"]
    server.kill()
    assert rig.serve().lab.experiment(run.id).resume().wait(progress=False)


@pytest.mark.parametrize("on_cluster", [False, True], ids=["pool", "cluster"])
@pytest.mark.parametrize("cancelled", [False, True], ids=["timed out", "cancelled"])
def test_a_hung_unit_gives_up_its_only_worker(rig, on_cluster, cancelled):
    patch = rig.patched(HANG)
    rig.environment["PYTHONPATH"] = str(patch["PYTHONPATH"])
    node = rig.cluster(workers=1)[1][0] if on_cluster else None
    server = rig.serve(workers=1, unit_timeout_s=3600 if cancelled else 8)
    (worker,) = (node or server).workers()
    run = server.lab.submit(SHORT | {"seed": 13})
    until((patch["PYTHONPATH"] / "hung").exists)
    if cancelled:
        run.cancel()
        run = server.lab.submit(SHORT)
    assert run.wait(120, progress=False).status == "succeeded"
    assert not alive(worker)


def test_any_error_of_a_dask_task_fails_its_experiment_and_is_logged(rig):
    rig.cluster(workers=0)
    server = rig.serve(ready=False, unit_attempts=2)
    run = server.lab.submit(SHORT)
    until(lambda: "none of this engine version has joined" in (run.refresh().info.stalled or ""))
    rig.worker(
        **rig.patched("from lstmtd_service import units as unit; unit.attempt = lambda _: 1 / 0")
    )
    with pytest.raises(lstmtd.ExperimentFailed, match="failed 2 times: ZeroDivisionError"):
        run.wait(120, progress=False)
    assert "ZeroDivisionError" in server.log.read_text()


def test_parents_and_children_change_at_once_without_deadlock(rig, postgres):
    server = rig.serve(database_url=postgres.new_database())
    endless = SHORT | {"training": {"blocks": 10**6}}
    chain = server.lab.submit_chain(endless | {"then": [SHORT, SHORT]})

    def churn(run):
        http = rig.client(server.url, KEY)
        actions = ["cancel", "resume"] * 100
        return {http.post(f"experiments/{run.id}/{action}").status_code for action in actions}

    with ThreadPoolExecutor(6) as pool:
        assert set().union(*pool.map(churn, [run for (run,) in chain] * 2)) <= {200, 409}
    assert "deadlock" not in server.log.read_text()


def test_an_import_lets_others_write_and_shows_only_once_it_is_whole(either_rig, plain_lab):
    source = train(plain_lab, SHORT | {"record": {"blocks": [1, 2]}})
    source.probe()
    source.save_bundle(bundle := either_rig.folder / "a.zip")
    patch = either_rig.patched(
        "import pathlib, time\n"
        "from lstmtd_service.formats import bundling\n"
        "folder, finish = pathlib.Path(__file__).parent, bundling._Import.finish\n"
        "def slowly(*given):\n"
        "    (folder / 'stored').touch()\n"
        "    while not (folder / 'go').exists(): time.sleep(0.05)\n"
        "    return finish(*given)\n"
        "bundling._Import.finish, bundling.BATCH_BYTES = slowly, 1000\n"
    )
    lab, folder = either_rig.serve(**patch).lab, patch["PYTHONPATH"]
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(lab.import_bundle, bundle)
        try:
            until((folder / "stored").exists)
            train(lab, SHORT).delete()
            assert list(lab.experiments()) == list(lab.probes()) == []
        finally:
            (folder / "go").touch()
    assert fingerprint(lab, importing.result()) == fingerprint(plain_lab, source)
    assert len(list(lab.probes())) == 1

"""Each fault hits real processes, and must end in the bits of an undisturbed run."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import lstmtd
from lstmtd_service.settings import Settings
from lstmtd_service.store.database import Database
from rigs import alive, fingerprint, train, until

pytestmark = pytest.mark.system

SPEC = {
    "networks": 40,
    "task": {},
    "training": {"blocks": 3000},
    "record": {"networks": 2},
    "sweep": {"task.paradigm": ["trace", "delay"], "model.memory_blocks": [1, 2]},
}
SHORT = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 20}}
POISON = """
import os
from lstmtd_service import units as unit
healthy = unit.run_unit
def run_unit(job):
    if '"seed":13,' in job.cohorts[0].spec:
        os._exit(7)
    if '"seed":14,' in job.cohorts[0].spec:
        raise MemoryError("no room")
    return healthy(job)
unit.run_unit = run_unit
"""


@pytest.fixture(scope="module")
def undisturbed(plain_lab):
    return fingerprint(plain_lab, train(plain_lab, SPEC))


@pytest.fixture(autouse=True)
def _short_units(monkeypatch):
    monkeypatch.setenv("LSTMTD_UNIT_S", "0.05")


def in_mid_flight(run, chance=None):
    steps = run.refresh().info.network_steps
    until(lambda: run.refresh().info.network_steps > steps)
    time.sleep(chance.uniform(0, 0.05) if chance else 0)
    assert run.refresh().status == "running"


def check(lab, run, undisturbed):
    assert fingerprint(lab, lab.experiment(run.id).wait(300, progress=False)) == undisturbed
    assert not list(lab.experiments("running"))


def kill_alone(node):
    """kill -9 of the parent only; its children must go by themselves."""
    family = node.family()
    node.process.kill()
    node.process.wait()
    until(lambda: not any(map(alive, family)), 20)


def test_kills_of_workers_and_servers(either_rig, undisturbed):
    chance, server = random.Random(0), either_rig.serve()
    run = server.lab.submit(SPEC)
    for victim in "worker", "server", "worker", "all":
        in_mid_flight(run, chance)
        if victim == "worker":
            chance.choice(server.workers()).kill()
        else:
            kill_alone(server) if victim == "server" else server.kill()
            server = either_rig.serve(server.port)
    check(server.lab, run, undisturbed)


def test_sigterm_stops_cleanly_and_the_next_server_goes_on(either_rig, undisturbed):
    server = either_rig.serve(lease_s=3600)  # which it must hand back
    run = server.lab.submit(SPEC)
    in_mid_flight(run)
    family = server.family()
    with server.http.stream("GET", f"experiments/{run.id}/events") as stream:
        server.process.terminate()
        stream.read()
    assert server.process.wait(30) == 0
    until(lambda: not any(map(alive, family)), 20)
    assert '"level": "error"' not in server.log.read_text()
    check(either_rig.serve().lab, run, undisturbed)


def test_a_coordinator_paused_past_its_lease(either_rig, undisturbed):
    first, second = either_rig.serve(), either_rig.start("serve", "--port", 0, workers=1)
    either_rig.attach(second).process.suspend()  # so that the first takes the lease
    run = first.lab.submit(SPEC)
    in_mid_flight(run)
    first.process.suspend()
    second.process.resume()
    if "LSTMTD_DATABASE_URL" in either_rig.environment:
        for _ in range(3):
            in_mid_flight(second.lab.experiment(run.id))
    else:
        time.sleep(2)
        assert second.http.post("experiments", json=SHORT).status_code in (202, 503)
    first.process.resume()
    until(lambda: run.refresh().status == "succeeded")
    until(lambda: not list(first.lab.experiments("running")))
    check(first.lab, run, undisturbed)


@pytest.mark.parametrize("batch_ended", [False, True])
def test_a_server_paused_in_a_batch_of_rows_loses_its_locks(rig, postgres, batch_ended):
    url = postgres.new_database()
    run = train(rig.serve(database_url=url).lab, SHORT)
    paused = Database(Settings(database_url=url)).engine.raw_connection()
    rig.callback(paused.invalidate)
    # The driver's messages for a batch. In neither case does PostgreSQL's own timeout run.
    link = paused.driver_connection.pgconn
    link.exec_(b"BEGIN")
    link.enter_pipeline_mode()
    link.send_query_params(b"UPDATE experiments SET progress = progress", None)
    if batch_ended:
        link.pipeline_sync()
    link.send_flush_request()
    link.flush()
    assert link.get_result().command_tuples == 1
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(run.delete).result(40)
        finally:
            link.finish()


def test_a_paused_worker_is_replaced(either_rig, undisturbed):
    server = either_rig.serve(unit_timeout_s=3)
    until(lambda: server.http.get("health").json()["workers"] == 2)
    run = server.lab.submit(SPEC)
    in_mid_flight(run)
    (paused := server.workers()[0]).suspend()
    check(server.lab, run, undisturbed)
    assert not alive(paused)


def test_a_database_restart(rig, postgres, undisturbed):
    server = rig.serve(database_url=postgres.new_database())
    run = server.lab.submit(SPEC)
    in_mid_flight(run)
    postgres.control("stop")
    try:
        assert [server.http.get(path).status_code for path in ("health", "experiments")] == [
            503,
            503,
        ]
    finally:
        postgres.control("start")
    check(server.lab, run, undisturbed)


def test_a_full_disk(rig, undisturbed):
    disk = rig.folder / "data"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], check=True)
    rig.callback(subprocess.run, ["umount", disk], check=True)
    server = rig.serve()
    run = server.lab.submit(SPEC)
    in_mid_flight(run)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(41 * 2**20))
    until(lambda: "disk is probably full" in server.http.get("health").text)
    refused = server.http.post(
        "experiments", json=SPEC | {"sweep": {"seed": list(range(500))}} | SHORT
    )
    assert (refused.status_code, run.refresh().status) == (507, "running")
    (disk / "filler").unlink()
    check(server.lab, run, undisturbed)
    assert len(list(server.lab.experiments())) == 1


def test_eight_servers_start_at_once_on_an_empty_database(either_rig, undisturbed):
    nodes = [either_rig.start("serve", "--port", 0, workers=1) for _ in range(8)]
    run = either_rig.attach(nodes[0], ready=False).lab.submit(SPEC)

    def use(node):
        http = either_rig.attach(node, ready=False).http
        answers = [http.post("experiments", json=SHORT)]
        for name in ["traces", "curves?each=false&format=csv", "networks"] * 5:
            answers.append(http.get(f"experiments/{run.id}/{name}"))
        http.get(f"experiments/{answers[0].json()['id']}?wait=100")
        return {answer.status_code for answer in answers}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, nodes)) == [{200, 202}] * 8
    check(nodes[7].lab, run, undisturbed)
    for node in nodes:
        assert '"level": "error"' not in node.log.read_text()
        assert "waits for the database" not in node.log.read_text()


@pytest.mark.parametrize("on_cluster", [False, True], ids=["pool", "cluster"])
def test_a_unit_that_always_crashes_fails_its_own_experiment(either_rig, undisturbed, on_cluster):
    either_rig.environment |= {k: str(v) for k, v in either_rig.patched(POISON).items()}
    if on_cluster:
        either_rig.cluster()
    lab = either_rig.serve(unit_attempts=3).lab
    run, *doomed = (lab.submit(spec) for spec in (SPEC, SHORT | {"seed": 13}, SHORT | {"seed": 14}))
    for victim, reason in zip(doomed, ["the worker died", "MemoryError: no room"], strict=True):
        with pytest.raises(lstmtd.ExperimentFailed, match=f"failed 3 times: {reason}"):
            victim.wait(120, progress=False)
    check(lab, run, undisturbed)


def test_a_cluster_survives_kills_pauses_and_changes_of_workers(rig, postgres, undisturbed):
    rig.environment |= {
        "LSTMTD_DATABASE_URL": postgres.new_database(),
        "LSTMTD_WORKER_TIMEOUT_S": "3",
    }
    scheduler, workers = rig.cluster()
    chance, servers = random.Random(0), [rig.serve(), rig.serve()]
    run = servers[0].lab.submit(SPEC)
    in_mid_flight(run, chance)
    workers[0].workers()[0].kill()
    in_mid_flight(run, chance)
    kill_alone(scheduler)
    scheduler = rig.scheduler()
    in_mid_flight(run, chance)
    for node in scheduler, *workers, *servers:
        node.kill()
    scheduler, workers, server = rig.scheduler(), [rig.worker()], rig.serve(servers[0].port)
    in_mid_flight(run, chance)
    (paused := workers[0].workers()[0]).suspend()
    workers.append(rig.worker())
    until(lambda: "failed to heartbeat" in scheduler.log.read_text())
    paused.resume()
    kill_alone(workers[1])
    check(server.lab, run, undisturbed)

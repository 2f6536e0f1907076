"""The service under load, under faults, and over time."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.measuring import best_of, post_to_result, row, scratch_rig, table
from rigs import Postgres, fingerprint, train, until

DELAY = {"task": {"paradigm": "delay"}}
TINY = DELAY | {"networks": 2, "training": {"blocks": 10}, "record": {"networks": 0}}
PROBE = {"signals": ["dopamine"], "networks": "all"}


def fairness():
    """A default experiment behind an hour-long sweep."""
    with scratch_rig() as rig:
        server = rig.serve()
        alone = min(post_to_result(server, DELAY)[0] for _ in range(3))
        sweep = server.lab.submit(
            {"task": {"paradigm": "trace"}, "sweep": {"seed": list(range(4000))}}
        )
        until(lambda: sweep.refresh().info.progress)
        behind = max(post_to_result(server, DELAY)[0] for _ in range(5))
    table("A default experiment", "alone, s", "behind a sweep (worst of 5), s")
    row(alone, behind)


def load():
    """50 clients submit, poll and probe for a minute, without retries. Needs PostgreSQL."""
    table("50 clients for a minute", "database", "requests", "errors")
    with Postgres() as postgres:
        for name, settings in (
            ("SQLite", {}),
            ("PostgreSQL", {"database_url": postgres.new_database()}),
        ):
            with scratch_rig() as rig, ThreadPoolExecutor(50) as pool:
                url = rig.serve(**settings).url
                clients = [rig.client(url, rig.environment["LSTMTD_API_KEY"]) for _ in range(50)]
                statuses = sum(pool.map(_use, clients), Counter())
            row(name, statuses.total(), sum(n for status, n in statuses.items() if status >= 400))


def _use(http):
    statuses, deadline = Counter(), time.monotonic() + 60

    def ask(method, path, **options):
        answer = http.request(method, path, **options)
        statuses[answer.status_code] += 1
        return answer.json()

    while time.monotonic() < deadline:
        path = f"experiments/{ask('POST', 'experiments', json=TINY)['id']}"
        while ask("GET", f"{path}?wait=1")["status"] in ("queued", "running"):
            pass
        ask("POST", f"{path}/probes", json=PROBE)
        ask("GET", "experiments?limit=10")
    return statuses


def soak():
    """100 random kills of workers and servers."""
    chance = random.Random(0)
    spec = {
        "task": {},
        "training": {"blocks": 2000},
        "sweep": {"task.paradigm": ["trace", "delay"]},
    }
    with scratch_rig() as rig:
        rig.environment |= {"LSTMTD_LEASE_S": "0.5", "LSTMTD_UNIT_S": "0.05"}
        server = rig.serve()
        expected = fingerprint(server.lab, train(server.lab, spec))
        runs, victims = [server.lab.submit(spec)], Counter()
        while victims.total() < 100:
            if runs[-1].refresh().status != "running":
                if runs[-1].status != "queued":
                    runs.append(server.lab.submit(spec))
                continue
            time.sleep(chance.uniform(0, 0.5))
            victim = chance.choices(["worker", "server", "both"], [6, 1, 1])[0]
            with suppress(psutil.NoSuchProcess, IndexError):
                if victim == "worker":
                    chance.choice(server.workers()).kill()
                else:
                    server.process.kill() if victim == "server" else server.kill()
                    server.process.wait()
                    server = rig.serve(server.port)
                victims[victim] += 1
        same = sum(fingerprint(server.lab, run.wait(progress=False)) == expected for run in runs)
    table("A soak", "kills", "experiments", "with the undisturbed bits")
    row(dict(victims), len(runs), same)


def scale():
    """Listing and probing with 100 experiments stored, and with 10,000."""
    times = []
    with scratch_rig() as rig:
        http = (server := rig.serve()).http
        for count in 100, 9900:
            for _ in range(count // 100):
                for _ in range(99):
                    http.post("experiments", json=TINY).raise_for_status()
                path = f"experiments/{post_to_result(server, TINY)[1]['id']}/probes"
            until(lambda: not list(server.lab.experiments("running")))
            times.append(
                [
                    1000 * best_of(50, lambda: http.get("experiments").raise_for_status()),
                    1000
                    * best_of(50, lambda path=path: http.post(path, json=PROBE).raise_for_status()),
                ]
            )
    table("As the store grows", "request", "100 stored, ms", "10,000 stored, ms", "ratio")
    for name, few, many in zip(("list", "probe"), *times, strict=True):
        row(name, few, many, many / few)

import os
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.sweep import expand
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train
from rigs import Rig

CORES = 2


def best_of(repeats, action):
    """The shortest time, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def table(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


@contextmanager
def one_core():
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def conditions_of(spec):
    return [point.condition for point in expand(Spec.model_validate(spec))[1]]


def kernel_seconds(spec, repeats=3):
    """Training a spec in this process, on one core: stimuli, tallies and frozen tests included."""
    (made,) = conditions_of(spec | {"record": {"networks": 0}})
    cohorts = [Cohort(made, range(made.spec.networks))]
    train(cohorts, most_blocks=1)
    return best_of(repeats, lambda: train(cohorts)), made


@contextmanager
def scratch_rig():
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        rig.environment["LSTMTD_WORKERS"] = str(CORES)
        del rig.environment["LSTMTD_LEASE_S"]
        yield rig


@contextmanager
def peak_memory(node):
    """Gives a list whose one item is the peak of the server's and workers' summed RSS, in MB."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], sum(p.memory_info().rss for p in family) // 10**6)

    family = node.family()
    threading.Thread(target=watch, daemon=True).start()
    yield peak
    done.set()


def post_to_result(server, spec):
    """Seconds until the result is stored and fetched, and the experiment."""
    started = time.perf_counter()
    made = server.http.post("experiments", json=spec).raise_for_status().json()
    while made["status"] in ("queued", "running"):
        made = server.http.get(f"experiments/{made['id']}?wait=60").json()
    assert made["status"] == "succeeded", made["error"]
    return time.perf_counter() - started, made

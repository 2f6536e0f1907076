"""Everything but training, through each interface, beside its floor."""

import itertools
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.measuring import best_of, conditions_of, peak_memory, row, scratch_rig, table
from lstmtd_model.measures.probes import ProbePlan
from lstmtd_model.specs.probe import ProbeSpec
from rigs import KEY, LSTMTD, train

DELAY = {"task": {"paradigm": "delay"}}
_LIBRARIES = "import numpy, pandas, xarray, matplotlib"
_FIRST_RESULT = f"""import lstmtd
with lstmtd.local() as lab:
    lab.submit({DELAY}).wait(progress=False).probe()"""


def startup():
    """Starting the command line, and commands that must start a server."""

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as for an installed copy

    def seconds(*command, repeats=5):
        return best_of(repeats, lambda: subprocess.run(command, check=True, capture_output=True))

    floor = seconds(sys.executable, "-c", "import httpx, typer; from pydantic import BaseModel")
    table("Start-up", "command", "s", "× importing httpx, Pydantic and Typer")
    for name, command in {
        "import lstmtd": [sys.executable, "-c", "import lstmtd"],
        "lstmtd --help": [*LSTMTD, "--help"],
    }.items():
        row(f"`{name}`", taken := seconds(*command), taken / floor)

    columns = "command", "s", "× importing NumPy, pandas, xarray and Matplotlib", "files compiled"
    table("With no server up", *columns)
    with scratch_rig() as rig:
        cache, seeds = rig.folder / "cache", itertools.count()
        rig.environment |= {"LSTMTD_CACHE_DIR": str(cache), "NUMBA_CACHE_DIR": str(cache)}

        def run():
            (rig.folder / "a.toml").write_text(f"task.paradigm = 'delay'\nseed = {next(seeds)}")
            return rig.output("run", "a.toml").split()[1]

        def measure(name, action, repeats=5):
            before = {(file, file.stat().st_mtime) for file in cache.rglob("*.*")}
            times = [
                (best_of(1, action), seconds(sys.executable, "-c", _LIBRARIES, repeats=1))
                for _ in range(repeats)
            ]
            taken, floor = map(min, zip(*times, strict=True))
            after = {(file, file.stat().st_mtime) for file in cache.rglob("*.*")}
            row(name, taken, taken / floor, len(after - before))

        measure("`lstmtd run`, the first time", run, 1)
        measure("`lstmtd run`", run)
        measure("`lstmtd list`", lambda: rig.output("list"))
        measure("`lstmtd probe`", partial(rig.output, "probe", run(), "--out=probe"))
        program = [sys.executable, "-c", _FIRST_RESULT]
        measure(
            "`lstmtd.local()` to a first probe",
            partial(subprocess.run, program, env=rig.env(), check=True),
        )


def probes():
    """Four-trial probes."""
    table("Probes, ms", "probe", "library", "HTTP", "× health", "stored", "client", "command")
    with scratch_rig() as rig:
        server = rig.serve(cache_dir=rig.folder / "cache")
        http = server.http
        http.headers["Accept-Encoding"] = "identity"
        health = best_of(200, lambda: http.get("health"))
        for networks, signals in (30, ["dopamine"]), (30, None), (10_000, ["dopamine"]):
            spec = DELAY | {"networks": networks, "training": {"blocks": 10}}
            run, (made,) = train(server.lab, spec), conditions_of(spec)
            body, repeats = {"signals": signals, "networks": "all"}, 30 if networks < 100 else 7
            probe = ProbePlan.of(ProbeSpec(**body), made)
            weights = (
                np.random.default_rng(0)
                .normal(size=(networks, made.shape.weight_count))
                .astype("f4")
            )
            path = f"experiments/{run.id}/probes"
            library, unstored, stored, client = (
                best_of(repeats, action)
                for action in (
                    lambda probe=probe, weights=weights: probe.run(weights),
                    lambda path=path, body=body: http.post(
                        path, json=body | {"store": False}
                    ).raise_for_status(),
                    lambda path=path, body=body: http.post(path, json=body).raise_for_status(),
                    lambda run=run, body=body: run.probe(**body).to_xarray(),
                )
            )
            command = "-"
            if not signals:
                command = round(
                    1000 * best_of(1, lambda run=run: rig.output("probe", run.id, "--all"))
                )
            name = f"{networks:,} networks, {'dopamine' if signals else 'every signal'}"
            row(
                name,
                1e3 * library,
                1e3 * unstored,
                unstored / health,
                1e3 * stored,
                1e3 * client,
                command,
            )

        big = DELAY | {"networks": 1, "model": {"memory_blocks": 16, "cells_per_block": 4}}
        run = train(server.lab, big | {"training": {"blocks": 0}, "record": {"networks": 0}})
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(
                best_of,
                1,
                lambda: rig.client(server.url, KEY).post(f"experiments/{run.id}/probes", json={}),
            )
            waits = [best_of(1, lambda: http.get("health")) for _ in iter(first.done, True)]
    print(
        f"\nHealth takes {1e3 * health:.2f} ms. While a first probe of the largest shape took "
        f"{first.result():.2f} s, it took {1e3 * np.median(waits):.0f} ms "
        f"(worst: {1e3 * max(waits):.0f})."
    )


def exports():
    """Every format, small and large. The floor is fetching as many bytes that need no work."""
    columns = "JSON", "CSV", "NetCDF", "NWB", "SVG", "PNG"
    table("Exports: ms (× floor)", "result", "values", *columns)
    with scratch_rig() as rig:
        server = rig.serve()
        http = server.http
        http.headers["Accept-Encoding"] = "identity"
        static = f"{server.url}/static/vendor/swagger-ui-bundle.js"
        per_byte = best_of(5, lambda: http.get(static)) / len(http.get(static).content)
        health = best_of(20, lambda: http.get("health"))

        def cell(path, repeats):
            size = len(http.get(path).raise_for_status().content) if repeats > 1 else 0
            answers = []
            taken = best_of(
                repeats, lambda: answers.append(len(http.get(path).raise_for_status().content))
            )
            return f"{1e3 * taken:,.0f} ({taken / (health + per_byte * (size or answers[0])):.0f})"

        small = train(server.lab, DELAY)
        large = train(
            server.lab, DELAY | {"networks": 500, "record": {"networks": 100, "blocks": [1]}}
        )
        prediction = _recording(server.lab, 1).predict(small)
        with peak_memory(server) as peak:
            for name, path, values, repeats in (
                ("probe", f"probes/{small.probe().id}?", "62k", 2),
                ("prediction", f"predictions/{prediction.id}?", "250k", 2),
                ("curves", f"experiments/{small.id}/curves?", "60k", 2),
                ("curves", f"experiments/{large.id}/curves?", "1M", 1),
                ("traces", f"experiments/{large.id}/traces?limit=1000&", "4M", 1),
            ):
                row(
                    name,
                    values,
                    *(cell(f"{path}format={kind.lower()}", repeats) for kind in columns),
                )
            print(
                f"\nA bundle of the large experiment: {cell(f'experiments/{large.id}/bundle', 1)}."
            )
        print(f"Peak memory of server and workers: {peak[0]} MB")


def _events(hours):
    onsets = np.cumsum(np.random.default_rng(0).uniform(5, 7, 600 * hours)).round(3)
    return {"cue": onsets, "reward": onsets + 1}


def _recording(lab, hours):
    return lab.upload_recording(
        _events(hours), cue="cue", reward="reward", unit="s", paradigm="delay"
    )


def recordings():
    """One hour and ten, at 0.1 s, through 30 networks."""
    from lstmtd_results.recording_schemas import PredictionSpec
    from lstmtd_service.recordings.predicting import predict
    from lstmtd_service.settings import Settings
    from lstmtd_service.store.database import Database

    table("Recordings", "hours", "upload, s", "predict: library, s", "its peak, MB", "client, s")
    with scratch_rig() as rig:
        lab, settings = rig.serve().lab, Settings(data_dir=rig.folder / "data")
        run = train(lab, DELAY)
        spec = PredictionSpec(experiment=run.id, networks="all")
        for hours in 1, 10:
            recording = _recording(lab, hours)

            def directly(recording=recording):
                predict(recording.info, spec, Database(settings), settings)

            upload, library = (
                best_of(2, lambda hours=hours: _recording(lab, hours)),
                best_of(2, directly),
            )
            tracemalloc.start()
            directly()
            peak = tracemalloc.get_traced_memory()[1] // 10**6
            tracemalloc.stop()
            row(
                hours,
                upload,
                library,
                peak,
                best_of(2, lambda r=recording: r.predict(run, networks="all")),
            )

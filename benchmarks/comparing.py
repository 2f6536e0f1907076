"""Comparing every model on many animals."""

import time

import numpy as np
import pandas as pd

import animals
from benchmarks.measuring import best_of, peak_memory, row, scratch_rig, table

LABELS = {"cue": ["tone", "light"], "reward": "water", "progress": False}


def comparisons():
    """Every model, on one-hour days with 2 s from cue to reward, and a trace at 1 kHz."""
    table("Comparisons", "animals", "days", "upload, s", "comparing, s", "peak, MB", "best")
    with scratch_rig() as rig:
        server = rig.serve()
        for count, days in (1, 1), (2, 2), (10, 10):  # the first compiles
            rows = animals.manifest("csc", count, days, 100, gap_s=30.0, interval_s=2.0)
            started = time.perf_counter()
            with peak_memory(server) as peak:
                comparison = server.lab.compare(rows, **LABELS)
                uploaded = time.perf_counter()
                best = comparison.wait(progress=False).outcome.best
            row(count, days, uploaded - started, time.perf_counter() - uploaded, peak[0], best)

        recording, path = (
            server.lab.recording(comparison.info.spec.sessions[0].recording),
            rig.folder / "a.csv",
        )
        values = np.random.default_rng(0).normal(size=3_600_000).round(5)
        pd.DataFrame({"time_s": np.arange(len(values)) / 1000, "dff": values}).to_csv(
            path, index=False
        )
        ours, plain = (
            best_of(2, lambda: recording.add_trace(path)),
            best_of(2, lambda: pd.read_csv(path)),
        )
        print(f"\nAn hour at 1 kHz is stored in {ours:.2g} s, {ours / plain:.2g}× pandas' reading.")

"""Makes this folder's files. They are synthetic: no animal produced them.

Three mice learn for two days that a tone pays on three trials in four, and then meet extinction.
Their dopamine is the CSC model's, seen through a slow sensor, with noise.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from lstmtd_model import simulate

random, here, manifest = np.random.default_rng(0), Path(__file__).parent, []
lags = np.arange(40) / 10
sensor = np.exp(-lags / 0.5) - np.exp(-lags / 0.1)
for mouse in "ana", "bo", "cy":
    weights = {"critic": np.zeros(21)}
    for day in 1, 2, 3:
        tones = np.cumsum(random.integers(40, 70, 30))  # in steps of 0.1 s
        paid = (random.random(30) < 0.75) & (day < 3)
        cs, us = np.zeros((2, tones[-1] + 50))
        cs[tones[:, None] + np.arange(10)], us[tones[paid] + 10] = 1, 1
        signals, weights = simulate(weights, {"kind": "csc"}, cs, us)
        dff = np.convolve(signals["dopamine"], sensor)[: len(us)] + random.normal(0, 0.1, len(us))

        name = f"{mouse}-{day}"
        trials = {"tone_on_s": tones / 10, "tone_off_s": (tones + 10) / 10}
        trials |= {"water_time_s": (tones + 10) / 10, "rewarded": paid * 1}
        pd.DataFrame(trials).to_csv(here / f"{name}.csv", index=False)
        trace = pd.DataFrame({"time_s": np.arange(len(us)) / 10, "dff": dff.round(2)})
        trace.to_csv(here / f"{name}-dff.csv", index=False)
        manifest.append((mouse, day, f"{name}.csv", f"{name}-dff.csv"))
table = pd.DataFrame(manifest, columns=["animal", "day", "events", "trace"])
table.to_csv(here / "mice.csv", index=False)

"""Makes this folder's two files. They are synthetic: no animal produced them.

The trace is a burst at each tone, a smaller one at each drop of water and a dip where water is
omitted, seen through a slow sensor, with noise.
"""

from pathlib import Path

import numpy as np
import pandas as pd

random, here = np.random.default_rng(0), Path(__file__).parent
tones = (10 + np.cumsum(random.uniform(6, 9, 40))).round(3)
paid = np.arange(40) % 20 != 13
licks = (tones + random.uniform(2.1, 2.5, 40)).round(3)
rows = [(t, 2.2, "tone") for t in tones] + [(t, 0.05, "lick") for t in licks[paid]]
rows += [(round(t + 2, 3), 0.03, "water") for t in tones[paid]]
pd.DataFrame(sorted(rows), columns=["onset_s", "duration_s", "event"]).to_csv(
    here / "events.csv", index=False
)

time = np.arange(0, tones[-1] + 6, 1 / 20.4992)
signal = random.normal(0, 0.08, len(time))
for times, size in (tones, 0.7), (tones[paid] + 2, 0.3), (tones[~paid] + 2, -0.5):
    lags = (time[:, None] - times).clip(min=0)
    signal += size * (np.exp(-lags / 0.5) - np.exp(-lags / 0.1)).sum(axis=1)
pd.DataFrame({"time_s": time.round(4), "dff": signal.round(3)}).to_csv(
    here / "photometry.csv", index=False
)

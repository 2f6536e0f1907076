"""Prints the table of docs/models.md: dopamine on the designs that value_lstm was tuned on.

python examples/uncertain_reward.py [KIND …]
"""

import sys

import numpy as np

import lstmtd

DESIGNS = [
    *(("delay", 1, p) for p in (1, 0.9, 0.75, 0.5, 0.25)),
    ("delay", 4, 0.9),
    ("trace", 1, 1),
    *(("trace", seconds, 0.9) for seconds in (1, 2, 4, 10)),
]


def spec(kind, paradigm, interval_s, p):
    shortest, scale, longest = (4, 8, 40) if interval_s < 10 else (10, 20, 100)
    gaps = {"min_s": shortest, "scale_s": scale, "max_s": longest}
    task = {"paradigm": paradigm, "interval_s": interval_s, "reward_probability": p, "iti_s": gaps}
    return {"task": task, "model": {"kind": kind}, "networks": 96, "record": {"networks": 0}}


def responses(run, p):
    """Medians over all the networks, and the share that is within 0.2 of the ideal 1 − p."""
    probe = run.probe(["normal", "omission", "unexpected"], networks="all", signals=["dopamine"])
    normal, omission, uncued = probe.to_xarray().dopamine.sel(time=slice(0, None)).to_numpy()
    n = round(run.spec.task.interval_s / run.spec.step_s)
    dip = omission[:, n - n // 5 : n + max(4, n // 2)].sum(axis=1)
    medians = [np.median(v) for v in (normal[:, 0], normal[:, n], dip, uncued[:, n])]
    return *medians, (abs(normal[:, n] - (1 - p)) <= 0.2).mean()


with lstmtd.local() as lab:
    for kind in sys.argv[1:] or ["lstm", "value_lstm"]:
        print(f"\n{kind}: cue, reward, omission, uncued reward, share near the ideal")
        runs = [lab.submit(spec(kind, *design), reuse=True) for design in DESIGNS]
        for (paradigm, interval_s, p), run in zip(DESIGNS, runs, strict=True):
            numbers = " ".join(f"{x:5.2f}" for x in responses(run.wait(progress=False), p))
            print(f"{paradigm} {interval_s:2} s, p = {p:<4} {numbers}")

from collections.abc import Sequence

import numpy as np

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    finding,
    in_bins,
    median,
)


@finding(
    9,
    "The cue comes before the reward fades",
    design="../designs/serial-cues.yaml",
    source="Pan, Schmidt, Wickens & Hyland 2005, J Neurosci 25:6235",
    facts={
        "abstract": "In rats, the cue response appears while the reward response persists.",
        "recalled": "Two tones came about 2 s apart. With the second left out, the reward "
        "response grew.",
    },
)
def cue_first(groups: Sequence[Group]) -> Result:
    """In bins of ten trials, we find when the first cue's response reaches half of its level in the
    last 100 of up to 5,000 trials. The reward response must then keep a quarter of its largest
    size."""
    (group,) = groups
    cue, reward = (in_bins(group.by_trial(f"dopamine_at_{e}"), 10) for e in ("cue", "reward"))
    final = cue[:, -10:].mean(axis=1)
    halfway = (cue >= final[:, None] / 2).argmax(axis=1)
    kept = reward[np.arange(len(reward)), halfway] / reward.max(axis=1)
    surprise = group.at("first only", 4) - group.at("both", 4)
    checks = [
        Check("Cue, in the end", "", median(final), above(0.05)),
        Check("Share of the reward response left by then", "", median(kept), above(0.25)),
        Check("Reward, without less with the second cue", "", median(surprise), above(0.1)),
    ]
    trials = 10 * np.arange(1, cue.shape[1] + 1)
    return Result(
        checks, Plot("Trial", trials, {"first cue": cue.T, "reward": reward.T}, log_x=True)
    )

from collections.abc import Sequence

import numpy as np

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    finding,
    median,
)


@finding(
    16,
    "A backward shift in time",
    design="../designs/backward-shift.toml",
    source="Amo et al. 2022, Nat Neurosci 25:1082",
    facts={
        "abstract": "The peak between cue and reward moves earlier over trials. Pan et al. (2005) "
        "saw no such shift.",
        "code": "Naive mice got sure water 3 s after an odour.",
        "recalled": "The odour lasted 1 s. Jeong et al. (2022) saw no shift either.",
    },
    needs="times between events",
    contested=True,
)
def backward_shift(groups: Sequence[Group]) -> Result:
    """In bins of ten trials, we find the peak from 0.2 to 2.8 s, so that a jump from reward to cue
    does not count. Of the bins whose peak is over 0.01, the last third must have it 0.3 s earlier
    than the first third. With under six such bins, there is no shift."""
    (group,) = groups
    shifts, peaks = [], []
    for item in group.heat_maps:
        times, (own,) = np.array(item.time_s), item.maps.values()
        inside = (times > 0.15) & (times < 2.85)
        table = np.nan_to_num(np.array(own.dopamine, float)[:, inside])
        peaks.append(
            np.where(table.max(axis=1) > 0.01, times[inside][table.argmax(axis=1)], np.nan)
        )
        seen = peaks[-1][np.isfinite(peaks[-1])]
        third = len(seen) // 3
        shifts.append(seen[:third].mean() - seen[-third:].mean() if third >= 2 else 0)
    checks = [
        Check("Shift toward the cue (s)", "", median(shifts), above(0.3)),
        Check("Cue, in the end", "", median(group.at("normal", 0)), above(0.05)),
    ]
    count = min(map(len, peaks))
    lines = {"peak between cue and reward": np.transpose([own[:count] for own in peaks])}
    return Result(checks, Plot("Trial", item.last_trial[:count], lines, "Time from cue (s)"))

from collections.abc import Sequence

import numpy as np

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    between,
    finding,
    median,
    slopes,
)


@finding(
    20,
    "Learning follows time, not trials",
    design="../designs/trial-spacing.toml",
    source="Burke et al. 2026, Nat Neurosci 29:825",
    facts={
        "abstract": "The number of trials needed to learn is inversely proportional to the "
        "interval between rewards. This is from one lab.",
        "code": "The reward came 1.25 s after the cue, with gaps of 30 to 3,600 s. The authors' "
        "ANCCR sets its rate from the interval by formula, so a pass with that preset is built "
        "in.",
        "recalled": "The rule breaks down at 3,600 s, which we leave out.",
    },
    contested=True,
)
def trial_spacing(groups: Sequence[Group]) -> Result:
    """A network has learned when its cue response, over five trials, first reaches half of its
    level in the last 40 of 400 trials. On logarithmic axes, the slope of that trial against the gap
    must be near −1."""
    gaps, finals, needed = (30, 60, 300, 600), [], []
    for group in groups:
        cue = group.by_trial("dopamine_at_cue")
        running = np.lib.stride_tricks.sliding_window_view(cue, 5, axis=1).mean(axis=2)
        finals.append(cue[:, -40:].mean(axis=1))
        first = (running >= finals[-1][:, None] / 2).argmax(axis=1) + 3  # the middle of the five
        needed.append(np.where(finals[-1] > 0.05, first, cue.shape[1]))
    slope = slopes(np.log(gaps), np.log(needed))
    checks = [
        Check("Slope, on logarithmic axes", "", median(slope), between(-1.5, -0.5)),
        Check(
            "Cue, in the end", "the least of the gaps", median(np.min(finals, axis=0)), above(0.05)
        ),
    ]
    return Result(checks, Plot("Gap (s)", gaps, {"": needed}, "Trials to learn", log_x=True))

from collections.abc import Sequence

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    below,
    finding,
    median,
    slopes,
)


@finding(
    5,
    "Reward probability",
    design="../designs/reward-probability.toml",
    source="Fiorillo, Tobler & Schultz 2003, Science 299:1898",
    facts={
        "abstract": "The reward response falls as its probability rises from 0 to 1. A caption in "
        "Niv et al. (2005) gives cues of 2 s, with the reward at their end.",
        "recalled": "The probabilities were in steps of a quarter. The cue response rises with "
        "them, and the dip deepens.",
    },
)
def probability(groups: Sequence[Group]) -> Result:
    """Both responses must be graded among the uncertain cues, so that telling sure from unsure is
    not enough. We leave out the dip, which not every model can express, and the disputed ramp at
    even odds."""
    (group,) = groups
    odds = 0, 0.25, 0.5, 0.75, 1
    cue, reward = ([group.at(f"p = {p}", time) for p in odds] for time in (0, 2))
    checks = [
        Check("Slope against p", "cue", median(slopes(odds, cue)), above(0.1)),
        Check(
            "Slope against p", "reward, p > 0", median(slopes(odds[1:], reward[1:])), below(-0.1)
        ),
        Check("p = 0.75 less p = 0.25", "cue", median(cue[3] - cue[1]), above(0.05)),
        Check("p = 0.75 less p = 0.25", "reward", median(reward[3] - reward[1]), below(-0.05)),
    ]
    return Result(checks, Plot("Probability of reward", odds, {"cue": cue, "reward": reward}))

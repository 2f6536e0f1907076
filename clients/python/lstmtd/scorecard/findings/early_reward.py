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
)


@finding(
    4,
    "An early reward",
    design="../designs/reward-timing.toml",
    source="Hollerman & Schultz 1998, Nat Neurosci 1:304",
    facts={
        "recalled": "After training at 1 s, a reward at 0.5 s drew more than the usual response, "
        "and no dip at 1 s. There were few neurons, and Fiorillo et al. (2008) found early "
        "responses weak.",
    },
    needs="omitted rewards",
)
def early_reward(groups: Sequence[Group]) -> Result:
    """Dips are summed from 0.8 to 1.4 s. The one after an early reward must be under half of the
    one after an omission, which must therefore exist."""
    (group,) = groups
    surprise = group.at("early", 0.5) - group.at("normal", 1)
    early, omitted = (group.over(trial, 0.8, 1.4) for trial in ("early", "omission"))
    checks = [
        Check("Reward, early less usual", "", median(surprise), above(0.1)),
        Check("Dopamine when due", "omission", median(omitted), below(-0.1)),
        Check("The same, less half the omission's", "early", median(early - omitted / 2), above(0)),
    ]
    return Result(
        checks, Plot("Time from cue onset (s)", *group.courses("early", "omission", until_s=2.5))
    )

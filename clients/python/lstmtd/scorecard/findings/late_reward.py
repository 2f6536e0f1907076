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
    3,
    "A late reward",
    design="../designs/reward-timing.toml",
    source="Hollerman & Schultz 1998, Nat Neurosci 1:304",
    facts={
        "recalled": "After training at 1 s, a reward at 1.5 s drew a dip at 1 s, and then more "
        "than the usual response. The task was instrumental.",
    },
    needs="omitted rewards",
)
def late_reward(groups: Sequence[Group]) -> Result:
    """The dip is summed from 0.8 to 1.4 s."""
    (group,) = groups
    surprise = group.at("late", 1.5) - group.at("normal", 1)
    checks = [
        Check("Dopamine when due", "", median(group.over("late", 0.8, 1.4)), below(-0.1)),
        Check("Reward, late less usual", "", median(surprise), above(0.1)),
    ]
    return Result(
        checks, Plot("Time from cue onset (s)", *group.courses("normal", "late", until_s=2.5))
    )

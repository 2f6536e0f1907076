from collections.abc import Sequence

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    below,
    finding,
    median,
)


@finding(
    2,
    "A dip at an omitted reward",
    design="../designs/reward-timing.toml",
    source="Schultz, Dayan & Montague 1997; Hollerman & Schultz 1998, Nat Neurosci 1:304",
    facts={
        "abstract": "Firing falls below its baseline when an omitted reward was due, as "
        "Starkweather et al. (2017) summarise it.",
    },
    needs="omitted rewards",
)
def omission(groups: Sequence[Group]) -> Result:
    """Dopamine is summed from 0.2 s before the due time to 0.4 s after it. Nothing but the passing
    of time marks the omission. Firing has a floor, so the dip's size is not scored."""
    (group,) = groups
    checks = [Check("Dopamine when due", "", median(group.over("omission", 0.8, 1.4)), below(-0.1))]
    return Result(
        checks, Plot("Time from cue onset (s)", *group.courses("normal", "omission", until_s=2.5))
    )

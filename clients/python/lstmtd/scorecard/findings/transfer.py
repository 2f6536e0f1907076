from collections.abc import Sequence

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
    1,
    "Transfer from reward to cue",
    design="../designs/acquisition.toml",
    source="Schultz, Dayan & Montague 1997, Science 275:1593",
    facts={
        "abstract": "With training the cue comes to draw a response, and a predicted reward draws "
        "less than an uncued one, as Starkweather et al. (2017) summarise it.",
        "recalled": "One cue was followed by a sure reward 1 to 2 s later.",
    },
)
def transfer(groups: Sequence[Group]) -> Result:
    """The cue response must have grown since the first trial. The predicted reward need not be
    cancelled in full, since rodents keep a response to it."""
    (group,) = groups
    growth = group.at("normal", 0) - group.by_trial("dopamine_at_cue")[:, 0]
    cancelled = group.at("unexpected", 1) - group.at("normal", 1)
    checks = [
        Check("Cue, trained less naive", "", median(growth), above(0.1)),
        Check("Reward, uncued less predicted", "", median(cancelled), above(0.1)),
    ]
    return Result(
        checks, Plot("Time from cue onset (s)", *group.courses("normal", "unexpected", until_s=1.5))
    )

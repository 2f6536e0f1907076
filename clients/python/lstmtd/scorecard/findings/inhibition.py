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
    11,
    "Conditioned inhibition",
    design="../designs/inhibition.yaml",
    source="Tobler, Dickinson & Schultz 2003, J Neurosci 23:10402",
    facts={
        "abstract": "The inhibitor X took 48 of 69 neurons below their baseline, though 29 also "
        "had a small activation.",
        "recalled": "The cues lasted about 2 s. A reward draws more after AX than after A.",
    },
    needs="cues apart from their compounds",
)
def inhibition(groups: Sequence[Group]) -> Result:
    """X alone must draw a dip, and a deeper one than the control Y does."""
    (group,) = groups
    a, x, y = (group.at(trial, 0) for trial in ("A", "X alone", "Y alone"))
    surprise = group.at("AX rewarded", 2) - group.at("A", 2)
    checks = [
        Check("Cue", "A", median(a), above(0.1)),
        Check("Cue", "X", median(x), below(-0.05)),
        Check("Cue", "X less Y", median(x - y), below(-0.05)),
        Check("Reward, after AX less after A", "", median(surprise), above(0.1)),
    ]
    return Result(
        checks, Plot("", ["A, rewarded", "X, inhibitor", "Y, control"], {"cue": [a, x, y]})
    )

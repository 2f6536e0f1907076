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
    6,
    "Reward size",
    design="../designs/reward-size.yaml",
    source="Tobler, Fiorillo & Schultz 2005, Science 307:1642",
    facts={
        "abstract": "The cue response rises with size, according to Kobayashi & Schultz (2008).",
        "recalled": "Cues of 2 s stood for three volumes in the ratio 1 : 3 : 10, sure or at even "
        "odds. Their response rose with probability × size, and that to an uncued reward rose "
        "with size.",
    },
)
def size(groups: Sequence[Group]) -> Result:
    """Size and probability must each raise the cue response while the other stays the same."""
    (group,) = groups
    names = "small at 50%", "medium at 50%", "medium", "large at 50%", "large"
    cue = {name: group.at(name, 0) for name in names}
    pairs = ("large", "medium"), ("large at 50%", "small at 50%"), ("large", "large at 50%")
    checks = [Check("Cue", f"{a} less {b}", median(cue[a] - cue[b]), above(0.05)) for a, b in pairs]
    uncued = group.at("uncued large", 2) - group.at("uncued small", 2)
    checks.append(Check("Uncued reward", "large less small", median(uncued), above(0.1)))
    expected = 0.05, 0.15, 0.3, 0.5, 1
    return Result(
        checks, Plot("Probability × size", expected, {"cue": [*cue.values()]}, log_x=True)
    )

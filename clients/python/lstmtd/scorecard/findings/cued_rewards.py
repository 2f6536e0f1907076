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
    17,
    "Cued extra rewards do not degrade",
    design="../designs/degradation.yaml",
    source="Qian et al. 2025, Nat Neurosci 28:1280",
    facts={
        "abstract": "Where a new odour announces the extra rewards, the response to the first cue "
        "is unchanged. This is one study, and was aimed at ANCCR.",
        "code": "The design was that of finding 15, with an odour C before the extra rewards.",
    },
    contested=True,
)
def cued_rewards(groups: Sequence[Group]) -> Result:
    """We score only the order. The cue response must be larger with cued than with uncued extra
    rewards, by a fifth of the control's. How near it is to unchanged is shown, but not scored."""
    control, degraded, cued = (group.at("A", 0) for group in groups[1:])
    share, scale = "Cue, as a share of the control's", abs(control)
    checks = [
        Check("Cue", "control", median(control), above(0.05)),
        Check(share, "cued less uncued", median((cued - degraded) / scale), above(0.2)),
        Check(share, "cued", median(cued / scale)),
    ]
    names = ["control", "uncued rewards", "cued rewards"]
    return Result(checks, Plot("", names, {"cue A": [control, degraded, cued]}))

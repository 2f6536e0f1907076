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
    15,
    "Uncued rewards degrade a cue",
    design="../designs/degradation.yaml",
    source="Qian et al. 2025, Nat Neurosci 28:1280; Jeong et al. 2022, Science 378:eabq6740",
    facts={
        "abstract": "The cue response falls once rewards also come uncued. Both groups of authors "
        "agree on this.",
        "code": "Odour A came on 40% of trials, and was rewarded on 75% of those, after 3.5 s. "
        "Another 40% were blank, and later brought uncued rewards.",
    },
)
def degradation(groups: Sequence[Group]) -> Result:
    """Copies of each network go on as before, or with uncued rewards. The cue response must fall by
    a fifth."""
    control, degraded = (group.at("A", 0) for group in groups[1:3])
    checks = [
        Check("Cue", "control", median(control), above(0.05)),
        Check(
            "Cue, as a share of the control's",
            "degraded",
            median(degraded / abs(control)),
            below(0.8),
        ),
    ]
    return Result(checks, Plot("", ["control", "uncued rewards"], {"cue A": [control, degraded]}))

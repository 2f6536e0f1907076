from collections.abc import Sequence

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    between,
    finding,
    median,
)


@finding(
    19,
    "The cue response outlasts a longer delay",
    design="../designs/longer-delay.yaml",
    source="Jeong et al. 2022, Science 378:eabq6740",
    facts={
        "code": "A rewarded and an unrewarded cue came at exponential gaps, with a mean of 30 s. "
        "The delay was 3 s, and then 9 s.",
        "recalled": "The cue response hardly changed, which is at odds with finding 7.",
    },
    contested=True,
)
def longer_delay(groups: Sequence[Group]) -> Result:
    """The cue response at 9 s must be within a quarter of that at 3 s. The paper's other result,
    that it outlasts licking in extinction, needs a model of behaviour and is left out."""
    plus, minus = ([group.at(trial, 0) for group in groups] for trial in ("plus", "minus"))
    checks = [
        Check("Cue, rewarded less unrewarded", "3 s", median(plus[0] - minus[0]), above(0.05)),
        Check(
            "Cue at 9 s, as a share of that at 3 s",
            "",
            median(plus[1] / plus[0]),
            between(0.75, 1.25),
        ),
    ]
    return Result(
        checks, Plot("Delay", ["3 s", "9 s"], {"rewarded cue": plus, "unrewarded": minus})
    )

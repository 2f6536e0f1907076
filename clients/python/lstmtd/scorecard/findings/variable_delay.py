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
    13,
    "A variable delay, with sure reward",
    design="../designs/variable-delay.yaml",
    source="Starkweather, Babayan, Uchida & Gershman 2017, Nat Neurosci 20:581",
    facts={
        "code": "The reward came 1.2 to 2.8 s after the cue, with a normal spread. In the "
        "authors' model, its response falls with the delay.",
        "recalled": "So does that of the neurons. The odour lasted 1 s.",
    },
)
def variable_delay(groups: Sequence[Group]) -> Result:
    """The reward response must fall with the delay. The cue must draw a response, to show that the
    model has learned."""
    group, delays = groups[0], (1.2, 1.6, 2, 2.4, 2.8)
    reward = [group.at(f"Reward at {delay:g} s", delay) for delay in delays]
    checks = [
        Check(
            "Fitted change from 1.2 to 2.8 s",
            "",
            median(1.6 * slopes(delays, reward)),
            below(-0.05),
        ),
        Check("Cue", "", median(group.at("Reward at 2 s", 0)), above(0.05)),
    ]
    return Result(checks, Plot("Delay (s)", delays, {"reward": reward}))

from collections.abc import Sequence

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    finding,
    median,
    slopes,
)


@finding(
    14,
    "A variable delay, with 90% reward",
    design="../designs/variable-delay.yaml",
    source="Starkweather, Babayan, Uchida & Gershman 2017, Nat Neurosci 20:581",
    facts={
        "abstract": "The trend differs from that with sure reward.",
        "code": "A tenth of the rewards were omitted.",
        "recalled": "The reward response rises with the delay. This is mostly from one lab.",
    },
)
def variable_delay_with_omissions(groups: Sequence[Group]) -> Result:
    """The slope is scored, so a shallow U that ends high passes. The cue must draw a response, to
    show that the model has learned."""
    group, delays = groups[1], (1.2, 1.6, 2, 2.4, 2.8)
    reward = [group.at(f"Reward at {delay:g} s", delay) for delay in delays]
    checks = [
        Check(
            "Fitted change from 1.2 to 2.8 s", "", median(1.6 * slopes(delays, reward)), above(0.05)
        ),
        Check("Cue", "", median(group.at("Reward at 2 s", 0)), above(0.05)),
    ]
    return Result(checks, Plot("Delay (s)", delays, {"reward": reward}))

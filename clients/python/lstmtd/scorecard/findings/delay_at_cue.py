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
    7,
    "Delay, at the cue",
    design="../designs/delays.toml",
    source="Kobayashi & Schultz 2008, J Neurosci 28:7837",
    facts={
        "abstract": "The cue response falls with the delay, along a hyperbola.",
        "recalled": "Four cues stood for delays of 2, 4, 8 and 16 s.",
    },
)
def delay_at_cue(groups: Sequence[Group]) -> Result:
    """Only the order is scored, and not the curve's shape."""
    (group,) = groups
    delays = 2, 4, 8, 16
    cue = {delay: group.at(f"{delay} s", 0) for delay in delays}
    checks = [Check("Cue", "2 s less 16 s", median(cue[2] - cue[16]), above(0.1))]
    checks += [
        Check("Cue", f"{d} s less {2 * d} s", median(cue[d] - cue[2 * d]), above(0.005))
        for d in delays[:-1]
    ]
    return Result(checks, Plot("Delay (s)", delays, {"cue": [*cue.values()]}, log_x=True))

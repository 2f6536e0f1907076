from collections.abc import Sequence

import numpy as np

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
    8,
    "Delay, at the reward",
    design="../designs/delays.toml",
    source="Kobayashi & Schultz 2008, J Neurosci 28:7837; Fiorillo, Newsome & Schultz 2008, Nat "
    "Neurosci 11:966",
    facts={
        "abstract": "The response to a sure reward rises with its delay.",
        "recalled": "It rises about as the delay's logarithm does.",
    },
)
def delay_at_reward(groups: Sequence[Group]) -> Result:
    """The response must rise by 0.1 over the three doublings. The soonest reward must be partly
    cancelled, to show that the model has learned. A model with a perfect clock fails."""
    (group,) = groups
    delays = 2, 4, 8, 16
    reward = [group.at(f"{delay} s", delay) for delay in delays]
    rise, cancelled = 3 * slopes(np.log2(delays), reward), group.at("unexpected", 2) - reward[0]
    checks = [
        Check("Fitted rise from 2 to 16 s", "", median(rise), above(0.1)),
        Check("Reward, uncued less that at 2 s", "", median(cancelled), above(0.1)),
    ]
    return Result(checks, Plot("Delay (s)", delays, {"reward": reward}, log_x=True))

from collections.abc import Sequence

import numpy as np

from lstmtd.scorecard import (
    Check,
    Group,
    Plot,
    Result,
    above,
    finding,
    in_bins,
    median,
)


@finding(
    18,
    "The response to uncued rewards grows",
    design="../designs/uncued-rewards.yaml",
    source="Jeong et al. 2022, Science 378:eabq6740",
    facts={
        "code": "Naive mice got sucrose at exponential intervals, with a mean of 12 s. Intervals "
        "under 3 s were left out.",
        "recalled": "The response grew with experience, and was larger after a longer interval. "
        "Both are the opposite of TD. This is from one lab, and other explanations have been "
        "offered.",
    },
    contested=True,
)
def uncued_rewards(groups: Sequence[Group]) -> Result:
    """Growth is from the first 100 rewards to the last 100, of 1,000. The correlation with the
    interval before is taken over the last 500."""
    (group,) = groups
    starts, blocks = group.by_trial("start_s"), group.by_trial("block")
    # A block starts where the last one's final reward ended.
    intervals = np.where(np.diff(blocks, prepend=0), starts + 0.1, np.diff(starts, prepend=0))
    reward = np.where(intervals >= 3, group.by_trial("dopamine_at_reward"), np.nan)
    hundreds, correlations = in_bins(reward, 100), []
    for x, y in zip(intervals[:, -500:], reward[:, -500:], strict=True):
        correlations.append(np.corrcoef(x[x >= 3], y[x >= 3])[0, 1])
    checks = [
        Check("Growth", "", median(hundreds[:, -1] - hundreds[:, 0]), above(0.05)),
        Check("Correlation with the interval", "", median(np.nan_to_num(correlations)), above(0.1)),
    ]
    bins = in_bins(reward, 20)
    return Result(checks, Plot("Reward", 20 * np.arange(1, bins.shape[1] + 1), {"reward": bins.T}))

from collections.abc import Sequence

import numpy as np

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
    12,
    "Expectation subtracts",
    design="../designs/subtraction.yaml",
    source="Eshel et al. 2015, Nature 525:243",
    facts={
        "abstract": "Expectation shifts the curve of response against size down, and does not "
        "scale it.",
        "code": "Seven volumes from 0.1 to 20 µl came uncued, or 1.5 s after one odour.",
        "data": "In 40 identified neurons, over a window that we chose, the cue lowered the "
        "response by 1.7 to 3.4 spikes a second, and by no more for the larger volumes. A trial "
        "came about every 8 s.",
    },
)
def subtraction(groups: Sequence[Group]) -> Result:
    """The difference between uncued and cued must be positive, and must not grow with size, as
    division would make it. The curve's concave shape is not scored."""
    (group,) = groups
    volumes = np.array([0.1, 0.3, 1.2, 2.5, 5, 10, 20])
    uncued, cued = (
        np.array([group.at(f"{kind} {v:g}", 1.5) for v in volumes]) for kind in ("uncued", "cued")
    )
    difference, sizes = uncued - cued, volumes / 20
    checks = [
        Check("Uncued less cued, over all sizes", "", median(difference.mean(axis=0)), above(0.05)),
        Check("Slope against size", "uncued", median(slopes(sizes, uncued)), above(0.1)),
        Check("Slope against size", "difference", median(slopes(sizes, difference)), below(0.05)),
    ]
    return Result(checks, Plot("Size", sizes, {"uncued": uncued, "cued": cued}))

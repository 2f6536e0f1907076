"""Summaries of populations."""

import math
from collections.abc import Mapping

_Z = 1.959963984540054


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    centre, size = successes + _Z**2 / 2, trials + _Z**2
    return max(0.0, (centre - spread) / size), min(1.0, (centre + spread) / size)


def median_of_counts(counts: Mapping[int, int]) -> float | None:
    total, seen = sum(counts.values()), 0
    middle: list[int] = []
    for value in sorted(counts):
        ranks = (total - 1) // 2, total // 2
        middle += [value for rank in ranks if seen <= rank < seen + counts[value]]
        seen += counts[value]
    return sum(middle) / 2 if middle else None

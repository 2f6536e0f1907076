"""The claims of Rivest, Kalaska & Bengio (2014), each as a recipe that you can run and adapt.

with lstmtd.local() as lab:
    finding = paper.timing_starts_at_offset(paper.Study(lab))
"""

from collections.abc import Callable

from lstmtd.checks import Check
from lstmtd.paper.findings import Finding
from lstmtd.paper.searches import capacity, grid_search
from lstmtd.paper.study import Study
from lstmtd.paper.timing import (
    dopamine_transfers,
    ramps_adapt,
    representations_differ,
    resembles_neurons,
    second_reward_expected,
    timing_starts_at_offset,
)

RECIPES: dict[int, Callable[[Study], Finding]] = {
    1: representations_differ,
    2: dopamine_transfers,
    3: timing_starts_at_offset,
    4: second_reward_expected,
    5: ramps_adapt,
    6: resembles_neurons,
    7: grid_search,
    8: capacity,
}

__all__ = [
    "RECIPES",
    "Check",
    "Finding",
    "Study",
    "capacity",
    "dopamine_transfers",
    "grid_search",
    "ramps_adapt",
    "representations_differ",
    "resembles_neurons",
    "second_reward_expected",
    "timing_starts_at_offset",
]

"""Which of a condition's networks answer a probe or a recording."""

from typing import NamedTuple

from lstmtd_model.arrays import Array
from lstmtd_model.specs.probe import Networks
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import checkpoint


class Selected(NamedTuple):
    records: Array  # of the networks that answer
    rule: Networks
    learned: int | None  # among those to choose from; None where that has no meaning


def select(records: Array, condition: Condition, wanted: Networks | None) -> Selected:
    """By default those that learned, if they are at least half; and otherwise all.

    A few that learned are a biased sample, whose answer can be the opposite of the whole's. Where
    there is no test of learning, "learned" leaves out only those that diverged.
    """
    started = records[checkpoint.started(records)]
    learned = checkpoint.learned(started, condition)
    if learned is None:
        return Selected(started if wanted == "all" else started[~started["diverged"]], "all", None)
    count = int(learned.sum())
    rule = wanted or ("learned" if 2 * count >= len(records) else "all")
    return Selected(started[learned] if rule == "learned" else started, rule, count)

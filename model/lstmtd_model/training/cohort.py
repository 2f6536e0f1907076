"""What goes to a worker, and what comes back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lstmtd_model.arrays import Array
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training.trial_records import TrialRecords

Part = Literal["first", "last", "block"]


@dataclass
class Cohort:
    """Some networks of one condition, which advance together."""

    condition: Condition
    indices: range
    checkpoint: Array | None = None  # None before the first block
    origin: Array | None = None  # weights to start from, in place of random ones
    pool_curves: bool = False


class RecordedPart(NamedTuple):
    network: int
    block: int
    part: Part
    first_step: int
    values: Array  # [step], with the fields cs, us and every signal


@dataclass
class Advance:
    """A cohort after some more blocks."""

    checkpoint: Array
    curves: Array  # [block, network, column], or one cohort's part of what `curves.pool` fills
    steps: int
    traces: list[RecordedPart] = field(default_factory=list)
    trials: TrialRecords | None = None

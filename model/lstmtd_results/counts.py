"""How one condition's networks have fared, as the store counts it."""

from dataclasses import dataclass

from lstmtd_model.specs.experiment import Swept
from lstmtd_results.schemas import ConditionSummary


@dataclass(frozen=True)
class Counts:
    number: int
    swept: Swept
    networks: int
    finished: int
    reached_criterion: int | None
    learned: int | None
    diverged: int
    median_blocks_to_criterion: float | None
    criterion_blocks: list[tuple[int, int]]  # a block, and how many networks first met it there

    def summary(self) -> ConditionSummary:
        return ConditionSummary.model_validate(
            vars(self) | {"index": self.number, "values": self.swept}
        )

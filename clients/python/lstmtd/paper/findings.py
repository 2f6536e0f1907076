"""A claim's checks, and the verdict that follows."""

from dataclasses import dataclass, field
from typing import Literal

from matplotlib.figure import Figure

from lstmtd.checks import Check


@dataclass
class Finding:
    number: int
    title: str
    claim: str  # the paper's, in our words
    method: str
    checks: list[Check]
    figure: Figure = field(repr=False)

    @property
    def verdict(self) -> Literal["reproduced", "partly", "not reproduced"]:
        """Reproduced if every rule holds, partly if some do, and not if none does."""
        outcomes = [check.passed for check in self.checks if check.rule]
        return (
            "not reproduced" if not any(outcomes) else "reproduced" if all(outcomes) else "partly"
        )

    @property
    def score(self) -> str:
        outcomes = [check.passed for check in self.checks if check.rule]
        return f"{outcomes.count(True)} of {len(outcomes)}"

    def to_dict(self) -> dict[str, object]:
        checks = [check.to_dict() for check in self.checks]
        text = {"title": self.title, "statement": self.claim, "method": self.method}
        return {"claim": self.number, "verdict": self.verdict, **text, "checks": checks}

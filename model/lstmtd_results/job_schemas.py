"""What the routes of long jobs answer."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from lstmtd_model.specs.comparison import ComparisonSpec, Outcome
from lstmtd_model.validation import WHOLE, Flag, Index, Input, Text
from lstmtd_results.schemas import Answer, Status


class JobSummary(Answer):
    id: str
    name: str | None
    owner: str
    created_at: datetime
    status: Status
    progress: float
    """From 0 to 1."""
    error: str | None
    stalled: str | None = None
    """Why this server cannot work on it at present, if it is waiting and that is so."""


class Comparison(JobSummary):
    spec: ComparisonSpec
    """With its models and its step filled in."""
    outcome: Outcome | None
    """Once it has succeeded."""


class ManifestRow(Answer):
    animal: str
    day: str
    events: str
    """A path, as the manifest has it."""
    trace: str | None
    options: dict[str, str | list[str]]
    """For reading this row's files. Those of the trace start with `trace_`."""


class ScorecardSpec(Input):
    models: list[Text] = Field(default=[], max_length=32)
    """Kinds. Default: all."""
    findings: list[Annotated[int, Field(strict=True, ge=1, le=20), WHOLE]] = Field(
        default=[], max_length=20
    )
    """By number. Default: all."""
    networks: Annotated[int, Field(strict=True, ge=8, le=1000), WHOLE] = 16
    """For each model and design."""
    seed: Index = 0


class ReproductionSpec(Input):
    claims: list[Annotated[int, Field(strict=True, ge=1, le=8), WHOLE]] = Field(
        default=[], max_length=8
    )
    """By number. Default: all."""
    full: Flag = False
    """Run claim 7's whole grid, which takes hours."""

"""What the routes of long jobs answer."""

from datetime import datetime

from lstmtd_model.specs.comparison import ComparisonSpec, Outcome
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

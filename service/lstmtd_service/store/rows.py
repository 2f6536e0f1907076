"""The rows that leave the store, with their types. Times are seconds since 1970."""

from dataclasses import dataclass
from typing import Any, TypeVar

from lstmtd_model.specs.experiment import Spec, Swept
from lstmtd_model.studies.condition import Condition
from lstmtd_results.counts import Counts
from lstmtd_results.schemas import Scope, Status

Typed = TypeVar("Typed")
Query = Any  # a SELECT, whose type arguments differ between SQLAlchemy's releases


def typed(kind: type[Typed], row: Any) -> Typed:
    """The columns that this dataclass names."""
    columns = row._mapping
    return kind(*(columns[name] for name in vars(kind)["__dataclass_fields__"]))


@dataclass(frozen=True)
class Owned:
    id: str
    owner: str


@dataclass(frozen=True)
class Dated(Owned):
    created_at: float


@dataclass(frozen=True)
class ExperimentRow(Dated):
    spec: str
    engine_version: int
    status: Status
    pool_curves: bool
    progress: float
    blocks_total: int
    blocks_settled: int
    network_steps: int
    notes: list[str]
    error: str | None
    waits_for: str | None
    hidden: bool
    finished_at: float | None
    phase: int
    inherited: Swept

    def parsed_spec(self) -> Spec:
        return Spec.model_validate_json(self.spec)


@dataclass(frozen=True)
class RunnableRow:
    id: str
    status: Status
    engine_version: int
    pool_curves: bool


@dataclass(frozen=True)
class ConditionRow(Counts):
    spec: str
    shape: str

    @property
    def condition(self) -> Condition:
        return Condition.stored(self.spec, self.shape)


@dataclass(frozen=True)
class RecordingRow(Dated):
    name: str


@dataclass(frozen=True)
class JobRow(Dated):
    kind: str
    name: str | None
    models: list[str]
    status: Status
    progress: float
    error: str | None


@dataclass(frozen=True)
class ProbeRow(Dated):
    experiment_id: str
    stored_bytes: int


@dataclass(frozen=True)
class PredictionRow(ProbeRow):
    recording_id: str


@dataclass(frozen=True)
class LinkRow(Dated):
    key_id: str
    path: str
    target_id: str
    secret: str
    expires_at: float


@dataclass(frozen=True)
class KeyRow(Dated):
    scope: Scope
    expires_at: float | None
    revoked_at: float | None


@dataclass(frozen=True)
class DeliveryRow:
    id: str
    webhook_id: str
    body: str
    attempts: int
    url: str
    secret: str

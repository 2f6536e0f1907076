"""A unit of work, and the pure function that a worker applies to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import load_numba
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kinds import registry
from lstmtd_model.starting import loading
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import checkpoint
from lstmtd_model.training.card import proven_card
from lstmtd_model.training.cohort import Advance, Cohort, RecordedPart
from lstmtd_model.training.population import train
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_service import blobs

# How long a unit that nobody wants any more may run on, since ending its worker costs as much.
GRACE_S = 2
Result = TypeVar("Result")


class StoredCohort(NamedTuple):
    """One cohort of a unit, as the database has it."""

    condition: int
    first_network: int
    networks: int
    blocks: int
    attempts: int
    spec: str
    shape: str
    checkpoint: bytes | None
    origin: bytes | None

    @property
    def place(self) -> tuple[int, int]:
        return self.condition, self.first_network

    def cohort(self, pool_curves: bool) -> Cohort:
        return Cohort(
            Condition.stored(self.spec, self.shape),
            range(self.first_network, self.first_network + self.networks),
            blobs.unpack(self.checkpoint) if self.checkpoint else None,
            blobs.unpack(self.origin) if self.origin else None,
            pool_curves,
        )


@dataclass
class Unit:
    cohorts: list[StoredCohort]
    pool_curves: bool
    seconds: float
    engine: Engine
    engine_version: int
    model: str  # its kind's version, which a worker must have
    gpu: bool = False


@dataclass
class Call:
    """A job's piece of work: a function of the model package, and its arguments."""

    function: Callable[..., object]
    arguments: tuple[object, ...]
    model: str | None  # as for a unit
    gpu: bool = False


class Job(Protocol):
    """What the work of a long job has at hand. Each method raises once the job is not wanted."""

    @property
    def slots(self) -> int:
        """How many calls can run at once."""

    def call(self, kind: str | None, function: Callable[..., Result], *arguments: Any) -> Result:
        """On a worker that has this kind of model."""

    def report(self, progress: float) -> None: ...

    def save(self, part: str, content: str) -> None: ...

    def saved(self, part: str) -> str | None:
        """What an earlier attempt left."""


class TraceRow(NamedTuple):
    network: int
    block: int
    part: str
    first_step: int
    data: bytes


@dataclass
class Outcome:
    """A cohort after the unit, ready to store."""

    checkpoint: bytes
    blocks: int
    live: int
    curves: bytes | None
    pooled_curves: Array | None
    traces: list[TraceRow]
    trials: dict[str, bytes] | None  # each of `TrialRecords`
    # What the unit adds to the totals.
    steps: int
    blocks_settled: int
    finished: int
    learned: int
    diverged: int
    criterion_blocks: list[int]


def warm_up(models: list[registry.ModelFile], gpu: bool = False) -> str | None:
    """Load what training needs. If this process cannot train as asked, return the reason."""
    try:
        with loading():
            import lstmtd_model.kernel.native  # noqa: F401

            load_numba()
        registry.load_files(models)
        if gpu:
            proven_card()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def attempt(unit: Unit | Call) -> list[Any] | str:
    """The outcomes, or else the reason as text, which any process can read."""
    try:
        return run_unit(unit) if isinstance(unit, Unit) else [unit.function(*unit.arguments)]
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def run_unit(unit: Unit) -> list[Outcome]:
    if unit.engine_version != ENGINE_VERSION:
        raise RuntimeError(
            f"the worker has engine {ENGINE_VERSION}, not {unit.engine_version}; "
            "install the server's release on it"
        )
    cohorts = [stored.cohort(unit.pool_curves) for stored in unit.cohorts]
    card = proven_card() if unit.gpu else None
    advances = train(cohorts, seconds=unit.seconds, engine=unit.engine, card=card)
    return [summarise(*pair) for pair in zip(cohorts, advances, strict=True)]


def summarise(cohort: Cohort, advance: Advance) -> Outcome:
    now = advance.checkpoint
    was = np.zeros_like(now) if cohort.checkpoint is None else cohort.checkpoint
    added = _totals(now, cohort.condition) - _totals(was, cohort.condition)
    settled, finished, learned, diverged = added.tolist()
    reached = now["criterion_block"][now["criterion_block"] > was["criterion_block"]]
    # Traces are large, so each is let go once it is packed.
    traces = [trace_row(advance.traces.pop()) for _ in range(len(advance.traces))]
    return Outcome(
        checkpoint=blobs.pack(now),
        blocks=int(now["blocks"].max()),
        live=int((~now["finished"]).sum()),
        curves=None if cohort.pool_curves else blobs.pack(advance.curves),
        pooled_curves=advance.curves if cohort.pool_curves else None,
        traces=traces,
        trials=advance.trials and {k: blobs.pack(v) for k, v in advance.trials._asdict().items()},
        steps=advance.steps,
        blocks_settled=settled,
        finished=finished,
        learned=learned,
        diverged=diverged,
        criterion_blocks=reached.tolist(),
    )


def trace_row(part: RecordedPart) -> TraceRow:
    return TraceRow(part.network, part.block, part.part, part.first_step, blobs.pack(part.values))


def _totals(networks: Array, condition: Condition) -> Array:
    settled = np.where(networks["finished"], condition.blocks, networks["blocks"])
    learned = checkpoint.learned(networks, condition)
    columns = settled, networks["finished"], 0 if learned is None else learned, networks["diverged"]
    return np.array([np.sum(column) for column in columns])

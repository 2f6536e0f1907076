"""What the coordinator needs of its workers, wherever they run."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from lstmtd_service.jobs.unit import Outcome, Unit
from lstmtd_service.settings import Settings

Pending = Future[list[Outcome]]


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many units could run at this moment."""

    @property
    def gpu_slots(self) -> int:
        """How many more could, if their engine is "cuda"."""

    @property
    def trouble(self) -> str | None:
        """Why there is no slot, unless the workers are merely starting."""

    @property
    def failed_starts(self) -> int:
        """How many times on end a worker has failed to start."""

    def submit(self, unit: Unit) -> Pending:
        """The future fails if the unit is at fault, and is cancelled if it is merely lost."""

    def abandon(self, future: Pending) -> None:
        """Give up on a unit that is not wanted any more, and free its worker."""

    def close(self) -> None: ...


def start_workers(settings: Settings, on_ready: Callable[[], None]) -> Workers:
    if settings.scheduler:
        from lstmtd_service.jobs.cluster import Cluster

        return Cluster(settings)
    from lstmtd_service.jobs.pool import Pool

    return Pool(settings.workers, settings.gpu, on_ready)

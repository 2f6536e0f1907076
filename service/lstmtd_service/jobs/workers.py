"""What the coordinator needs of its workers, wherever they run."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from lstmtd_service.units import Call, Unit

Pending = Future[list[Any]]  # a unit's outcomes, or a call's one result


class Workers(Protocol):
    on_ready: Callable[[], None]  # may be called when a worker has started

    def start(self, *, everyone: bool = False) -> None:
        """There is work. It may be little, so unless `everyone` is wanted, a few will do."""

    @property
    def size(self) -> int:
        """How many slots there will be, once all that are known of have started."""

    @property
    def slots(self) -> int:
        """How many units could run at this moment."""

    def slots_for(self, model: str | None, gpu: bool) -> int:
        """How many of this version of a kind could, on CPUs or on GPUs. None is for any."""

    @property
    def trouble(self) -> str | None:
        """Why there is no slot, unless the workers are merely starting."""

    @property
    def failed_starts(self) -> int:
        """How many times on end a worker has failed to start."""

    def submit(self, unit: Unit | Call) -> Pending:
        """The future fails if the unit is at fault, and is cancelled if it is merely lost."""

    def abandon(self, future: Pending) -> None:
        """Give up on a unit that is not wanted any more, and free its worker."""

    def close(self) -> None: ...

"""Workers on a Dask cluster, which may lose its scheduler or any worker at any time."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from lstmtd_service.jobs.certificates import security
from lstmtd_service.jobs.nodes import GPU_RESOURCE, RESOURCE, configure_dask
from lstmtd_service.jobs.workers import Pending
from lstmtd_service.logs import log
from lstmtd_service.settings import Settings
from lstmtd_service.units import Call, Unit, attempt

if TYPE_CHECKING:
    from distributed import Client

_PATIENCE_S = 10


class Cluster:
    """Dask's client lives on an event loop of its own, where every wait can be cut short."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._security = settings, security(settings)
        configure_dask(settings)
        self.on_ready: Callable[[], None] = lambda: None
        self.failed_starts = 0  # workers' starts are their own affair
        self._resources: list[set[str]] = []  # of each worker
        self._client: Any = None
        self._units: set[asyncio.Task[object]] = set()
        self._refused: set[str] = set()
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._stay_connected())
        self._thread = threading.Thread(target=self._run, name="cluster", daemon=True)
        self._thread.start()

    def start(self, *, everyone: bool = False) -> None:
        """Workers join by themselves."""

    @property
    def size(self) -> int:
        return self.slots

    @property
    def slots(self) -> int:
        return self.slots_for(None, gpu=False)

    def slots_for(self, model: str | None, gpu: bool) -> int:
        needs = _needs(model, gpu)
        return sum(own >= needs.keys() for own in self._resources)

    @property
    def trouble(self) -> str | None:
        if self.slots:
            return None
        if not self._client:
            return "No worker is ready: the scheduler does not answer."
        return "No worker is ready: none of this engine version has joined the scheduler."

    def submit(self, unit: Unit | Call) -> Pending:
        return asyncio.run_coroutine_threadsafe(self._compute(unit), self._loop)

    def abandon(self, future: Pending) -> None:
        future.cancel()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._main.cancel)
        self._thread.join(_PATIENCE_S)

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._main)

    async def _compute(self, unit: Unit | Call) -> list[Any]:
        from distributed import KilledWorker

        task, future = asyncio.current_task(), None
        assert task
        self._units.add(task)
        try:
            needs = _needs(unit.model, unit.gpu)
            future = self._client.submit(attempt, unit, pure=False, resources=needs)
            reply: list[Any] | str = await future
        except KilledWorker:
            raise RuntimeError("the worker died") from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            connected = self._client and self._client.status == "running"
            erred = future is not None and future.status == "error"
            if erred or (connected and not isinstance(error, OSError | CancelledError)):
                raise RuntimeError(cause) from None
            log("a unit was lost; running it again", logging.WARNING, cause=cause)
            await asyncio.sleep(0.5)
            raise asyncio.CancelledError from None
        finally:
            self._units.discard(task)
            if future is not None:
                future.release()
        if isinstance(reply, str):
            raise RuntimeError(reply)
        return reply

    async def _stay_connected(self) -> None:
        from distributed import Client

        while True:
            client = Client(
                self._settings.scheduler, security=self._security, asynchronous=True,
                set_as_default=False, timeout=_PATIENCE_S,
            )  # fmt: skip
            try:
                self._client = await client
                await self._watch(client)
            except Exception as error:
                log("the scheduler does not answer", logging.WARNING, cause=repr(error))
            finally:
                self._resources, self._client = [], None
                for task in list(self._units):
                    task.cancel()
                with suppress(Exception):
                    await asyncio.wait_for(client.close(), 2)
            await asyncio.sleep(0.5)

    async def _watch(self, client: "Client") -> None:
        """Count the workers, until this scheduler has gone or another has taken its place."""
        first = None
        while client.status == "running":
            info = await asyncio.wait_for(client.scheduler.identity(n_workers=-1), _PATIENCE_S)
            if info["id"] != (first := first or info["id"]):
                return
            workers = {name: set(worker["resources"]) for name, worker in info["workers"].items()}
            others = {name for name, own in workers.items() if not own & {RESOURCE, GPU_RESOURCE}}
            for name in others - self._refused:
                log("refused a worker of another engine version", logging.WARNING, worker=name)
            self._resources, self._refused = list(workers.values()), others
            await asyncio.sleep(0.5)


def _needs(model: str | None, gpu: bool) -> dict[str, int]:
    return dict.fromkeys(filter(None, [GPU_RESOURCE if gpu else RESOURCE, model]), 1)

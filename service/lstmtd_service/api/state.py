"""What every route can reach."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from lstmtd_results.schemas import ACTIVE, Progress
from lstmtd_service.errors import TooManyStreams
from lstmtd_service.jobs import commands
from lstmtd_service.jobs.cleaner import start_cleaning
from lstmtd_service.jobs.coordinator import POLL_S, Coordinator
from lstmtd_service.jobs.runner import Runner, Work
from lstmtd_service.jobs.webhook_sender import WebhookSender
from lstmtd_service.jobs.workers import Workers
from lstmtd_service.recordings import comparing
from lstmtd_service.settings import Settings
from lstmtd_service.store import experiments, keys
from lstmtd_service.store.database import Database


class State:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        workers: Workers,
        admin_keys: list[str],
        url: str,
    ) -> None:
        self.settings, self.database, self._url = settings, database, url
        self.workers = workers
        self.lent_keys: dict[str, str] = {}  # the owner of each digest
        self.admin_digests = set(map(keys.digest, admin_keys))
        self.allowances: dict[str, tuple[float, float]] = {}
        self.streams = 0
        self.closing = False
        self.drawing = asyncio.Lock()  # matplotlib's settings are global
        self._changed, self._stopped = asyncio.Event(), threading.Event()

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.coordinator = Coordinator(self.database, self.settings, self.workers, self.announce)
        command = partial(commands.run_command, self._access)
        kinds: dict[str, Work] = dict.fromkeys([commands.SCORECARD, commands.REPRODUCTION], command)
        kinds[comparing.KIND] = partial(comparing.compare, self.database, self.settings)
        self.runner = Runner(self.database, self.settings, self.workers, kinds, self.announce)
        self._webhooks = WebhookSender(self.database)
        start_cleaning(self.database, self._stopped)

    def stop(self) -> None:
        self._stopped.set()
        self.runner.stop()
        self.coordinator.stop()
        self._webhooks.stop()

    @contextmanager
    def _access(self, owner: str) -> Iterator[dict[str, str]]:
        self.lent_keys[keys.digest(key := secrets.token_urlsafe(32))] = owner
        try:
            yield {"LSTMTD_URL": self._url, "LSTMTD_API_KEY": key}
        finally:
            del self.lent_keys[keys.digest(key)]

    def announce(self) -> None:
        """Wake those who wait on an experiment. Any thread may call it."""
        self._loop.call_soon_threadsafe(self._announce)

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def next_change(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), POLL_S)

    @contextmanager
    def stream(self) -> Iterator[None]:
        if self.streams >= self.settings.max_streams:
            raise TooManyStreams(
                f"{self.streams} streams and waits are open, this server's limit "
                "(LSTMTD_MAX_STREAMS); close one, or poll without `wait`."
            )
        self.streams += 1
        try:
            yield
        finally:
            self.streams -= 1

    async def watch(self, experiment_id: str) -> AsyncIterator[Progress]:
        """Its progress, now and whenever it may have changed, until it ends or the server does."""
        while True:
            changed = self._changed
            progress = await run_in_threadpool(self.progress, experiment_id)
            yield progress
            if progress.status not in ACTIVE or self.closing:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), POLL_S)

    def progress(self, experiment_id: str) -> Progress:
        with self.database.read() as connection:
            progress = experiments.progress(connection, experiment_id)
        progress.stalled = self.stalled(progress)
        return progress

    def stalled(self, experiment: Progress) -> str | None:
        return self.coordinator.stalled(experiment.id) if experiment.status in ACTIVE else None


async def _state(request: Request) -> State:
    state: State = request.app.state.service
    return state


Service = Annotated[State, Depends(_state)]

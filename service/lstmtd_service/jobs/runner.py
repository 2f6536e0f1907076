"""Runs long jobs, each in a thread that hands its heavy work to the workers."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, cast

from lstmtd_model.kinds import registry, resolving
from lstmtd_model.validation import InputError
from lstmtd_service.errors import ServiceError, Unavailable
from lstmtd_service.jobs.workers import Workers
from lstmtd_service.logs import log
from lstmtd_service.settings import Settings
from lstmtd_service.store import jobs, lease
from lstmtd_service.store.database import Database
from lstmtd_service.store.rows import JobRow
from lstmtd_service.units import Call, Job, Result

Work = Callable[[Job, JobRow, str], None]  # the last is its spec
_POLL_S, _AT_ONCE, _ATTEMPTS = 0.5, 4, 3


class _Unwanted(Exception):
    """It was cancelled or deleted, another server has taken it, or this one is stopping."""


class _Running:
    def __init__(
        self, row: JobRow, database: Database, workers: Workers, settings: Settings
    ) -> None:
        self.row, self.progress, self.unwanted = row, row.progress, threading.Event()
        self._database, self._workers, self._timeout_s = database, workers, settings.unit_timeout_s

    @property
    def slots(self) -> int:
        return max(2, self._workers.size)

    def call(self, kind: str | None, function: Callable[..., Result], *arguments: Any) -> Result:
        model, failures = resolving.version(registry.find(kind)) if kind else None, 0
        self._workers.start(everyone=True)
        while True:
            while not self._workers.slots_for(model, False):
                self._check(0.05)
            future = self._workers.submit(Call(function, arguments, model))
            deadline = time.monotonic() + self._timeout_s
            try:
                while time.monotonic() < deadline:
                    self._check()
                    with suppress(TimeoutError):
                        return cast(Result, future.result(0.2)[0])
                raise RuntimeError(f"no answer within {self._timeout_s:g} s")
            except CancelledError:
                continue  # it was merely lost
            except RuntimeError as error:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise ServiceError(f"A worker failed {failures} times: {error}") from None
            finally:
                if not future.done():
                    self._workers.abandon(future)

    def report(self, progress: float) -> None:
        self._check()
        self.progress = progress

    def save(self, part: str, content: str) -> None:
        self._check()
        with self._database.write() as connection:
            jobs.save_part(connection, self.row.id, part, content)

    def saved(self, part: str) -> str | None:
        with self._database.read() as connection:
            return jobs.part(connection, self.row.id, part)

    def _check(self, wait_s: float = 0) -> None:
        if self.unwanted.wait(wait_s):
            raise _Unwanted


class Runner:
    def __init__(
        self, database: Database, settings: Settings, workers: Workers, kinds: Mapping[str, Work],
        on_change: Callable[[], None],
    ) -> None:  # fmt: skip
        self._database, self._settings, self._workers = database, settings, workers
        self._kinds, self._on_change, self._name = kinds, on_change, secrets.token_hex(8)
        self._running: dict[str, tuple[_Running, threading.Thread]] = {}
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="runner", daemon=True)
        self._thread.start()

    def stalled(self, row: JobRow) -> str | None:
        """Why this server cannot work on it at present."""
        if lacking := _lacking(row):
            return f"It needs the model {lacking[0]}, which is not loaded or was edited since."
        return self._workers.trouble

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        self._thread.join()
        for running, _ in self._running.values():
            running.unwanted.set()
        for _, thread in self._running.values():
            thread.join(10)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._look()
            except Unavailable:
                pass  # the coordinator reports it
            except Exception:
                log("looking for jobs failed; trying again", logging.ERROR, trace=True)
            self._wake.wait(_POLL_S)

    def _look(self) -> None:
        self._running = {key: item for key, item in self._running.items() if item[1].is_alive()}
        with self._database.read() as connection:
            rows = [row for row in jobs.active(connection) if not _lacking(row)]
        held: set[str] = set()
        for row in sorted(rows, key=lambda row: row.id not in self._running):
            if len(held) == _AT_ONCE:
                break
            running = self._running[row.id][0] if row.id in self._running else None
            with self._database.write() as connection:
                if not lease.take(connection, row.id, self._name, self._settings.lease_s):
                    continue
                progress = running.progress if running else row.progress
                if not jobs.update(connection, row.id, "running", progress=progress):
                    continue
            held.add(row.id)
            if not running:
                running = _Running(row, self._database, self._workers, self._settings)
                thread = threading.Thread(target=self._do, args=(running,), daemon=True)
                self._running[row.id] = running, thread
                thread.start()
        for key in self._running.keys() - held:
            self._running[key][0].unwanted.set()

    def _do(self, running: _Running) -> None:
        row, error = running.row, None
        with suppress(_Unwanted, Unavailable):
            try:
                with self._database.read() as connection:
                    spec = jobs.spec_of(connection, row)
                self._kinds[row.kind](running, row, spec)
            except (_Unwanted, Unavailable):
                raise
            except (InputError, ServiceError) as cause:
                error = str(cause)
            except Exception as cause:
                log("a job failed", logging.ERROR, job=row.id, trace=True)
                error = f"It failed with {type(cause).__name__}; the server's log has the cause."
            with self._database.write() as connection:
                ending = {"error": error} if error else {"progress": 1}
                jobs.update(connection, row.id, "failed" if error else "succeeded", **ending)
        with suppress(Unavailable), self._database.write() as connection:
            lease.remove(connection, row.id, self._name)
        self._on_change()


def _lacking(row: JobRow) -> list[str]:
    loaded = {resolving.version(kind) for kind in registry.kinds().values()}
    return [model for model in row.models if model not in loaded]

"""Keeps the workers busy with units, and commits what they return.

All that it remembers is which units are in flight, so it may die, or be replaced, at any moment.
"""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_service.errors import Unavailable
from lstmtd_service.jobs.unit import GRACE_S, Unit
from lstmtd_service.jobs.workers import Pending, start_workers
from lstmtd_service.logs import log
from lstmtd_service.settings import Settings
from lstmtd_service.store import lease, work
from lstmtd_service.store.database import Database

POLL_S = 0.25  # for what other processes write


@dataclass(eq=False)
class _Flight:
    experiment_id: str
    unit: Unit
    future: Pending
    deadline: float
    wanted_at: float  # when its experiment was last seen to be active


class Coordinator:
    def __init__(
        self, database: Database, settings: Settings, on_change: Callable[[], None]
    ) -> None:
        self._database, self._settings, self._on_change = database, settings, on_change
        self._name = secrets.token_hex(8)
        self._renew_at = 0.0
        self._looked_at = self._idle_at = time.monotonic()
        self._flights: list[_Flight] = []
        self._served: Counter[str] = Counter()
        self._wake, self._stopping = threading.Event(), threading.Event()
        self.totals: Counter[str] = Counter()
        self.trouble: str | None = None
        self.workers = start_workers(settings, self.wake)
        self._thread = threading.Thread(target=self._run, name="coordinator", daemon=True)
        self._thread.start()

    @property
    def stalled(self) -> str | None:
        """Why nothing can train at present, if that is so."""
        return self.trouble or self.workers.trouble

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Units in flight are dropped: whoever comes next derives them again."""
        self._stopping.set()
        self.wake()
        self._thread.join()
        self.workers.close()
        if self._renew_at:
            with suppress(Unavailable), self._database.write() as connection:
                lease.release(connection, self._name)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._land()
                self._launch()
                self.trouble = None
            except Unavailable as error:
                if self.trouble != str(error):
                    log("training waits for the database", logging.WARNING, cause=str(error))
                self.trouble = str(error)
            except Exception as error:
                log("the coordinator failed; trying again", logging.ERROR, trace=True)
                self.trouble = f"Training fails with {type(error).__name__}; the log has the cause."
                self._stopping.wait(1)
            self._wake.wait(POLL_S)

    def _land(self) -> None:
        """A flight stays on the list until its result is stored, so an outage loses nothing."""
        for flight in list(self._flights):
            future = flight.future
            if not future.done():
                if time.monotonic() >= flight.deadline:
                    self._blame(flight, f"no answer within {self._settings.unit_timeout_s:g} s")
                elif self._looked_at < flight.wanted_at + GRACE_S:
                    continue
                self.workers.abandon(future)
            elif not future.cancelled():
                self._commit(flight)
            self._flights.remove(flight)
            self._on_change()

    def _commit(self, flight: _Flight) -> None:
        if error := flight.future.exception():
            self._blame(flight, str(error))
            return
        try:
            with self._database.write() as connection:
                outcomes = flight.future.result()
                steps = work.commit(connection, flight.experiment_id, flight.unit.shares, outcomes)
        except Unavailable:
            raise
        except Exception as error:  # one experiment's fault must not hold up the rest
            log("a result could not be stored", logging.ERROR, trace=True)
            self._blame(flight, f"its result could not be stored ({type(error).__name__})")
        else:
            self.totals.update(units=1, gpu_units=flight.unit.engine == "cuda", network_steps=steps)

    def _blame(self, flight: _Flight, reason: str) -> None:
        log("a unit failed", logging.WARNING, experiment=flight.experiment_id, reason=reason)
        with self._database.write() as connection:
            shares, most = flight.unit.shares, self._settings.unit_attempts
            work.blame(connection, flight.experiment_id, shares, reason, most)
        self.totals.update(failed_units=1)

    def _launch(self) -> None:
        with self._database.read() as connection:
            waiting = {row.id: row for row in work.runnable(connection)}
        self._served = Counter({key: self._served[key] for key in waiting})
        self._looked_at = time.monotonic()
        for flight in self._flights:
            if flight.experiment_id in waiting:
                flight.wanted_at = self._looked_at
        if not waiting or self.workers.slots:
            self._idle_at = self._looked_at
        elif self.workers.failed_starts >= self._settings.unit_attempts:
            self._give_up()
        if waiting and self.workers.slots and self._hold_lease():
            self._fill(dict(waiting), self.workers.gpu_slots, gpu=True)
            self._fill(waiting, self.workers.slots, gpu=False)

    def _give_up(self) -> None:
        """No worker can start. Fail what waits, unless another server has taken it up by now."""
        if self._looked_at > self._idle_at + self._settings.lease_s and self._hold_lease():
            with self._database.write() as connection:
                work.fail_runnable(connection, self.workers.trouble or "Workers fail to start.")
                lease.release(connection, self._name)
            self._renew_at = 0.0
            self._on_change()

    def _fill(self, waiting: dict[str, Any], slots: int, *, gpu: bool) -> None:
        """Two units a slot, so that no worker waits for us, from the least served experiments."""
        while waiting and sum((f.unit.engine == "cuda") == gpu for f in self._flights) < 2 * slots:
            if any(_suspect(flight.unit) for flight in self._flights):
                return
            flying = Counter(flight.experiment_id for flight in self._flights)
            row = min(waiting.values(), key=lambda row: (flying[row.id], self._served[row.id]))
            unit = self._next_unit(row, slots, gpu)
            if not unit.shares:
                del waiting[row.id]
                continue
            if _suspect(unit) and self._flights:
                return
            future = self.workers.submit(unit)
            future.add_done_callback(lambda _: self.wake())
            deadline = time.monotonic() + self._settings.unit_timeout_s
            self._flights.append(_Flight(row.id, unit, future, deadline, time.monotonic()))
            self._served[row.id] += 1

    def _next_unit(self, row: Any, slots: int, gpu: bool) -> Unit:
        if row.status != "running" or row.engine_version != ENGINE_VERSION:
            with self._database.write() as connection:
                work.start(connection, row.id)
            self._on_change()
        own = [flight for flight in self._flights if flight.experiment_id == row.id]
        busy = {share.place for flight in own for share in flight.unit.shares}
        settings = self._settings
        size = work.gpu_unit(settings.gpu_min_networks) if gpu else work.CPU_UNIT
        with self._database.read() as connection:
            shares = work.next_shares(connection, row.id, busy, slots, size)
        # A GPU's unit is far larger to send and store, so it runs for longer.
        seconds = settings.unit_s * (8 if gpu else 1)
        return Unit(
            shares, row.pool_curves, seconds, "cuda" if gpu else settings.engine, ENGINE_VERSION
        )

    def _hold_lease(self) -> bool:
        if (now := time.monotonic()) >= self._renew_at:
            with self._database.write() as connection:
                if not lease.take(connection, self._name, self._settings.lease_s):
                    return False
            self._renew_at = now + self._settings.lease_s / 3
        return True


def _suspect(unit: Unit) -> bool:
    """A unit that has failed twice flies alone, so that it takes no innocent one down with it."""
    return any(share.attempts >= 2 for share in unit.shares)

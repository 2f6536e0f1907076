"""Keeps the workers busy with units, and commits what they return.

All that it needs to remember is which units are out, so it may die, or be replaced, at any moment.
"""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kinds.resolving import OtherEquations
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import costs
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_service.errors import Unavailable
from lstmtd_service.jobs.workers import Pending, Workers
from lstmtd_service.logs import log
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, lease, work
from lstmtd_service.store.database import Database
from lstmtd_service.store.rows import RunnableRow
from lstmtd_service.units import GRACE_S, Unit

POLL_S = 0.25  # for what other processes write


@dataclass(eq=False)
class _Waiting:
    """An experiment that has work to do."""

    row: RunnableRow
    models: list[str]  # the versions of its kinds
    refusal: str | None  # why this server cannot train it
    for_gpu: tuple[Shape, ...] = ()  # none, once a unit has failed there
    seen_at: float = 0.0
    units_served: int = 0


@dataclass(eq=False)
class _SentUnit:
    experiment: _Waiting
    unit: Unit
    future: Pending
    deadline: float


class Coordinator:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        workers: Workers,
        on_change: Callable[[], None],
    ) -> None:
        self._database, self._settings, self._on_change = database, settings, on_change
        self._name = secrets.token_hex(8)
        self._renew_at: dict[str, float] = {}  # by lease
        self._looked_at = self._idle_at = time.monotonic()
        self._waiting: dict[str, _Waiting] = {}
        self._sent: list[_SentUnit] = []
        self._wake, self._stopping = threading.Event(), threading.Event()
        self.totals: Counter[str] = Counter()
        self.trouble: str | None = None
        self.workers, workers.on_ready = workers, self.wake
        self._thread = threading.Thread(target=self._run, name="coordinator", daemon=True)
        self._thread.start()

    def stalled(self, experiment_id: str = "") -> str | None:
        """Why this experiment, or anything at all, cannot train at present."""
        if reason := self.trouble or self.workers.trouble:
            return reason
        if not (waiting := self._waiting.get(experiment_id)):
            return None
        lacking = [
            m for m in waiting.models if self.workers.slots and not self.workers.slots_for(m, False)
        ]
        return (
            f"No worker has the model {lacking[0]}; see LSTMTD_MODELS."
            if lacking
            else waiting.refusal
        )

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Units that are out are dropped: whoever comes next derives them again."""
        self._stopping.set()
        self.wake()
        self._thread.join()
        with suppress(Unavailable):
            self._release_leases()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._collect()
                self._look()
                for gpu in True, False:
                    self._send(gpu)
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

    def _collect(self) -> None:
        """A unit stays on the list until its result is stored, so an outage loses nothing."""
        for sent in list(self._sent):
            if not sent.future.done():
                if time.monotonic() >= sent.deadline:
                    self._blame(sent, f"no answer within {self._settings.unit_timeout_s:g} s")
                elif self._looked_at < sent.experiment.seen_at + GRACE_S:  # it is still wanted
                    continue
                self.workers.abandon(sent.future)
            elif not sent.future.cancelled():
                self._commit(sent)
            self._sent.remove(sent)
            self._on_change()

    def _commit(self, sent: _SentUnit) -> None:
        if error := sent.future.exception():
            self._blame(sent, str(error))
            return
        try:
            with self._database.write() as connection:
                outcomes = sent.future.result()
                steps = work.commit(connection, sent.experiment.row.id, sent.unit.cohorts, outcomes)
        except Unavailable:
            raise
        except Exception as error:  # one experiment's fault must not hold up the rest
            log("a result could not be stored", logging.ERROR, trace=True)
            self._blame(sent, f"its result could not be stored ({type(error).__name__})")
        else:
            self.totals.update(units=1, gpu_units=sent.unit.gpu, network_steps=steps)

    def _blame(self, sent: _SentUnit, reason: str) -> None:
        key, most = sent.experiment.row.id, self._settings.unit_attempts
        if sent.unit.gpu:
            log(
                "a unit failed on a GPU; CPUs take over",
                logging.WARNING,
                experiment=key,
                reason=reason,
            )
            sent.experiment.for_gpu = ()
        else:
            log("a unit failed", logging.WARNING, experiment=key, reason=reason)
            with self._database.write() as connection:
                work.blame(connection, key, sent.unit.cohorts, reason, most)
        self.totals.update(failed_units=1)

    def _look(self) -> None:
        """Find out which experiments have work to do, and which models they need."""
        known = {sent.experiment.row.id: sent.experiment for sent in self._sent} | self._waiting
        found = {}
        with self._database.read() as connection:
            for row in work.runnable(connection):
                waiting = found[row.id] = known.get(row.id) or _Waiting(row, [], None)
                if not (waiting.models or waiting.refusal):
                    try:
                        shapes = conditions.one_for_each_shape(connection, row.id)
                        waiting.models = sorted({own.require_model() for own in shapes})
                        waiting.for_gpu = tuple(filter(costs.suits_gpu, (c.shape for c in shapes)))
                    except OtherEquations as error:
                        waiting.refusal = str(error)
                waiting.row, waiting.seen_at = row, time.monotonic()
        self._waiting, self._looked_at = found, time.monotonic()
        if found:
            self.workers.start()
        if not found or self.workers.slots:
            self._idle_at = self._looked_at
        elif self.workers.failed_starts >= self._settings.unit_attempts:
            self._give_up()

    def _give_up(self) -> None:
        """No worker can start. Fail what waits, unless another server has taken it up by now."""
        if self._looked_at > self._idle_at + self._settings.lease_s:
            for key, waiting in self._waiting.items():
                if self._hold_lease(waiting):
                    with self._database.write() as connection:
                        work.fail(connection, key, self.workers.trouble or "No worker starts.")
            self._release_leases()
            self._on_change()

    def _send(self, gpu: bool) -> None:
        """Two units a slot, so that no worker waits for us, from the least served experiments."""
        slots = {
            waiting: count
            for waiting in self._waiting.values()
            if (count := min((self.workers.slots_for(m, gpu) for m in waiting.models), default=0))
            and (waiting.for_gpu or not gpu)
            and self._hold_lease(waiting)
        }
        while slots and not any(_is_suspect(sent.unit) for sent in self._sent):
            out = Counter(sent.experiment for sent in self._sent if sent.unit.gpu == gpu)
            if out.total() >= 2 * self.workers.slots_for(None, gpu):
                return
            waiting = min(slots, key=lambda item: (out[item], item.units_served))
            has_room = out[waiting] < 2 * slots[waiting]
            if not (unit := has_room and self._next_unit(waiting, slots[waiting], gpu)):
                del slots[waiting]
                continue
            if _is_suspect(unit) and self._sent:
                return
            future = self.workers.submit(unit)
            future.add_done_callback(lambda _: self.wake())
            deadline = time.monotonic() + self._settings.unit_timeout_s
            self._sent.append(_SentUnit(waiting, unit, future, deadline))
            waiting.units_served += 1

    def _next_unit(self, waiting: _Waiting, slots: int, gpu: bool) -> Unit | None:
        row, settings = waiting.row, self._settings
        if row.status != "running" or row.engine_version != ENGINE_VERSION:
            with self._database.write() as connection:
                work.start(connection, row.id)
            self._on_change()
        own = [sent.unit for sent in self._sent if sent.experiment is waiting]
        busy = {cohort.place for unit in own for cohort in unit.cohorts}
        size = work.gpu_unit(settings.gpu_min_networks, waiting.for_gpu) if gpu else work.CPU_UNIT
        with self._database.read() as connection:
            cohorts = work.next_cohorts(connection, row.id, busy, slots, size)
        if not cohorts:
            return None
        # A GPU's unit is far larger to send and store, so it runs for longer.
        seconds = settings.unit_s * (8 if gpu else 1)
        model = Condition.stored(cohorts[0].spec, cohorts[0].shape).require_model()
        return Unit(cohorts, row.pool_curves, seconds, settings.engine, ENGINE_VERSION, model, gpu)

    def _hold_lease(self, waiting: _Waiting) -> bool:
        name, now = " ".join(waiting.models), time.monotonic()
        if name and now >= self._renew_at.get(name, 0):
            with self._database.write() as connection:
                if not lease.take(connection, name, self._name, self._settings.lease_s):
                    return False
            self._renew_at[name] = now + self._settings.lease_s / 3
        return bool(name)

    def _release_leases(self) -> None:
        if self._renew_at:
            with self._database.write() as connection:
                lease.release(connection, self._name)
            self._renew_at.clear()


def _is_suspect(unit: Unit) -> bool:
    """A unit that has failed twice runs alone, so that it takes no innocent one down with it."""
    return any(cohort.attempts >= 2 for cohort in unit.cohorts)

"""Worker processes on this machine. They open no port, and die with their parent.

Each has a pipe of its own: in ProcessPoolExecutor, one death fails every neighbour's unit, and a
death in mid-reply hangs the pool.
"""

import logging
import multiprocessing
import pickle
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from lstmtd_model.kinds import registry
from lstmtd_service.jobs.supervisor import start_child
from lstmtd_service.jobs.workers import Pending
from lstmtd_service.logs import log
from lstmtd_service.units import Call, Unit, attempt, warm_up

_Jobs = queue.SimpleQueue[tuple[Unit | Call, Pending] | None]


class _Pipe:
    """Unlike a Connection's own `send` and `recv`, this makes no second copy of a large reply."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._reader = open(connection.fileno(), "rb", closefd=False)  # noqa: SIM115

    def send(self, message: object) -> None:
        with open(self.connection.fileno(), "wb", closefd=False) as writer:
            pickle.dump(message, writer)

    def recv(self) -> Any:
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError:  # it died in mid-reply
            raise EOFError from None


class Pool:
    def __init__(self, size: int, gpu: bool) -> None:
        self.size, self._gpu, self._submitted = size, gpu, 0
        self.on_ready: Callable[[], None] = lambda: None
        self.failed_starts, self._start_error = 0, ""
        # Both of these are by whether the worker has the GPU.
        self._queues: dict[bool, _Jobs] = {False: queue.SimpleQueue(), True: queue.SimpleQueue()}
        self._ready: dict[bool, set[BaseProcess]] = {False: set(), True: set()}
        self._closed, self._spawning = threading.Event(), threading.Lock()
        self._processes: dict[int, BaseProcess] = {}
        self._running: dict[Pending, BaseProcess] = {}
        self._threads: list[threading.Thread] = []

    def start(self, *, everyone: bool = False) -> None:
        # At first, two cores are left to the server and its client, which are starting too.
        count = self.size + self._gpu if everyone else max(1, self.size - 2)
        with self._spawning:
            for slot in range(len(self._threads), 0 if self._closed.is_set() else count):
                self._threads.append(
                    threading.Thread(
                        target=self._keep_worker, args=(slot, slot == self.size), daemon=True
                    )
                )
                self._threads[-1].start()

    @property
    def slots(self) -> int:
        return len(self._ready[False])

    def slots_for(self, model: str | None, gpu: bool) -> int:
        return len(self._ready[gpu])  # each has all of this server's models

    @property
    def trouble(self) -> str | None:
        if self.slots or not self.failed_starts:
            return None
        return f"Workers fail to start: {self._start_error}"

    def submit(self, unit: Unit | Call) -> Pending:
        self._submitted += 1
        self.start(everyone=self._submitted > 1)
        future: Pending = Future()
        self._queues[unit.gpu].put((unit, future))
        return future

    def abandon(self, future: Pending) -> None:
        if not future.cancel() and (process := self._running.get(future)):
            process.kill()

    def close(self) -> None:
        with self._spawning:
            self._closed.set()
        for process in self._processes.values():
            process.kill()
        for waiting in [*self._queues.values()] * len(self._threads):
            waiting.put(None)
        for thread in self._threads:
            thread.join()

    def _keep_worker(self, slot: int, gpu: bool) -> None:
        """Keep one process alive and fed."""
        while True:
            with self._spawning:
                if self._closed.is_set():
                    return
                ours, theirs = multiprocessing.Pipe()
                process = self._processes[slot] = start_child(
                    _work, (theirs, registry.files(), gpu)
                )
                theirs.close()
            try:
                pipe = _Pipe(ours)
                if error := self._greet(process, pipe):
                    if gpu:
                        log("no GPU can be used", logging.WARNING, cause=error)
                        while not self._queues[gpu].empty() and (job := self._queues[gpu].get()):
                            job[1].cancel()  # it is merely lost
                        return
                    self._note_failed_start(error)
                    continue
                if gpu:
                    log("a GPU worker is ready")
                else:
                    self.failed_starts = 0
                self._ready[gpu].add(process)
                self.on_ready()
                self._feed(process, pipe, self._queues[gpu])
            except (EOFError, OSError):
                if not self._closed.is_set():
                    log("a worker died; starting another", logging.WARNING, pid=process.pid)
            finally:
                self._ready[gpu].discard(process)
                ours.close()
                process.kill()
                process.join()

    def _greet(self, process: BaseProcess, pipe: _Pipe) -> str | None:
        """What kept a new worker from starting, if anything did."""
        try:
            error: str | None = pipe.recv()
        except (EOFError, OSError):
            process.join(1)
            return f"the worker died (exit code {process.exitcode})"
        return error

    def _note_failed_start(self, error: str) -> None:
        if not self._closed.is_set():
            log("a worker could not start", logging.ERROR, cause=error)
            self._start_error = error
            self.failed_starts += 1
            self._closed.wait(min(self.failed_starts / 4, 10))

    def _feed(self, process: BaseProcess, pipe: _Pipe, waiting: _Jobs) -> None:
        while True:
            try:
                job = waiting.get(timeout=0.5)
            except queue.Empty:
                if pipe.connection.poll():  # an idle worker says nothing, so this is its end
                    raise EOFError from None
                continue
            if job is None:
                return
            unit, future = job
            if not future.set_running_or_notify_cancel():
                continue
            self._running[future] = process
            try:
                pipe.send(unit)
                reply = pipe.recv()
            except (EOFError, OSError):
                process.join(1)
                future.set_exception(
                    RuntimeError(f"the worker died (exit code {process.exitcode})")
                )
                raise
            finally:
                del self._running[future]
            if isinstance(reply, str):
                future.set_exception(RuntimeError(reply))
            else:
                future.set_result(reply)
            del job, future, reply  # which may be large, and must not wait here for the next unit


def _work(connection: Connection, models: list[registry.ModelFile], gpu: bool) -> None:
    pipe = _Pipe(connection)
    with suppress(EOFError, OSError):
        pipe.send(warm_up(models, gpu))
        while True:
            pipe.send(reply := attempt(pipe.recv()))
            if gpu and isinstance(reply, str):
                return  # CUDA's errors outlast their cause, so a new process proves the card again
            del reply

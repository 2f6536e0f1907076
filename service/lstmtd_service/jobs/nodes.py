"""The scheduler and the workers of a Dask cluster, set up to open nothing but TLS ports."""

import asyncio
import faulthandler
import logging
import os
import signal
import time
from typing import TYPE_CHECKING

from lstmtd_model.kinds import registry, resolving
from lstmtd_model.validation import InputError
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_service import logs
from lstmtd_service.errors import Unavailable
from lstmtd_service.jobs.certificates import security
from lstmtd_service.jobs.supervisor import supervise
from lstmtd_service.settings import Settings
from lstmtd_service.units import GRACE_S, warm_up

if TYPE_CHECKING:
    from distributed import Worker
    from distributed.node import ServerNode

# A unit asks for this resource and for its model's version, so no other worker is given it.
RESOURCE = f"lstmtd-engine-{ENGINE_VERSION}"
GPU_RESOURCE = f"{RESOURCE}-gpu"


def configure_dask(settings: Settings) -> None:
    import dask.config
    import distributed  # noqa: F401

    # Importing it sets up logs of its own, which are not JSON.
    for name in list(logging.root.manager.loggerDict):
        if name.startswith(("distributed", "tornado")):
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [], True
            logger.setLevel(logging.WARNING)
    dask.config.set(
        {
            # Dask's HTTP routes take no credential, even under TLS.
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.scheduler.allowed-failures": 0,  # attempts are counted in SQL
            "distributed.scheduler.worker-ttl": f"{settings.worker_timeout_s}s",
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "500ms",
            "distributed.admin.tick.limit": "60s",
            "distributed.comm.timeouts.connect": "5s",
        }
    )


def run_scheduler(settings: Settings, host: str, port: int) -> None:
    if host in ("", "0.0.0.0", "::"):
        raise InputError("--host", "name the address by which workers reach this machine")
    credentials = security(settings)
    from distributed import Scheduler

    async def main() -> None:
        options: dict[str, object] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        node = Scheduler(protocol="tls", host=host, port=port, security=credentials, **options)
        await _run(node)

    logs.configure(logging.INFO)
    configure_dask(settings)
    try:
        asyncio.run(main())
    except RuntimeError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.__cause__ or error}") from None


def run_workers(settings: Settings, host: str | None) -> None:
    """One process a core, each replaced when it ends, as it does when the scheduler dies."""
    if not settings.scheduler:
        raise InputError("LSTMTD_SCHEDULER", "is required; set it to tls://HOST:8786")
    security(settings)
    logs.configure(logging.INFO)
    versions, files = resolving.load_and_try(settings.model_paths), registry.files()
    gpus = [False] * settings.workers + [True] * settings.gpu
    logs.log("loaded models", models=versions)
    supervise(_work, [(settings, host, files, gpu) for gpu in gpus])


def _work(settings: Settings, host: str | None, files: list[registry.ModelFile], gpu: bool) -> None:
    from distributed import Worker

    async def main() -> None:
        resources = [GPU_RESOURCE if gpu else RESOURCE, *resolving.load_and_try([])]
        node = Worker(
            settings.scheduler, host=host, protocol="tls", security=security(settings), nthreads=1,
            resources=dict.fromkeys(resources, 1), memory_limit=0,
            dashboard=False, dashboard_address="127.0.0.1:0",
        )  # fmt: skip
        watching = asyncio.create_task(_leave_if_stuck(node, settings))
        await _run(node)
        watching.cancel()

    logs.configure(logging.INFO)
    configure_dask(settings)
    if error := warm_up(files, gpu):
        logs.log(
            "no GPU can be used" if gpu else "a worker could not start", logging.ERROR, cause=error
        )
        if gpu:
            signal.pause()  # if it ended, it would be started again
        return
    asyncio.run(main())


async def _leave_if_stuck(worker: "Worker", settings: Settings) -> None:
    """Dask cannot stop a running unit, so the process ends, and its supervisor starts another."""
    wanted_at = time.monotonic()
    while True:
        # This goes off even if a unit never lets go of the interpreter.
        faulthandler.dump_traceback_later(settings.unit_timeout_s + 60, exit=True)
        if not any(task.state == "cancelled" for task in worker.state.executing):
            wanted_at = time.monotonic()
        elif time.monotonic() > wanted_at + GRACE_S:
            logs.log("leaving, to stop a unit that was given up", logging.WARNING)
            os._exit(1)
        await asyncio.sleep(0.5)


async def _run(node: "ServerNode") -> None:
    running = asyncio.ensure_future(_until_finished(node))
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    try:
        await running
    except asyncio.CancelledError:
        await node.close()


async def _until_finished(node: "ServerNode") -> None:
    await node
    node.http_server.stop()  # it has no routes, and needs no port
    logs.log("listening", role=type(node).__name__.lower(), address=node.address)
    await node.finished()

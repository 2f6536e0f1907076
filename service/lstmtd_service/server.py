"""Runs the service: `lstmtd serve`, and the child process that `lstmtd.local()` starts."""

import ctypes
import logging
import platform
import secrets
import socket
from contextlib import ExitStack, closing

from lstmtd_model.kinds import registry, resolving
from lstmtd_model.starting import loading
from lstmtd_service import logs
from lstmtd_service.errors import Unavailable
from lstmtd_service.folder import Announcement, DataFolder
from lstmtd_service.jobs.pool import Pool
from lstmtd_service.jobs.workers import Workers
from lstmtd_service.settings import Settings

_M_ARENA_MAX = -8  # from malloc.h


def serve(
    settings: Settings, host: str, port: int, *, while_needed: bool = False, trains: bool = True
) -> None:
    """Serve until SIGTERM or Ctrl-C or, if `while_needed`, until the last local client has gone.

    Unless it `trains` for sure, no worker starts before there is work.
    """
    _share_freed_memory()
    logs.configure(logging.WARNING if while_needed else logging.INFO)
    folder = DataFolder(settings.data_dir).create()
    if not settings.database_url:
        folder.refuse_other_hosts()
    resolving.load_and_try(settings.model_paths)
    key = settings.api_key.get_secret_value() if settings.api_key else folder.key()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        workers = stack.enter_context(closing(_workers(settings)))
        if trains:
            workers.start(everyone=not while_needed)
        with loading():  # while the workers load their own libraries
            from lstmtd_service.api.listening import Server
            from lstmtd_service.api.state import State
            from lstmtd_service.store.schema import open_database
        database = stack.enter_context(closing(open_database(settings)))
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        announcement = Announcement(
            url=f"http://{f'[{address}]' if ':' in address else address}:{port}",
            token=secrets.token_urlsafe(32),
            host=socket.gethostname(),
            identity=settings.identity,
            sources=registry.sources(),
        )
        service = State(settings, database, workers, [key, announcement.token], announcement.url)
        path = stack.enter_context(folder.present("server"))
        key_source = "LSTMTD_API_KEY" if settings.api_key else folder.path / "api-key"
        logs.log(
            "serving", url=announcement.url, docs=f"{announcement.url}/docs", key_in=key_source
        )
        Server(service, announcement, path, folder if while_needed else None).run([listener])


def _share_freed_memory() -> None:
    """Otherwise glibc keeps what each thread has freed for that thread alone."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _workers(settings: Settings) -> Workers:
    if not settings.scheduler:
        return Pool(settings.workers, settings.gpu)
    from lstmtd_service.jobs.cluster import Cluster

    return Cluster(settings)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port} ({error.strerror}); choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

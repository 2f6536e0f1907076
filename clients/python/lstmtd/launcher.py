"""Finds this machine's server, or starts one as a child process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import httpx

from lstmtd.errors import Unreachable, as_invalid_input
from lstmtd_service.folder import Announcement, DataFolder
from lstmtd_service.settings import Settings

_START_S = 120


def key_for(url: str) -> Callable[[], str]:
    """The key of this machine's server at that address. If there is none, `Unreachable`."""
    with as_invalid_input():
        key = partial(_token_for, DataFolder(Settings.read().data_dir), url)
    key()
    return key


def is_serving() -> bool:
    return bool(DataFolder(Settings.read().data_dir).servers())


def _token_for(folder: DataFolder, url: str) -> str:
    """The key of the living server at this address, which is of no use with any other."""
    wanted = httpx.URL(url)
    for server in folder.servers():
        actual = httpx.URL(server.url)
        if actual.port == wanted.port and wanted.host in (actual.host, "localhost"):
            return server.token
    raise Unreachable(f"no server of {folder.path} is running there")


@contextmanager
def local_server(
    data_dir: object,
    workers: int | None,
    models: Sequence[str | os.PathLike[str]] | None,
    trains: bool,
    meanwhile: Callable[[], None] | None,
) -> Iterator[tuple[str, Callable[[], str]]]:
    """The URL and the key of a server that stays for as long as this context does.

    If one must be started, `meanwhile` fills the wait, and if it `trains`, a worker starts with it.
    """
    with as_invalid_input():
        listed = None if models is None else os.pathsep.join(str(path) for path in models)
        settings = Settings.read(data_dir=data_dir, workers=workers, models=listed)
    folder, waiter = DataFolder(settings.data_dir).create(), None
    try:
        with ExitStack() as stack:
            with folder.arrival_lock():
                stack.enter_context(folder.present("client"))
                if not (server := _find(folder, settings)):
                    server, waiter = _start(folder, settings, trains, meanwhile)
            yield server.url, partial(_token_for, folder, server.url)
    finally:
        if waiter and not folder.has_clients():
            waiter.join(15)  # so that the folder is free once we return


def _find(folder: DataFolder, settings: Settings) -> Announcement | None:
    alike = (server for server in folder.servers() if server.identity == settings.identity)
    return next((server for server in alike if server.has_models(settings.model_paths)), None)


def _start(
    folder: DataFolder, settings: Settings, trains: bool, meanwhile: Callable[[], None] | None
) -> tuple[Announcement, threading.Thread]:
    log = folder.private_file("local-server.log")
    own = {"LSTMTD_DATA_DIR": str(folder.path), "LSTMTD_WORKERS": str(settings.workers)}
    own["LSTMTD_MODELS"] = os.pathsep.join(map(str, settings.model_paths))
    with log.open("w") as output:
        # Its own session spares it our Ctrl-C, and -P keeps the user's files from shadowing ours.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "lstmtd_service", *["--trains"] * trains],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            env=os.environ | own, start_new_session=True,
        )  # fmt: skip
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    if meanwhile:
        meanwhile()
    deadline = time.monotonic() + _START_S
    while waiter.is_alive() and time.monotonic() < deadline:
        if server := _find(folder, settings):
            return server, waiter
        waiter.join(0.01)
    process.kill()
    *_, reason = ["it said nothing", *log.read_text(errors="replace").splitlines()]
    raise Unreachable(f"The local server did not start: {reason}")

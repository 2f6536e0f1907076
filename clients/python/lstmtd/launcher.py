"""Finds this machine's server, or starts one as a child process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx

from lstmtd.errors import Unreachable
from lstmtd_service.folder import Announcement, DataFolder
from lstmtd_service.settings import Settings

_START_S = 120


def token_for(folder: DataFolder, url: str) -> str:
    """The key of the living server at this address, which is of no use with any other."""
    wanted = httpx.URL(url)
    for server in folder.servers():
        actual = httpx.URL(server.url)
        if actual.port == wanted.port and wanted.host in (actual.host, "localhost"):
            return server.token
    raise Unreachable(f"no server of {folder.path} is running there")


@contextmanager
def local_server(settings: Settings) -> Iterator[str]:
    """The URL of a server that stays for as long as this context does."""
    folder, waiter = DataFolder(settings.data_dir).create(), None
    try:
        with ExitStack() as stack:
            with folder.doorway():
                stack.enter_context(folder.present("client"))
                if not (server := _find(folder, settings)):
                    server, waiter = _start(folder, settings)
            yield server.url
    finally:
        if waiter and not folder.has_clients():
            waiter.join(15)  # so that the folder is free once we return


def _find(folder: DataFolder, settings: Settings) -> Announcement | None:
    return next((s for s in folder.servers() if s.identity == settings.identity), None)


def _start(folder: DataFolder, settings: Settings) -> tuple[Announcement, threading.Thread]:
    log = folder.private_file("local-server.log")
    own = {"LSTMTD_DATA_DIR": str(folder.path), "LSTMTD_WORKERS": str(settings.workers)}
    with log.open("w") as output:
        # Its own session spares it our Ctrl-C, and -P keeps the user's files from shadowing ours.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "lstmtd_service.server"],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            env=os.environ | own, start_new_session=True,
        )  # fmt: skip
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + _START_S
    while waiter.is_alive() and time.monotonic() < deadline:
        if server := _find(folder, settings):
            return server, waiter
        waiter.join(0.02)
    process.kill()
    *_, reason = ["it said nothing", *log.read_text(errors="replace").splitlines()]
    raise Unreachable(f"The local server did not start: {reason}")

"""Runs the service: `lstmtd serve`, and the child process that `lstmtd.local()` starts."""

import logging
import secrets
import socket
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import Timeout

from lstmtd_model.kinds import registry, resolving
from lstmtd_model.validation import InputError
from lstmtd_service import logs
from lstmtd_service.api.app import create_app
from lstmtd_service.api.state import State
from lstmtd_service.errors import ServiceError, Unavailable
from lstmtd_service.folder import HEARTBEAT_S, Announcement, DataFolder
from lstmtd_service.settings import Settings
from lstmtd_service.store.schema import open_database


def serve(settings: Settings, host: str, port: int, *, while_needed: bool = False) -> None:
    """Serve until SIGTERM or Ctrl-C or, if `while_needed`, until the last local client has gone."""
    logs.configure(logging.WARNING if while_needed else logging.INFO)
    folder = DataFolder(settings.data_dir).create()
    if not settings.database_url:
        folder.refuse_other_hosts()
    if settings.scheduler:
        from lstmtd_service.jobs.certificates import security

        security(settings)  # a missing file is better reported now than by the first connection
    resolving.load_and_try(settings.model_paths)
    key = settings.api_key.get_secret_value() if settings.api_key else folder.key()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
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
        service = State(settings, database, [key, announcement.token], announcement.url)
        path = stack.enter_context(folder.present("server"))
        key_source = "LSTMTD_API_KEY" if settings.api_key else folder.path / "api-key"
        logs.log(
            "serving", url=announcement.url, docs=f"{announcement.url}/docs", key_in=key_source
        )
        _Server(service, announcement, path, folder if while_needed else None).run([listener])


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


class _Server(uvicorn.Server):
    def __init__(
        self, service: State, announcement: Announcement, path: Path, clients: DataFolder | None
    ) -> None:
        app = create_app(service)
        super().__init__(
            uvicorn.Config(
                app, log_config=None, access_log=False, ws="none",
                timeout_graceful_shutdown=10, timeout_keep_alive=30,
            )
        )  # fmt: skip
        self.service, self.announcement = service, announcement
        self.path, self.clients, self.beat_at = path, clients, 0.0

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.path.write_text(self.announcement.model_dump_json())

    async def on_tick(self, counter: int) -> bool:
        with suppress(OSError, Timeout):
            if time.monotonic() > self.beat_at:
                self.beat_at = time.monotonic() + HEARTBEAT_S
                self.path.touch(mode=0o600)
        if self.clients and not self.clients.has_clients():
            with suppress(OSError, Timeout), self.clients.arrival_lock().acquire(timeout=0):
                self.should_exit = not self.clients.has_clients()
                if self.should_exit:
                    self.path.unlink(missing_ok=True)
            self.should_exit |= not self.path.parent.exists()
        self.service.closing = await super().on_tick(counter)
        return self.service.closing

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn would raise the signal again, and so skip our cleaning up.
        self.force_exit = self.should_exit
        self.should_exit = True


if __name__ == "__main__":
    try:
        serve(Settings.read(), "127.0.0.1", 0, while_needed=True)
    except (InputError, ServiceError) as error:
        sys.exit(str(error))

"""The HTTP server, which announces itself in the data folder and leaves when it is not needed."""

import socket
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import Timeout

from lstmtd_service.api.app import create_app
from lstmtd_service.api.state import State
from lstmtd_service.folder import HEARTBEAT_S, Announcement, DataFolder


class Server(uvicorn.Server):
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

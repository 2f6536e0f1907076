"""The data folder, where the servers and clients of one machine find each other.

Each holds a lock file for as long as it lives, so none is fooled by one that was killed.
"""

import hashlib
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from lstmtd_service.errors import Conflict

HEARTBEAT_S = 5


class Announcement(BaseModel):
    url: str
    token: str  # a key that is good for this process alone, and so worthless once it has gone
    host: str
    identity: str  # only a client that would have started the same server may reuse it
    sources: dict[str, str] = {}  # the SHA-256 of each file of its models, as it loaded them

    def has_models(self, paths: list[Path]) -> bool:
        """Whether it has loaded these files, and none of its models has been edited since."""
        try:
            now = {
                name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in self.sources
            }
        except OSError:
            return False
        return now == self.sources and all(str(path) in now for path in paths)


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._running = path / "running"

    def create(self) -> "DataFolder":
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._running.mkdir(mode=0o700, exist_ok=True)
        return self

    def private_file(self, name: str) -> Path:
        """Private even where the user made the folder, and made it public."""
        path = self.path / name
        if not path.exists():
            path.touch(mode=0o600)
        return path

    def key(self) -> str:
        with FileLock(self._running / "key.lock"):
            path = self.private_file("api-key")
            if not (key := path.read_text().strip()):
                path.write_text(f"{(key := secrets.token_urlsafe(32))}\n")
        return key

    def arrival_lock(self) -> FileLock:
        """Held while a client arrives or a server decides to leave, so that they cannot cross."""
        return FileLock(self._running / "arrival.lock", thread_local=False)

    @contextmanager
    def present(self, role: str) -> Iterator[Path]:
        """Be seen as a living "client" or "server", which may write about itself to the path."""
        path = self._running / f"{role}-{secrets.token_hex(8)}.json"
        try:
            with FileLock(path.with_suffix(".lock"), thread_local=False):
                path.touch(mode=0o600)
                yield path
        finally:
            _forget(path)

    def has_clients(self) -> bool:
        return any(_alive(path) for path in self._running.glob("client-*.json"))

    def servers(self) -> list[Announcement]:
        here = socket.gethostname()
        return [
            server for path, server in self._announced() if server.host == here and _alive(path)
        ]

    def refuse_other_hosts(self) -> None:
        # Locks may not reach across a network file system, but a file's age does.
        for path, server in self._announced():
            with suppress(FileNotFoundError):
                fresh = time.time() - path.stat().st_mtime < 6 * HEARTBEAT_S
                if fresh and server.host != socket.gethostname():
                    raise Conflict(
                        f"{self.path} is in use on {server.host}, and SQLite cannot be shared "
                        "between hosts. Set LSTMTD_DATA_DIR to a folder on this machine, or "
                        "LSTMTD_URL to that server."
                    )

    def _announced(self) -> Iterator[tuple[Path, Announcement]]:
        for path in self._running.glob("server-*.json"):
            with suppress(OSError, ValueError):  # it has gone, or is not listening yet
                yield path, Announcement.model_validate_json(path.read_bytes())


def _alive(path: Path) -> bool:
    try:
        with FileLock(path.with_suffix(".lock"), timeout=0):
            _forget(path)
    except Timeout:
        return path.exists()
    return False


def _forget(path: Path) -> None:
    for file in path, path.with_suffix(".lock"):
        with suppress(OSError):
            file.unlink()

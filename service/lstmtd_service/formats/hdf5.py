"""What NetCDF and NWB share: a file for HDF5 to write through, and the names that it can hold."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lstmtd_model.validation import InputError


class Names(dict[str, str]):
    """Each column's name in the file. Cues' names may have characters that HDF5 takes for paths."""

    def __missing__(self, column: str) -> str:
        name = re.sub(r"[/:\\]", "_", column)
        for other in (other for other, taken in self.items() if taken == name):
            raise InputError(
                "format", f"it would name both {other!r} and {column!r} as {name!r}; use CSV"
            )
        return self.setdefault(column, name)


class Guarded(io.FileIO):
    """HDF5 can crash the process once a write fails, so after a failure, writes wait in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None
        self._held: list[tuple[int, bytes]] = []

    def check(self) -> None:
        """Raise the failure, if there was one. Writers call this between their pieces."""
        if self._failure:
            raise self._failure

    def write(self, data: Any) -> int:
        start, left = self.tell(), memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self._failure:
                left = left[super().write(left) :]
        except OSError as error:
            self._failure = error
        if self._failure:
            self._held.append((start, bytes(data)))
            self.seek(start + size)
        return size

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        for place, data in self._held:
            first, last = max(place, start), min(place + len(data), start + len(view))
            if first < last:
                view[first - start : last - start] = data[first - place : last - place]
                count = max(count, last - start)
        return count

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = error
            return size or 0


@contextmanager
def guarded(path: Path) -> Iterator[Guarded]:
    with Guarded(path) as file:
        try:
            yield file
        finally:  # the full disk is the cause of any other error
            file.check()

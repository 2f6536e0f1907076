"""Where commands write. A command replaces only what it wrote itself for the same input.

A hidden file in each folder lists, for each command and input, the files written and their hashes.
"""

import fcntl
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from lstmtd_model.validation import InputError

RECORD = ".lstmtd-outputs.json"


class _Written(BaseModel):
    job: str  # the command, and its main input's name
    details: dict[str, str] = {}  # whatever else tells one input from another
    files: dict[str, str] = {}  # the SHA-256 of each

    def difference(self, other: "_Written") -> str | None:
        """A detail that only one of them has is none: a trace may be added to a prediction."""
        if self.job != other.job:
            return f"`lstmtd {other.job}`"
        shared = self.details.keys() & other.details.keys()
        return next(
            (f"{k} differs" for k in sorted(shared) if self.details[k] != other.details[k]), None
        )


_Record = TypeAdapter(list[_Written])


class Outputs:
    def __init__(
        self,
        folder: Path,
        command: str,
        source: Path | str,
        *,
        force: bool,
        details: Mapping[str, object] | None = None,
        inputs: Iterable[Path | None] = (),
    ) -> None:
        """`source` is the input that these files are of. No file among the `inputs` is touched.

        A file among the `details` counts by its contents.
        """
        self.folder, self._force = folder, force
        self._inputs = [path for path in (source, *inputs) if isinstance(path, Path)]
        if isinstance(source, Path):  # relative, so that a project can be moved whole
            source = os.path.relpath(source.expanduser().resolve(), folder.resolve())
        given = {name: value for name, value in (details or {}).items() if value}
        self._own = _Written(
            job=f"{command} {source}".strip(),
            details={
                k: _digest(v.expanduser()) if isinstance(v, Path) else repr(v)
                for k, v in given.items()
            },
        )

    def check(self, *names: str) -> None:
        """Refuse now, before any long work, if one of these files could not be written."""
        folder = self.folder.absolute()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError("", f"{nearest} is no folder that you may write in; write elsewhere")
        self._to_remove(names, self._read_record())

    def is_new(self) -> bool:
        """Whether the folder holds nothing from this command and input."""
        return not self._earlier(self._read_record())

    @contextmanager
    def writing(self, editable: Iterable[str] = ()) -> Iterator[Path]:
        """An empty folder to write in. Its files then replace the earlier ones, all or none.

        An `editable` file of this input stays as it is, once the user has edited it.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".lstmtd-", dir=self.folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            with _locked(self.folder):
                record = self._read_record()
                earlier = self._earlier(record)
                paths = (path for path in sorted(new.rglob("*")) if path.is_file())
                files = {path.relative_to(new).as_posix(): _digest(path) for path in paths}
                kept = [name for name in editable if self._must_keep(name, earlier)]
                names = [name for name in files if name not in kept]
                removed = self._to_remove(names, record) - set(kept)
                files |= {name: digest for name, digest in earlier.items() if name in kept}
                record = [
                    item
                    for item in record
                    if self._own.difference(item) and not item.files.keys() & files.keys()
                ]
                record.append(self._own.model_copy(update={"files": files}))
                (new / RECORD).write_bytes(_Record.dump_json(record, indent=1))
                self._swap([*removed, RECORD], [*names, RECORD], new, old)
        if gone := sorted(removed - set(names)):
            print(f"Removed from an earlier run: {', '.join(gone)}", file=sys.stderr)
        if stale := [n for n in earlier.keys() - files.keys() if (self.folder / n).exists()]:
            print(
                f"Kept from an earlier run, since you edited it: {', '.join(stale)}",
                file=sys.stderr,
            )

    def _earlier(self, record: list[_Written]) -> dict[str, str]:
        """The files of this same input."""
        return {
            k: v for item in record if not self._own.difference(item) for k, v in item.files.items()
        }

    def _must_keep(self, name: str, earlier: dict[str, str]) -> bool:
        path = self.folder / name
        edited = name in earlier and not self._is_unchanged(name, earlier)
        return path.exists() and (edited or self._is_input(path))

    def _is_input(self, path: Path) -> bool:
        return any(given.exists() and path.samefile(given) for given in self._inputs)

    def _to_remove(self, names: Iterable[str], record: list[_Written]) -> set[str]:
        """The files in the way of these, and the rest of each earlier set that they break up."""
        in_the_way = {name for name in names if os.path.lexists(self.folder / name)}
        for name in sorted(in_the_way):
            path = self.folder / name
            if path.is_dir() or (path.exists() and self._is_input(path)):
                what = "a folder" if path.is_dir() else "this command's own input"
                raise InputError("", f"{path} is {what}, and would be overwritten; write elsewhere")
            if not self._force and not self._is_unchanged(name, self._earlier(record)):
                why = "exists already"
                for item in (item for item in record if name in item.files):
                    other = self._own.difference(item)
                    why = (
                        f"is from another input ({other})"
                        if other
                        else "was changed since it was written"
                    )
                raise InputError("", f"{path} {why}; write elsewhere, or add --force to replace it")
        return in_the_way | {
            name
            for item in record
            if not self._own.difference(item) or item.files.keys() & in_the_way
            for name in item.files
            if self._is_unchanged(name, item.files) and not self._is_input(self.folder / name)
        }

    def _is_unchanged(self, name: str, files: dict[str, str]) -> bool:
        path = self.folder / name
        inside = path.resolve().is_relative_to(self.folder.resolve())
        return name in files and inside and path.is_file() and _digest(path) == files[name]

    def _read_record(self) -> list[_Written]:
        """Without a readable one, every file counts as the user's."""
        with suppress(OSError, ValueError):
            return _Record.validate_json((self.folder / RECORD).read_bytes())
        return []

    def _swap(self, removed: list[str], added: list[str], new: Path, old: Path) -> None:
        moves = [(self.folder / n, old / n) for n in removed if os.path.lexists(self.folder / n)]
        moves += [(new / name, self.folder / name) for name in added]
        with ExitStack() as undo:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()
        for inner in {(self.folder / name).parent for name in removed} - {self.folder}:
            with suppress(OSError):  # it is not empty
                inner.rmdir()


@contextmanager
def one_file(path: Path, command: str, source: Path | str, *, force: bool) -> Iterator[Path]:
    """A place to write, which then becomes `path`."""
    # With the name in its key, a second copy under another name leaves the first alone.
    outputs = Outputs(path.parent, f"{command} to {path.name} from", source, force=force)
    outputs.check(path.name)
    with outputs.writing() as folder:
        yield folder / path.name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no such locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)

"""Where commands write. A command replaces only what it wrote itself for the same input.

A hidden file in each folder lists, for each command and input, the files written and their hashes.
"""

import fcntl
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lstmtd_model.validation import InputError

RECORD = ".lstmtd-outputs.json"
Written = dict[str, dict[str, str]]  # by command and input, each file's SHA-256


class Outputs:
    def __init__(
        self,
        folder: Path,
        command: str,
        source: Path | str,
        *,
        force: bool,
        inputs: Iterable[Path | None] = (),
    ) -> None:
        """`source` is the input that these files are of. No file among the `inputs` is touched."""
        self.folder, self._force = folder, force
        self._inputs = [path for path in (source, *inputs) if isinstance(path, Path)]
        if isinstance(source, Path):  # relative, so that a project can be moved whole
            source = os.path.relpath(source.expanduser().resolve(), folder.resolve())
        self._job = f"{command} {source}".strip()

    def check(self, *names: str) -> None:
        """Refuse now, before any long work, if one of these files could not be written."""
        self._to_remove(names, self._read_record())

    def is_new(self) -> bool:
        """Whether the folder holds nothing from this command and input."""
        return self._job not in self._read_record()

    @contextmanager
    def writing(self, keep: Iterable[str] = ()) -> Iterator[Path]:
        """An empty folder to write in. Its files then replace the earlier ones, all or none.

        A file in `keep` is the user's to edit, so an earlier one of this input stays as it is.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".lstmtd-", dir=self.folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            with _locked(self.folder):
                record = self._read_record()
                files = {
                    path.relative_to(new).as_posix(): _digest(path)
                    for path in sorted(new.rglob("*"))
                    if path.is_file()
                }
                kept = [name for name in keep if self._may_keep(name, record)]
                names = [name for name in files if name not in kept]
                removed = self._to_remove(names, record) - set(kept)
                files |= {n: d for n, d in record.get(self._job, {}).items() if n in kept}
                record = {job: own for job, own in record.items() if not own.keys() & files.keys()}
                (new / RECORD).write_text(json.dumps(record | {self._job: files}, indent=1))
                self._swap([*removed, RECORD], [*names, RECORD], new, old)

    def _may_keep(self, name: str, record: Written) -> bool:
        path = self.folder / name
        return path.exists() and (name in record.get(self._job, {}) or self._is_input(path))

    def _is_input(self, path: Path) -> bool:
        return any(given.exists() and path.samefile(given) for given in self._inputs)

    def _to_remove(self, names: Iterable[str], record: Written) -> set[str]:
        """The files in the way of these, and the rest of each earlier set that they break up."""
        in_the_way = {name for name in names if os.path.lexists(self.folder / name)}
        for name in sorted(in_the_way):
            path = self.folder / name
            if path.is_dir() or (path.exists() and self._is_input(path)):
                what = "a folder" if path.is_dir() else "this command's own input"
                raise InputError("", f"{path} is {what}, and would be overwritten; write elsewhere")
            if not self._force and not self._is_unchanged(name, record.get(self._job, {})):
                job = next((job for job, files in record.items() if name in files), None)
                why = f"is from another input (`lstmtd {job}`)" if job else "exists already"
                why = "was changed since it was written" if job == self._job else why
                raise InputError("", f"{path} {why}; write elsewhere, or add --force to replace it")
        return in_the_way | {
            name
            for job, files in record.items()
            if job == self._job or files.keys() & in_the_way
            for name in files
            if self._is_unchanged(name, files) and not self._is_input(self.folder / name)
        }

    def _is_unchanged(self, name: str, files: dict[str, str]) -> bool:
        path = self.folder / name
        inside = path.resolve().is_relative_to(self.folder.resolve())
        return name in files and inside and path.is_file() and _digest(path) == files[name]

    def _read_record(self) -> Written:
        """Without a readable one, every file counts as the user's."""
        with suppress(OSError, ValueError, AttributeError, TypeError):
            record = json.loads((self.folder / RECORD).read_bytes())
            return {job: dict(files) for job, files in record.items()}
        return {}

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

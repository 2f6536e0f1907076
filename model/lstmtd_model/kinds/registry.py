"""The kinds that this process has: built in, from installed packages, and from users' files."""

import hashlib
import linecache
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from lstmtd_model.kernel.blame import ModelError, blamed_on
from lstmtd_model.kernel.describing import describe
from lstmtd_model.kernel.kind import Kind
from lstmtd_model.kinds.anccr import ANCCR
from lstmtd_model.kinds.belief import Belief
from lstmtd_model.kinds.csc import CSC
from lstmtd_model.kinds.lstm import LSTM
from lstmtd_model.kinds.microstimulus import Microstimulus
from lstmtd_model.kinds.presence import Presence
from lstmtd_model.kinds.value_lstm import ValueLSTM
from lstmtd_model.validation import InputError

ENTRY_POINTS = "lstmtd.models"
BUILT_IN = (LSTM, ValueLSTM, CSC, Microstimulus, Presence, Belief, ANCCR)


class ModelFile(NamedTuple):
    """A file as it was when it was read, so that workers that start later get the same models."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "ModelFile":
        try:
            whole = Path(path).expanduser().resolve()
            return cls(whole, whole.read_bytes())
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}; name a Python file of models") from None


_lock = threading.RLock()
_loaded: dict[ModelFile, list[type[Kind]]] = {}
_kinds: dict[str, type[Kind]] = {}
_own_modules: dict[Path, set[str]] = {}  # by folder: those that its last file imported first
_helpers: dict[ModelFile, dict[Path, bytes]] = {}  # the neighbours that a file ran with


def kinds() -> Mapping[str, type[Kind]]:
    """By name. The first call also loads those of installed packages."""
    with _lock:
        if not _kinds:
            _register([*BUILT_IN, *_installed()])
        return _kinds


def files() -> list[ModelFile]:
    return list(_loaded)


def load_models(*paths: str | os.PathLike[str]) -> list[type[Kind]]:
    """Run these Python files, and make the kinds that they define known to this process."""
    return load_files(map(ModelFile.read, paths))


def load_files(wanted: Iterable[ModelFile]) -> list[type[Kind]]:
    found = []
    with _lock:
        kinds()
        for file in wanted:
            if file not in _loaded or _read(_helpers[file]) != _helpers[file]:
                own = kinds_in(file)
                _helpers[file] = _read(_imported_from(file.path.parent).values())
                before_edit = [item for item in _loaded if item.path == file.path]
                for earlier in before_edit:
                    for kind in _loaded.pop(earlier):
                        del _kinds[kind.name]
                _register(own)
                _loaded[file] = own
            found += _loaded[file]
    return found


def kinds_in(file: ModelFile) -> list[type[Kind]]:
    """The kinds that a file defines, without registering them."""
    module = ModuleType(f"lstmtd_model_file_{abs(hash(file))}")
    module.__file__ = name = str(file.path)
    sys.modules[module.__name__] = module
    if str(file.path.parent) not in sys.path:  # so that it can import its neighbours
        sys.path.append(str(file.path.parent))
    # A notebook would otherwise go on using a helper as it was before an edit.
    for helper in _own_modules.pop(file.path.parent, ()):
        sys.modules.pop(helper, None)
    before = set(sys.modules)
    linecache.checkcache()
    try:
        with blamed_on(file.path):
            exec(compile(file.source, name, "exec"), vars(module))
    finally:
        _own_modules[file.path.parent] = _imported_from(file.path.parent).keys() - before
    return _defined_in(module)


def _imported_from(folder: Path) -> dict[str, Path]:
    """The files of the imported modules and packages that lie in this folder, by module."""
    found = {}
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        if file and file.startswith((f"{folder / top}.py", f"{folder / top}{os.sep}")):
            found[name] = Path(file).resolve()
    return found


def _read(paths: Iterable[Path]) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in paths if path.is_file()}


def _defined_in(module: ModuleType) -> list[type[Kind]]:
    classes = (item for item in vars(module).values() if isinstance(item, type))
    own = [
        item
        for item in dict.fromkeys(classes)
        if issubclass(item, Kind) and item.__module__ == module.__name__ and "name" in vars(item)
    ]
    if not own:
        raise ModelError(f"{module.__file__}: it has no subclass of Kind with a `name` of its own")
    return own


def _installed() -> list[type[Kind]]:
    found: list[type[Kind]] = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            loaded = entry.load()
        except Exception as error:
            raise ModelError(
                f"the entry point {entry.value!r} fails with {type(error).__name__}: {error}; "
                "mend or uninstall its package"
            ) from None
        found += _defined_in(loaded) if isinstance(loaded, ModuleType) else [loaded]
    return found


def _register(new: list[type[Kind]]) -> None:
    checked = dict(_kinds)
    for kind in new:
        with blamed_on(kind):
            if checked.setdefault(describe(kind).name, kind) is not kind:
                raise ValueError(f"another kind is called {kind.name!r}; give this its own `name`")
    _kinds.update(checked)


def find(name: str) -> type[Kind]:
    if name not in kinds():
        raise InputError(
            "model.kind",
            f"unknown kind {name!a:.80}; use one of {', '.join(map(repr, kinds()))}. "
            "To add your own, name its file in LSTMTD_MODELS where the server runs, or in --models",
        )
    return kinds()[name]


def sources() -> dict[str, str]:
    """The SHA-256 of each file that the kinds come from, by which an edit can be noticed."""
    homes = {base.__module__ for kind in kinds().values() for base in kind.__mro__}
    paths = (Path(getattr(sys.modules.get(name), "__file__", None) or "") for name in homes)
    contents = _read(paths)
    for file in _loaded:
        contents |= dict([file]) | _helpers[file]
    return {str(path): hashlib.sha256(data).hexdigest() for path, data in contents.items()}

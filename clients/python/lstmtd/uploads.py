"""A lab's files on their way to a server."""

import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Union

from pydantic import BaseModel

from lstmtd.errors import InvalidInput, as_invalid_input
from lstmtd.transport import Transport, encode
from lstmtd_model.validation import InputError, parse
from lstmtd_model.versions import RELEASE
from lstmtd_results.limits import NoLimits
from lstmtd_results.recording_schemas import Layout, RecordedTrace, Recording, TraceLayout

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from lstmtd_results.event_tables.signals import Signal

File = str | os.PathLike[str]
Source = Union[File, Sequence[File], "pd.DataFrame", Mapping[str, "ArrayLike"]]
TraceSource = Union[File, "pd.DataFrame", tuple["ArrayLike", "ArrayLike"]]
Answer = TypeVar("Answer", bound=BaseModel)
_LARGE_BYTES = 10_000_000


def send_events(
    transport: Transport, model: type[Answer], path: str, source: Source, query: dict[str, Any],
    reuse: bool = False,
) -> Answer:  # fmt: skip
    """With `reuse`, sending the same again finds what it made the first time."""
    with as_invalid_input():
        data, query = _events_as_file(source, {k: v for k, v in query.items() if v is not None})
    key = key_of(data, query) if reuse else None
    return transport.ask(model, "POST", path, file=data, query=query, idempotency_key=key)


def read_trace(
    source: TraceSource, recording: Recording, options: Mapping[str, object]
) -> "Signal":
    import numpy as np

    from lstmtd_results.event_tables.signals import Signal, checked, read_signal

    with as_invalid_input():
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            with path.open("rb") as file:
                layout = _layout(TraceLayout, {"filename": path.name, **options})
                return read_signal(file, layout, recording, NoLimits())
        layout = _layout(TraceLayout, options)
        if not isinstance(source, tuple):
            return read_signal(io.BytesIO(_as_csv(source)), layout, recording, NoLimits())
        times_s, values = (np.asarray(part, float) for part in source)
        if times_s.ndim != 1 or times_s.shape != values.shape:
            raise InputError("file", "needs one time, in seconds, for each of its values")
        return checked(Signal(times_s + layout.shift_s, values))


def send_trace(
    transport: Transport, recording_id: str, signal: "Signal", name: str
) -> RecordedTrace:
    """Only its bins travel, so a signal may be far larger than a server would take."""
    times_s, values, notes = signal.binned()
    rows = map("{:.6f},{:.9g}\n".format, times_s.tolist(), values.tolist())
    data, query = "".join(["time_s,value\n", *rows]).encode(), {"filename": f"{name[:150]}.csv"}
    path, key = f"recordings/{recording_id}/traces", key_of(data, [recording_id, query])
    sent = transport.ask(RecordedTrace, "POST", path, file=data, query=query, idempotency_key=key)
    return sent.model_copy(update={"notes": list(notes)})


def key_of(data: bytes, options: object) -> str:
    return hashlib.sha256(data + encode([RELEASE, options]).encode()).hexdigest()


@contextmanager
def about(place: str, prefix: str = "") -> Iterator[None]:
    """A refusal says which file it is of. The options of a trace get their `prefix`."""
    try:
        yield
    except InvalidInput as error:
        field, message = dict(error.problem.errors[0]).values()
        for name in TraceLayout.model_fields if prefix else ():
            message = message.replace(f"`{name}`", f"`{prefix}{name}`")
        field = prefix + field if field in TraceLayout.model_fields else field
        with as_invalid_input():
            raise InputError(field, f"{message} ({place})") from None


def files_of(source: File | Sequence[File]) -> list[Path]:
    """A folder stands for its tables."""
    paths = [
        Path(p).expanduser()
        for p in ([source] if isinstance(source, str | os.PathLike) else source)
    ]
    endings = ".csv", ".tsv", ".txt", ".xlsx"
    return [
        inner
        for path in paths
        for inner in (
            sorted(p for p in path.iterdir() if p.suffix.lower() in endings)
            if path.is_dir()
            else [path]
        )
    ]


def _events_as_file(source: Source, query: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    if not isinstance(source, str | os.PathLike | Sequence):
        import pandas as pd

        if isinstance(source, Mapping):
            parts = [pd.DataFrame({"time": times, "event": k}) for k, times in source.items()]
            source = pd.concat(parts)
        return _as_csv(source), query
    if not (paths := files_of(source)):
        raise InputError("file", "the folder has no CSV, TSV, text or xlsx file")
    if len(paths) > 1:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for number, path in enumerate(paths):
                archive.writestr(zipfile.ZipInfo(f"{number}/{path.name}"), path.read_bytes())
        return file.getvalue(), {"filename": f"{paths[0].resolve().parent.name}.zip"} | query
    (path,) = paths
    query = {"filename": path.name} | query
    return (
        _condensed(path, query)
        if path.stat().st_size > _LARGE_BYTES
        else (path.read_bytes(), query)
    )


def _condensed(path: Path, query: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """Only the events of a file that is mostly samples, as NWB and TTL levels are."""
    from lstmtd_results.event_tables.sources import pack, read_tables

    layout = _layout(Layout, {k: v for k, v in query.items() if k in Layout.model_fields})
    with path.open("rb") as file:
        tables = read_tables(file, layout, NoLimits())
    if tables[0].format not in ("NWB", "TTL levels"):
        return path.read_bytes(), query
    done = {"sheet", "where"} | ({"time_column"} if tables[0].format != "NWB" else set())
    left = {name: value for name, value in query.items() if name not in done}
    return pack(tables), left | {"filename": f"{path.name}.zip"}


def _layout(model: type[Answer], options: Mapping[str, object]) -> Answer:
    """One label may stand for a list of them."""
    lists = {name for name, field in model.model_fields.items() if field.default == []}
    given = {k: [v] if k in lists and isinstance(v, str) else v for k, v in options.items()}
    return parse(model, {name: value for name, value in given.items() if value is not None})


def _as_csv(table: "pd.DataFrame") -> bytes:
    # Nine decimals are no thousands group, so no number in this text is ambiguous.
    return table.to_csv(index=False, float_format="%.9f").encode()

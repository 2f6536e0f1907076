"""A manifest: which files belong to which animal and day."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lstmtd_model.validation import InputError, nearest
from lstmtd_results import recording_schemas
from lstmtd_results.event_tables import grids
from lstmtd_results.event_tables.tables import key_of, words_of
from lstmtd_results.limits import Limits, NoLimits

_COLUMNS = ("animal", "day", "events", "trace")
OPTIONS = {
    prefix + name: field.default == []  # whether it takes a list
    for prefix, model in (
        ("", recording_schemas.Mapping),
        ("trace_", recording_schemas.TraceLayout),
    )
    for name, field in model.model_fields.items()
    if name not in ("filename", "partial", "step_s", *_COLUMNS)
}


class Entry(NamedTuple):
    place: str
    animal: str
    day: str
    events: Any  # paths, or whatever else a recording can be made from
    trace: Any
    options: dict[str, Any]
    ignored: list[str]  # columns


def read(
    source: "str | os.PathLike[str] | pd.DataFrame | Sequence[Mapping[str, Any]]",
) -> list[Entry]:
    """With each animal's days in order, and with each path found."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        entries, folder = read_file(path.read_bytes(), path.name, NoLimits()), path.parent
    else:
        records = source.to_dict("records") if isinstance(source, pd.DataFrame) else source
        entries, folder = _entries(dict(enumerate(records, 1))), Path()

    def found(entry: Entry, cell: Any) -> Any:
        if not isinstance(cell, str | os.PathLike):
            return cell
        if not (path := folder / Path(cell).expanduser()).exists():
            raise InputError(
                entry.place, f"there is no file {path}; paths count from the manifest's folder"
            )
        return path

    return [
        item._replace(events=found(item, item.events), trace=found(item, item.trace))
        for item in entries
    ]


def read_file(data: bytes, filename: str, limits: Limits) -> list[Entry]:
    """Its paths stay text."""
    return _entries(_rows(data, Path(filename).suffix.lower(), limits))


def _entries(rows: Mapping[int, Mapping[Any, Any]]) -> list[Entry]:
    animals: dict[str, list[Entry]] = {}
    for number, row in rows.items():
        entry = _entry(f"row {number} of the manifest", {_name(str(k)): v for k, v in row.items()})
        days = animals.setdefault(key_of(entry.animal), [])
        if any(key_of(day.day) == key_of(entry.day) for day in days):
            raise InputError(entry.place, f"{entry.animal} has the day {entry.day} twice")
        days.append(entry._replace(animal=days[0].animal) if days else entry)
    if not animals:
        raise InputError("manifest", "has no rows")
    return [entry for days in animals.values() for entry in _in_order(days)]


def notes_on(entries: list[Entry]) -> list[str]:
    """What may be a slip."""
    ignored = dict.fromkeys(name for entry in entries for name in entry.ignored)
    notes = (
        [f"These columns of the manifest were not used: {', '.join(ignored)}."] if ignored else []
    )
    first: dict[object, Entry] = {}
    for entry in (entry for entry in entries if isinstance(entry.trace, Path)):
        if (other := first.setdefault((entry.trace, repr(entry.options)), entry)) is not entry:
            notes.append(
                f"{entry.animal}, day {entry.day} has the same trace as {other.animal}, day "
                f"{other.day}. Is that meant?"
            )
    if any(re.fullmatch(r"\d+[/.]\d+[/.]\d+", entry.day) for entry in entries):
        notes.append("Dates such as 1/3/2025 are ambiguous, so those days keep the rows' order.")
    return notes


def _name(header: str) -> str:
    return "_".join(words_of(key_of(header)))


def _rows(data: bytes, suffix: str, limits: Limits) -> dict[int, Mapping[Any, Any]]:
    with grids.reading_as(suffix or "text"):
        found = (
            grids.sheet_grids(data, limits)
            if suffix == ".xlsx"
            else grids.text_grids(grids.decode(data), limits)
        )
        for _, cells in found:
            for place, header in enumerate(cells.head(grids.TOP_ROWS).to_numpy()):
                if {"animal", "events"} <= set(map(_name, header)):
                    if len(set(map(_name, header[header != ""]))) < (header != "").sum():
                        raise InputError("manifest", "names a column twice; rename one")
                    body = cells.iloc[place + 1 :]
                    return {
                        k: dict(zip(header, row, strict=True))
                        for k, row in zip(body.index, body.to_numpy(), strict=True)
                    }
    raise InputError("manifest", f"needs a header with the columns {', '.join(_COLUMNS)}")


def _entry(place: str, row: dict[str, Any]) -> Entry:
    def is_empty(cell: object) -> bool:
        return cell is None or (
            isinstance(cell, str | float) and key_of(str(cell)) in ("", "n/a", "na", "nan")
        )

    if "trace" not in row:
        raise InputError("manifest", f"has no column 'trace'; {nearest('trace', row)}")
    row = {"day": "1"} | {
        name: cell for name, cell in row.items() if not is_empty(cell) or name == "day"
    }
    for name in "animal", "day", "events":
        if is_empty(row.get(name)):
            raise InputError(place, f"has no {name}")

    def found(name: str) -> Any:
        # A manifest may have been written on Windows.
        return cell.replace("\\", "/") if isinstance(cell := row.get(name), str) else cell

    options = {
        name: [part.strip() for part in str(cell).split(";")]
        if OPTIONS[name] and not isinstance(cell, list)
        else cell
        for name, cell in row.items()
        if name in OPTIONS
    }
    for name, cell in options.items():
        if isinstance(cell, str) and name.endswith(("_s", "_hz", "_size")):
            options[name] = re.sub(
                r"^(-?0|-?\d+(?!,\d{3}$)),(?=\d+$)", r"\1.", cell
            )  # a decimal comma
    ignored = [name for name in row if name and name not in (*OPTIONS, *_COLUMNS)]
    animal, day = (
        re.sub(r"^(\d+)\.0$", r"\1", str(row[name]).strip()) for name in ("animal", "day")
    )
    return Entry(place, animal, day, found("events"), found("trace"), options, ignored)


def _in_order(days: list[Entry]) -> list[Entry]:
    """By their numbers, as in 2 or day10, or by ISO dates. Other names keep the rows' order."""
    parts = [
        re.fullmatch(r"(\D*?)(-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d.*)", key_of(entry.day))
        for entry in days
    ]
    if not all(parts) or len({part[1] for part in parts if part}) > 1:
        return days
    keys = [part[2] for part in parts if part]
    numbered = all(re.fullmatch(r"-?[\d.]+", key) for key in keys)
    order = sorted(range(len(days)), key=lambda k: float(keys[k]) if numbered else keys[k])
    return [days[k] for k in order]

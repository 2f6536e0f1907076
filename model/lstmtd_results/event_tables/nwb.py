"""Events and signals in an NWB file, found by the layout that the standard gives its types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import h5py
import numpy as np
import pandas as pd

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables import sampled
from lstmtd_results.event_tables.grids import check_size
from lstmtd_results.event_tables.tables import Table, as_text, key_of, words_of
from lstmtd_results.limits import Limits
from lstmtd_results.recording_schemas import Layout

_EVENT_TYPES = ("BehavioralEvents", "AnnotationSeries", "Events", "LabeledEvents", "TTLs")
_LABEL_COLUMNS = ("annotation", "label", "event_type", "event_name", "event", "type")
_GLANCE, _MOST_EVENTS = 100_000, 200_000


class _File:
    """It reads nothing from other files, and no more than the limits allow."""

    def __init__(self, file: h5py.File, limits: Limits) -> None:
        self.limits, self.spent = limits, 0
        self.items: dict[str, Any] = {}
        file.visititems(lambda path, item: self.items.update({f"/{path}": item}))
        self.groups = [
            item
            for path, item in self.items.items()
            if isinstance(item, h5py.Group) and not path.startswith(("/specifications", "/units"))
        ]

    def part(self, group: h5py.Group, name: str) -> Any:
        link = group.get(name, getlink=True)
        if isinstance(link, h5py.SoftLink):
            item = self.items.get(link.path)
        else:
            item = group[name] if isinstance(link, h5py.HardLink) else None
        readable = isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual)
        return item if readable else None

    def read(self, item: Any, index: Any = ()) -> Array:
        self.spent += item.nbytes // (item.shape[1] if item.ndim == 2 and index != () else 1)
        self.limits.check("max_unpacked_bytes", self.spent, "file", "unpacked bytes", "send less")
        return np.asarray(
            item.asstr()[index] if h5py.check_string_dtype(item.dtype) else item[index]
        )

    def times(self, series: h5py.Group, count: int) -> Array | None:
        if (stamps := self.part(series, "timestamps")) is not None:
            return self.read(stamps).astype(float)
        if (start := self.part(series, "starting_time")) is None:
            return None
        return np.asarray(float(start[()]) + np.arange(count) / float(start.attrs["rate"]))

    def series(self) -> list[h5py.Group]:
        return [
            g
            for g in self.groups
            if "colnames" not in g.attrs and {"timestamps", "starting_time"} & set(g)
        ]


@contextmanager
def _opened(source: IO[bytes], limits: Limits) -> Iterator[_File]:
    with h5py.File(source) as file:
        yield _File(file, limits)


def read_events(source: IO[bytes], layout: Layout, limits: Limits) -> list[Table]:
    """Its tables of trials, intervals and events, their ragged columns, and series of events."""
    with _opened(source, limits) as file:
        tables = [t for g in file.groups if "colnames" in g.attrs for t in _tables(file, g)]
        tables += filter(None, (_series_events(file, group, layout) for group in file.series()))
    if not tables:
        raise InputError("file", "has no trials, intervals, events or TTL series")
    check_size(sum(len(table.cells) for table in tables), 2, limits)
    for table in tables:
        table.format, table.unit = "NWB", "s"
    return sorted(tables, key=lambda table: table.name != "trials")


def read_series(source: IO[bytes], wanted: str | None, limits: Limits) -> tuple[Array, Array, str]:
    """A signal's times, values and name. Channel 2 of a series with several is `name[2]`."""
    with _opened(source, limits) as file:
        found: dict[str, tuple[h5py.Group, Any]] = {}
        names = [_name(group) for group in file.series()]
        for group in file.series():
            data = file.part(group, "data")
            if data is None or data.dtype.kind not in "fiu" or _holds_events(group):
                continue
            name = group.name[1:] if names.count(_name(group)) > 1 else _name(group)
            if data.ndim == 1 or data.shape[1:] == (1,):
                found[name] = group, np.s_[:, 0] if data.ndim == 2 else ()
            elif data.ndim == 2:
                found |= {
                    f"{name}[{k}]": (group, np.s_[:, k]) for k in range(min(data.shape[1], 999))
                }
        chosen = [name for name in found if not wanted or key_of(name) == key_of(wanted)]
        if len(chosen) != 1:
            hint = nearest(wanted or "", list(found)[:30]) if found else "the file has none"
            raise InputError("column", f"must name one of the file's series; {hint}")
        group, index = found[chosen[0]]
        data = file.part(group, "data")
        values = file.read(data, index) * data.attrs.get("conversion", 1.0)
        times = file.times(group, len(values))
        if times is None or len(times) != len(values):
            raise InputError("column", f"{chosen[0]!r} has no time for each of its samples")
        return times, values + data.attrs.get("offset", 0.0), chosen[0]


def _name(group: h5py.Group) -> str:
    return PurePosixPath(group.name).name


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _holds_events(series: h5py.Group) -> bool:
    kinds = {_text(group.attrs.get("neurodata_type")) for group in (series, series.parent)}
    return bool(kinds & {*_EVENT_TYPES, "IntervalSeries"})


def _tables(file: _File, group: h5py.Group) -> Iterator[Table]:
    names = [_text(name) for name in group.attrs["colnames"]]
    if not {"start_time", "timestamp"} & set(names):
        return
    plain = {}
    for name in names:
        column = file.part(group, name)
        if (
            column is None
            or column.ndim != 1
            or column.dtype.names
            or h5py.check_ref_dtype(column.dtype)
        ):
            continue
        check_size(len(column), len(names), file.limits)
        if f"{name}_index" not in group:
            plain[name] = file.read(column)
        elif column.dtype.kind == "f":  # ragged: any number of times for each row
            yield Table(as_text(pd.DataFrame({"time": file.read(column)}).dropna()), name)
    table = pd.DataFrame(plain)
    if label := next((name for name in _LABEL_COLUMNS if name in plain), None):
        table = table.rename(columns={label: "event"}) if "timestamp" in plain else table
    if len(table):
        yield Table(as_text(table), _name(group))


def _series_events(file: _File, series: h5py.Group, layout: Layout) -> Table | None:
    name, data, stamps = _name(series), file.part(series, "data"), file.part(series, "timestamps")
    if data is not None and data.ndim != 1:
        return None
    few = stamps is not None and len(stamps) <= _MOST_EVENTS
    if not few and (data is None or data.dtype.kind not in "fiub"):
        return None
    named_line = {"ttl", "digital", "dio"} & set(words_of(name))
    if not (few or named_line) and len(np.unique(data[:_GLANCE])) > 2:
        return None
    values = None if data is None else file.read(data)
    times = file.times(series, 0 if values is None else len(values))
    if times is None or not len(times) or (values is not None and len(values) != len(times)):
        return None
    if values is None:
        return Table(as_text(pd.DataFrame({"time": times})), name)
    if values.dtype.kind in "OU":
        return Table.of_events(values, times, name=name)
    if "labels" in data.attrs:
        return Table.of_events(
            np.array([*map(_text, data.attrs["labels"])])[values], times, name=name
        )
    if _text(series.attrs.get("neurodata_type")) == "IntervalSeries":
        return Table(as_text(sampled.stretches(times, values > 0)), name)
    waits = np.diff(times)
    regular = (
        len(waits) > 1
        and np.median(waits) < 0.5
        and np.median(abs(waits / np.median(waits) - 1)) < 0.1
    )
    if _holds_events(series) or (few and not regular):
        return Table(as_text(pd.DataFrame({"time": times, "amount": values})), name)
    on = sampled.switched_on(name, values, layout)
    return None if on is None else Table(as_text(sampled.stretches(times, on)), name)

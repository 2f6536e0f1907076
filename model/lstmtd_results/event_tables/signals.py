"""A recorded signal, such as photometry, on the clock of its recording's events."""

import re
from pathlib import PurePath
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables import grids, sampled
from lstmtd_results.event_tables.tables import TIMES, UNITS, Table, key_of, stem_of
from lstmtd_results.limits import Limits
from lstmtd_results.recording_schemas import Recording, TraceLayout

BIN_S, LONGEST_S = 0.05, 48 * 3600
_MOST_COLUMNS, _LEAST_TRIAL_SAMPLES = 20_000, 10
_CLOCKS = (*TIMES, "times", "timepoint", "system timestamp")
_TIME_IN_HEADER = re.compile(r"(?:t|time)?[ _=]?([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)[ _]?(s|ms)?", re.I)


class Signal(NamedTuple):
    times_s: Array  # in order
    values: Array  # NaN where a sample is missing
    notes: tuple[str, ...] = ()

    def binned(self) -> "Signal":
        """Its known samples, averaged in bins if they are far closer than any sensor is quick."""
        known = np.isfinite(self.values)
        times, values = self.times_s[known], self.values[known]
        if np.median(np.diff(times)) > 0.6 * BIN_S:
            return Signal(times, values, self.notes)
        firsts = np.flatnonzero(np.diff(np.floor(times / BIN_S + 1e-6), prepend=-np.inf))
        counts = np.diff(firsts, append=len(times))
        times, values = (np.add.reduceat(part, firsts) / counts for part in (times, values))
        return Signal(times, values, (*self.notes, f"Samples were averaged in bins of {BIN_S} s."))


def read_signal(
    file: IO[bytes], layout: TraceLayout, recording: Recording, limits: Limits
) -> Signal:
    suffix = PurePath(layout.filename).suffix.lower()
    with grids.reading_as(suffix or "text"):
        if suffix == ".nwb":
            from lstmtd_results.event_tables import nwb

            times, values, name = nwb.read_series(file, layout.column, limits)
            signal = Signal(times, values, (f"The signal is the series {name!r}.",))
        else:
            signal = _from_table(
                file.read(), suffix, layout, _trial_onsets(layout, recording), limits
            )
    return checked(signal._replace(times_s=signal.times_s + layout.shift_s))


def checked(signal: Signal) -> Signal:
    order = np.argsort(signal.times_s, kind="stable")
    times, values = signal.times_s[order], signal.values[order].astype(float)
    known = values[np.isfinite(values)]
    if len(known) < 10 or not np.ptp(known) or abs(known).max() > 1e15:
        raise InputError("file", "must have ten or more samples, which vary")
    if not np.ptp(times) <= LONGEST_S:
        raise InputError("unit", "the signal lasts over 48 hours, or lacks times; are they in ms?")
    return Signal(times, values, signal.notes)


def _trial_onsets(layout: TraceLayout, recording: Recording) -> Array:
    events = recording.events
    known = {name: [on for on, _ in spans] for name, spans in events.cues.items()}
    for name in recording.reward_labels:
        labels = events.labels or [name] * len(events.rewards)
        known[name] = [t for t, label in zip(events.rewards, labels, strict=True) if label == name]
    by_key = {key_of(name): times for name, times in known.items()}
    for name in layout.align:
        if key_of(name) not in by_key:
            raise InputError("align", f"the recording has no {name!r}; {nearest(name, known)}")
    return np.unique(
        [t for name in layout.align for t in by_key[key_of(name)]]
        if layout.align
        else events.onsets
    )


def _from_table(
    data: bytes, suffix: str, layout: TraceLayout, onsets: Array, limits: Limits
) -> Signal:
    text = ""
    if suffix == ".xlsx":
        sheets = [
            Table(cells, name)
            for name, cells in grids.sheet_grids(data, limits, _MOST_COLUMNS)
            if len(cells) > 1
        ]
        top = grids.under_header(grids.choose_sheet(sheets, layout.sheet).cells) if sheets else None
    else:
        top = sampled.top_of(text := grids.decode(data), _MOST_COLUMNS)
    if not top:
        raise InputError("file", "has no table of numbers")

    def read(columns: list[str]) -> pd.DataFrame:
        assert top
        return (
            sampled.read_numbers(text, top, columns, limits)
            if text
            else sampled.numbers_of(top, columns)
        )

    numeric = [name for name in top.columns if top.is_numeric(name) and top.filled(name).any()]
    time = top.column("time_column", layout.time_column, _CLOCKS)
    if not time and not layout.column and len(numeric) >= _LEAST_TRIAL_SAMPLES:
        if text and not (top := grids.text_table(text, limits, _MOST_COLUMNS)):
            raise InputError("file", "has no table of numbers")
        return _by_trial(*_trial_rows(top, numeric, layout), onsets)
    if not time and not top.has_header and len(numeric) > 1 and not layout.rate_hz:
        time = numeric[0]
    rates = [
        name
        for name in numeric
        if "rate" in stem_of(name) and top.cells[name][top.filled(name)].nunique() == 1
    ]
    others = [name for name in numeric if name not in (time, *rates)]
    if time and not layout.column and len(others) == len(onsets) >= 5:
        table = read([time, *others])
        lags = table[time].to_numpy() * top.tick_s(time, layout.unit)
        return _by_trial(lags, table[others].to_numpy().T, onsets)
    column = top.column("column", layout.column) or (others[0] if len(others) == 1 else None)
    if not column:
        raise InputError(
            "column", f"must name the signal; {nearest('', others[:30] or top.columns)}"
        )
    notes = (f"The signal is the column {column!r}.",) if len(top.columns) > 2 else ()
    if not time:
        if not layout.rate_hz:
            raise InputError("time_column", "name the column of times, or else give the `rate_hz`")
        values = read([column])[column]
        places = values.index.to_numpy() - top.cells.index[0]
        return Signal((layout.start_s or 0) + places / layout.rate_hz, values.to_numpy(), notes)

    table = read([time, column]).sort_values(time, kind="stable")
    if (bad := table[time][table[time].isna() | table[time].duplicated()]).size:
        raise InputError(f"row {bad.index[0]}", "its time is missing or repeated")
    unit = layout.unit
    if rates and not unit and not top.unit_of(time):
        ratio = float(table[time].diff().median() * top.numbers(rates[0]).max())
        unit = "s" if abs(ratio - 1) < 0.05 else "ms" if abs(ratio - 1000) < 50 else None
    return Signal(table[time].to_numpy() * top.tick_s(time, unit), table[column].to_numpy(), notes)


def _trial_rows(table: Table, numeric: list[str], layout: TraceLayout) -> tuple[Array, Array]:
    """The time of each column from its trial's event, and the values [trial, column]."""
    names = {name: name for name in numeric}
    if not table.has_header and not layout.rate_hz:  # a header of times reads as a first row
        names = {name: str(table.cells[name].iloc[0]) for name in table.columns}
        table = Table(table.cells.iloc[1:], separator=table.separator)
    if layout.rate_hz:
        stems = pd.Series({name: re.sub(r"[-+\d.]", "", name) for name in numeric})
        columns = [str(name) for name in stems.index[stems == stems.mode().iloc[0]]]
        if layout.start_s is None:
            raise InputError("start_s", "is needed too: when each row starts, from its event")
        lags = layout.start_s + np.arange(len(columns)) / layout.rate_hz
    else:
        found = {name: m for name, text in names.items() if (m := _TIME_IN_HEADER.fullmatch(text))}
        columns, lags = (
            list(found),
            np.array([float(m[1].replace(",", ".")) for m in found.values()]),
        )
        counting = np.array_equal(lags - lags[:1], np.arange(len(lags))) and lags[:1] >= 0
        if len(lags) < _LEAST_TRIAL_SAMPLES or (np.diff(lags) <= 0).any() or counting:
            raise InputError(
                "rate_hz",
                "the table seems to have a row for each trial, but no times as its header. Give "
                "the rate and the `start_s`; or name a `time_column` and the signal's `column`",
            )
        table.unit = UNITS.get((found[columns[0]][2] or "").lower())
        if not (table.unit or layout.unit):
            raise InputError(
                "unit", "the file does not say whether its header's times are in s or ms"
            )
        lags = lags * table.tick_s(columns[0], layout.unit)
    return lags, sampled.numbers_of(table, columns).reindex(table.cells.index).to_numpy()


def _by_trial(lags: Array, values: Array, onsets: Array) -> Signal:
    if len(values) != len(onsets):
        raise InputError(
            "align",
            f"the table has {len(values)} trials, but the recording has {len(onsets)} such events; "
            "name the events that its trials are aligned to",
        )
    times = onsets[:, None] + lags
    # Where two trials' windows overlap, the later one has the samples.
    own = times < np.append(times[1:, 0], np.inf)[:, None] - 1e-9
    note = f"Its {len(values)} trials run from {lags[0]:g} to {lags[-1]:g} s after their events."
    return Signal(times[own], values[own], (note,))

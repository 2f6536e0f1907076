"""One recording's rows, from a table that holds several."""

from dataclasses import replace

import pandas as pd

from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables.tables import Table, key_of, words_of
from lstmtd_results.recording_schemas import Layout

_ANIMALS, _DAYS = {"animal", "subject", "mouse", "rat"}, {"day", "session", "date"}
_SESSIONS = _ANIMALS | _DAYS | {"run", "file", "box", "observation", "recording"}
_NUMBERING = {"id", "name", "number", "num", "no", "index"}


def select(table: Table, layout: Layout) -> Table:
    cells = table.cells
    for condition in layout.where:
        name, _, value = (part.strip() for part in condition.partition("="))
        column = table.column("where", name or "=")
        assert column
        if not (chosen := _equal(cells[column], value)).any():
            hint = nearest(value, cells[column].unique()[:30])
            raise InputError("where", f"no row has {value!r} as its {column!r}; {hint}")
        cells = cells[chosen]
    for wanted, names in (layout.animal, _ANIMALS), (layout.day, _DAYS):
        for column in table.columns if wanted else ():
            named = _subject(column) <= names and bool(_subject(column))
            if named and (chosen := _equal(cells[column], wanted or "")).any():
                cells = cells[chosen]
                break
    return replace(table, cells=cells)


def session_columns(table: Table) -> list[str]:
    """Those that are named for a recording, or partly so and have their values in long runs."""
    found = []
    for name in table.columns:
        words, values = _subject(name), table.cells[name]
        runs = (values != values.shift()).sum()
        in_runs = runs == values.nunique() <= len(values) / 3
        if words & _SESSIONS and "time" not in words and (words <= _SESSIONS or in_runs):
            found.append(name)
    return found


def overlapping(table: Table, times: "pd.Series[float]") -> str | None:
    """A column that parts these rows into recordings whose clocks overlap."""
    for column in session_columns(table):
        groups = table.cells.loc[times.index, column].map(key_of)
        spans = times.groupby(groups).agg(["min", "max"]).sort_values("min")
        if (spans["min"] <= spans["max"].shift()).any():
            return column
    return None


def _subject(header: str) -> set[str]:
    return set(words_of(header)) - _NUMBERING


def _equal(cells: "pd.Series[str]", value: str) -> "pd.Series[bool]":
    return cells.isin([cell for cell in cells.unique() if key_of(cell) == key_of(value)])

"""A table of text, whichever file it came from, and what its headers and cells say."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lstmtd_model.validation import InputError, nearest
from lstmtd_results.recording_schemas import Unit

MISSING = ("", "n/a", "na", "nan", "none", "null", "-", "#n/a", "inf", "+inf", "infinity")
NUMBER = r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?"
UNITS: dict[str, Unit] = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), "ms"),
}
_OTHER_UNITS = {"min", "minutes", "µs", "μs", "ns", "samples", "sample", "frames", "ticks"}
# The last is for a column that is named by its unit alone.
TIMES = ("onset", "time", "timestamp", "timestamps", "t", "start", "event time", "start time", "")


@dataclass(eq=False)
class Table:
    cells: pd.DataFrame  # each row is known by its number in the file
    name: str = ""  # of its file, its sheet, or its part of an NWB file
    format: str = ""  # where it is more than a plain table
    unit: Unit | None = None  # where the format fixes it
    separator: str | None = None
    spilled: int | None = None  # a row with more cells than the header
    has_header: bool = True
    ends_are_inferred: bool = False
    notes: list[str] = field(default_factory=list)
    suggested: dict[str, Any] = field(default_factory=dict)  # options that its reader guesses at

    @classmethod
    def of_events(
        cls, labels: ArrayLike, onsets: ArrayLike, offsets: ArrayLike | None = None, **about: Any
    ) -> "Table":
        columns = {"time": onsets, "event": labels} | (
            {} if offsets is None else {"offset": offsets}
        )
        return cls(as_text(pd.DataFrame(columns)), **about)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, option: str, given: str | None, usual: Iterable[str] = ()) -> str | None:
        """The column that an option names, or else the first that has one of the usual names."""
        return find_column(self.columns, option, given, usual)

    def filled(self, column: str) -> "pd.Series[bool]":
        return ~self.cells[column].str.lower().isin(MISSING)

    def is_numeric(self, column: str) -> bool:
        """Mostly, so that one mistyped cell is reported instead of hiding its column."""
        some = self.cells[column][self.filled(column)].head(200)
        return bool(some.str.fullmatch(NUMBER).sum() > len(some) / 2 or some.empty)

    def numbers(
        self, column: str, rows: "pd.Index[int] | None" = None, *, whole_units: bool = False
    ) -> "pd.Series[float]":
        """A column's numbers, with NaN where it is empty, n/a or infinite."""
        cells = self.cells[column] if rows is None else self.cells.loc[rows, column]
        text = cells[~cells.str.lower().isin(MISSING)]
        for mark in ",", ".":
            marked = text[text.str.contains(mark, regex=False)]
            decimal = mark == "." or self.separator != ","
            grouped = marked.str.fullmatch(rf"[1-9]\d?\d?[{mark}]\d\d\d")
            if len(marked) and grouped.all() and (whole_units or not decimal):
                raise InputError(
                    f"row {marked.index[0]}",
                    f"{marked.iloc[0]!r} in {column!r} may have a decimal or a thousands "
                    "separator; save numbers with a decimal point and no thousands separator",
                )
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
        if len(bad := text[~(values.abs() < 1e15)]):
            raise InputError(
                f"row {bad.index[0]}", f"{bad.iloc[0][:40]!r} in {column!r} is no number"
            )
        return values.reindex(cells.index)

    def unit_of(self, column: str) -> Unit | None:
        return stated_unit(column) or self.unit

    def tick_s(self, column: str, unit: Unit | None, tick_s: float | None = None) -> float:
        """The seconds in one of the column's units, given the user's two options."""
        stated = self.unit_of(column)
        if unit and tick_s:
            raise InputError("tick_s", "cannot go with a unit; give one of them")
        if stated and (tick_s or unit not in (None, stated)):
            given = f"{tick_s:g}" if tick_s else unit
            raise InputError(
                "tick_s" if tick_s else "unit",
                f"is {given}, but {column!r} is in {stated}; leave it out",
            )
        if tick_s:
            return tick_s
        if not stated and len(words := words_of(column)) > 1 and words[-1] in _OTHER_UNITS:
            raise InputError("tick_s", f"{column!r} is in {words[-1]}; say how many seconds one is")
        if not (stated or unit) and "tick_s" in self.suggested:
            raise InputError(
                "tick_s",
                f"the file does not say how many seconds one unit of its times is; by the "
                f"session's length, it is probably {self.suggested['tick_s']:g}",
            )
        if not (stated or unit):
            raise InputError(
                "unit", f"the file does not say whether {column!r} is in s or ms; say which"
            )
        return 0.001 if (stated or unit) == "ms" else 1.0


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With rows counted from 1."""
    return table.astype(str).fillna("").set_axis(np.arange(1, len(table) + 1))


def find_column(
    columns: list[str], option: str, given: str | None, usual: Iterable[str] = ()
) -> str | None:
    if given:
        for name in columns:
            if key_of(name) in (key_of(given), f"column {given}"):
                return name
        raise InputError(option, f"there is no column {given!r}; {nearest(given, columns[:50])}")
    stems = {" ".join(stem_of(name)): name for name in reversed(columns) if words_of(name)}
    return next((stems[name] for name in usual if name in stems), None)


def words_of(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())


def stem_of(header: str) -> list[str]:
    return [word for word in words_of(header) if word not in UNITS]


def stated_unit(header: str) -> Unit | None:
    words = words_of(header)
    return next((UNITS[word] for word in words[1:] or words if word in UNITS), None)


def key_of(label: str) -> str:
    """Labels that differ only as typing, or a spreadsheet, makes them differ are one label."""
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)

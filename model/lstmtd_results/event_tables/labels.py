"""The events in a table, by label: each value of a label column, and each column of times."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables import tables
from lstmtd_results.recording_schemas import Inspection, Label, Layout, Unit

_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), "ms"),
}
_OTHER_UNITS = {"min", "minutes", "us", "µs", "μs", "ns", "samples", "sample", "frames", "ticks"}
_TIMES = ("onset", "time", "timestamp", "timestamps", "t", "start", "event time", "start time")
_LABELS = ("event", "trial type", "label", "name", "event type", "event name", "type", "code")
_ENDS = {"offset", "off", "end", "stop"}
_FILLERS = {"onset", "on", "start", "time", "times", "timestamp", "t"}
_EDGES = dict.fromkeys(("on", "onset", "start", "high", "rising", "1"), True)
_EDGES |= dict.fromkeys(("off", "offset", "stop", "end", "low", "falling", "0"), False)
_SESSIONS = {"session", "subject", "mouse", "rat", "animal", "day", "date", "run", "file", "box"}
_MOST_LABELS = 1000


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())


def _key(label: str) -> str:
    """Labels that differ only as typing makes them differ are one label."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def _stem(header: str) -> list[str]:
    return [word for word in _words(header) if word not in _UNITS]


@dataclass
class Occurrences:
    """The rows at which a label occurs, and the columns that give its times."""

    rows: "pd.Index[int]"
    onset: str
    offset: str | None
    duration: str | None
    end_label: str | None = None  # where ends have rows of their own


class Labelled:
    def __init__(self, table: pd.DataFrame, layout: Layout) -> None:
        if table.attrs["spilled"]:
            raise InputError(
                f"row {table.attrs['spilled'][0]}",
                "has more cells than the header; with decimal commas, separate by semicolons",
            )
        self.table, self.layout = table, layout
        self.columns: list[str] = list(table.columns)
        self.labels: dict[str, Occurrences] = {}
        self.time = self._column("time_column", _TIMES)
        label = self._column("label_column", _LABELS)
        texts = [name for name in self.columns if not tables.is_numeric(table[name])]
        if not label and len(texts) == 1 and self.time and self.time not in texts:
            label = texts[0]
        if label and not self.time and layout.label_column:
            raise InputError("time_column", f"is needed too; {nearest('time', self.columns)}")
        self.label, self.edge = label, None
        if label and self.time:
            self.edge = next(filter(self._marks_edges, self.columns), None)
            self._add_labels(label, self.time)
        self.texts = texts
        self.named = set(self.labels)  # as opposed to columns
        for name in self.columns:
            if name not in (*texts, label, self.edge) and not self.find(name):
                # A row with an offset has the event, so a missing onset there is reported.
                offset, duration = self._ends(name)
                cells = table[[name, offset] if offset else [name]]
                filled = (~cells.map(str.lower).isin(tables.MISSING)).any(axis="columns")
                self.labels[name] = Occurrences(table.index[filled], name, offset, duration)

    def find(self, wanted: str) -> str | None:
        exact = [name for name in self.labels if _key(name) == _key(wanted)]
        # "cue" also finds the column "cue_onset_ms", if no other would do as well.
        alike = [
            name
            for name in self.labels.keys() & self.columns
            if [word for word in _stem(name) if word not in _FILLERS] == _words(wanted)
        ]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None

    def events(self) -> dict[str, Occurrences]:
        """The labels that could be events: not a long table's own columns, nor any's offsets."""
        ends = {
            end
            for item in self.labels.values()
            for end in (item.offset, item.duration, item.end_label)
        }
        return {
            name: item
            for name, item in self.labels.items()
            if name not in ends and not (self.named and name == self.time)
        }

    def unit(self, column: str) -> Unit | None:
        words = _words(column)
        stated = next((_UNITS[word] for word in words[1:] or words if word in _UNITS), None)
        name = self.layout.filename.lower()
        if name.endswith(".nwb") or (name.endswith("events.tsv") and "duration" in self.columns):
            return stated or "s"
        return stated

    def seconds(self, column: str, rows: "pd.Index[int]") -> "pd.Series[float]":
        stated, given = self.unit(column), self.layout.unit
        if not stated and len(words := _words(column)) > 1 and words[-1] in _OTHER_UNITS - {"us"}:
            raise InputError("file", f"{column!r} is in {words[-1]}; convert it to s or ms")
        if stated and given and stated != given:
            raise InputError("unit", f"is {given}, but {column!r} is in {stated}; leave it out")
        if not (unit := stated or given):
            raise InputError(
                "unit", f"the file does not say whether {column!r} is in s or ms; say which"
            )
        values = tables.numbers(self.table.loc[rows], column, whole_units=unit == "ms")
        return (values / (1000 if unit == "ms" else 1)).round(6)

    def inspect(self) -> Inspection:
        events = self.events()
        if not events:
            raise InputError("file", f"has no column of times, among {', '.join(self.columns)}")
        frames = [
            pd.DataFrame({"t": tables.numbers(self.table.loc[item.rows], item.onset), "name": name})
            for name, item in events.items()
        ]
        merged = pd.concat(frames, ignore_index=True).dropna().sort_values("t", kind="stable")
        merged = merged.assign(lag=merged["t"].diff(), after=merged["name"].shift())
        labels = []
        for name, rows in merged.groupby("name", sort=False):
            after = next(iter(rows["after"].mode()), None)
            period, lag = rows["t"].diff().median(), rows["lag"][rows["after"] == after].median()
            item = events[str(name)]
            labels.append(
                Label(
                    name=str(name),
                    count=len(rows),
                    has_offsets=bool(item.offset or item.duration or item.end_label),
                    median_period=None if np.isnan(period) else round(period, 6),
                    follows=after,
                    median_lag=None if np.isnan(lag) else round(lag, 6),
                )
            )
        units = {self.unit(item.onset) for item in events.values()} - {None}
        unit = units.pop() if len(units) == 1 else self.layout.unit
        longest = max((label.median_period or 0 for label in labels), default=0)
        likely = unit or (None if not longest else "ms" if longest > 600 else "s")
        return Inspection(
            rows=len(self.table), columns=self.columns, labels=labels, unit=unit, likely_unit=likely
        )

    def _column(self, option: str, usual: tuple[str, ...]) -> str | None:
        if given := getattr(self.layout, option):
            for name in self.columns:
                if name.casefold() == given.casefold():
                    return name
            raise InputError(
                option, f"there is no column {given!r}; {nearest(given, self.columns)}"
            )
        stems = {" ".join(_stem(name)): name for name in reversed(self.columns)}
        return next((stems[name] for name in usual if name in stems), None)

    def _add_labels(self, label: str, time: str) -> None:
        # A spreadsheet turns the code 1 into 1.0.
        values = self.table[label].str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        timed = ~self.table[time].str.lower().isin(tables.MISSING)
        unlabelled = values.str.lower().isin(tables.MISSING)
        values = values.mask(unlabelled, "(no label)")[(timed | ~unlabelled) & (values != label)]
        keys = {value: _key(value) for value in values.unique()}
        groups = values.groupby(values.map(keys), sort=False)
        if groups.ngroups > _MOST_LABELS:
            raise InputError(
                "label_column", f"{label!r} has over {_MOST_LABELS:,} different labels"
            )
        for _, rows in groups:
            name, begun = rows.iloc[0], rows.index
            if self.edge:
                begun = begun[self.table.loc[begun, self.edge].str.lower().map(_EDGES).ne(False)]
            self.labels[name] = Occurrences(begun, time, *self._ends(time))
            if len(ended := rows.index.difference(begun)):
                self.labels[name].end_label = f"{name} (off)"
                self.labels[f"{name} (off)"] = Occurrences(ended, time, None, None)

    def _marks_edges(self, column: str) -> bool:
        """Whether it says of each row that its event begins or ends. Digits alone might not."""
        values = set(self.table[column].str.lower().unique()) - set(tables.MISSING)
        named = values != {"0", "1"} or bool(
            {"state", "edge", "level", "value"} & set(_words(column))
        )
        return column != self.label and named and {_EDGES.get(v) for v in values} == {True, False}

    def sessions(self) -> list[str]:
        """Columns that would tell recordings apart."""
        return [
            name
            for name in self.columns
            if _SESSIONS & set(_words(name)) and "time" not in _words(name)
        ]

    def is_time(self, column: str) -> bool:
        return column not in self.texts and bool(_FILLERS & set(_words(column)))

    def _ends(self, onset: str) -> tuple[str | None, str | None]:
        """The offset and duration columns that go with an onset, as cue_off goes with cue_on."""
        subject = set(_stem(onset)) - _FILLERS - {"event"}

        def partner(marks: set[str]) -> str | None:
            for name in self.columns:
                words = set(_stem(name)) - _FILLERS - {"event"}
                if name != onset and words & marks and words - marks == subject:
                    return name
            return None

        return partner(_ENDS), partner({"duration", "dur"})

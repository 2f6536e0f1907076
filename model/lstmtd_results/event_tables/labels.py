"""The events in tables, by label: each value of a label column, and each column of times."""

from dataclasses import dataclass

import pandas as pd

from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables.tables import MISSING, TIMES, Table, key_of, stem_of, words_of
from lstmtd_results.recording_schemas import Layout

_LABELS = (
    "event", "trial type", "label", "name", "event type", "event name", "behavior", "behaviour",
    "type", "code",
)  # fmt: skip
ENDS = {"offset", "off", "end", "stop"}
FILLERS = {"onset", "on", "start", "time", "times", "timestamp", "timestamps", "t"}
_EDGES = dict.fromkeys(("on", "onset", "start", "high", "rising", "1", "point"), True)
_EDGES |= dict.fromkeys(("off", "offset", "stop", "end", "low", "falling", "0"), False)
_MOST_LABELS = 1000


@dataclass(eq=False)
class Occurrences:
    """The rows at which a label occurs, and the columns that give its times."""

    source: "Labelled"
    rows: "pd.Index[int]"
    onset: str
    offset: str | None = None
    duration: str | None = None
    ends: "Occurrences | None" = None  # where ends have rows of their own
    is_column: bool = False
    is_listed: bool = True  # whether it looks like an event; any label can be asked for

    @property
    def has_ends(self) -> bool:
        return bool(self.offset or self.duration or self.ends)

    def seconds(self, column: str, rows: "pd.Index[int] | None" = None) -> "pd.Series[float]":
        table, layout = self.source.table, self.source.layout
        tick_s = table.tick_s(column, layout.unit, layout.tick_s)
        whole = tick_s == 0.001 and not table.format
        values = table.numbers(column, self.rows if rows is None else rows, whole_units=whole)
        return (values * tick_s).round(6)


class Labelled:
    """One table's labels."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.labels: dict[str, Occurrences] = {}
        self.texts = [name for name in table.columns if not table.is_numeric(name)]
        self.time, self.label = self._time_and_label()
        self.edge = table.column("edge_column", layout.edge_column)
        if self.label and self.time:
            self.edge = self.edge or next(filter(self._marks_edges, table.columns), None)
            self._add_labels(self.label, self.time)
        elif self.time and self._is_of_one_event():
            rows = table.cells.index[table.filled(self.time)]
            self.labels[table.name] = Occurrences(self, rows, self.time, *self._ends(self.time))
        is_long, taken = bool(self.labels), set(map(key_of, self.labels))
        for name in table.columns:
            if name not in (*self.texts, self.label, self.edge) and key_of(name) not in taken:
                # A row with an offset has the event, so a missing onset there is reported.
                offset, duration = self._ends(name)
                rows = table.cells.index[table.filled(name) | table.filled(offset or name)]
                listed = self._looks_like_times(name, is_long)
                self.labels[name] = Occurrences(
                    self, rows, name, offset, duration, None, True, listed
                )
        for item in list(self.labels.values()):
            for end in {item.offset, item.duration} & self.labels.keys():
                self.labels[str(end)].is_listed = False

    def is_time(self, column: str) -> bool:
        return column not in self.texts and bool(FILLERS & set(words_of(column)))

    def _time_and_label(self) -> tuple[str | None, str | None]:
        table, layout = self.table, self.layout
        time = table.column("time_column", layout.time_column, TIMES)
        usual = ("trial type", "value", *_LABELS) if table.format == "BIDS" else _LABELS
        label = table.column("label_column", layout.label_column, usual)
        if not table.has_header:
            counts = table.cells.drop(columns=self.texts).nunique()
            few = [
                str(name)
                for name in counts.index[counts <= len(table.cells) / 3]
                if counts[name] > 1
            ]
            if self.texts or few or len(counts) == 1:
                time = time or next((str(name) for name in counts.index if name not in few), None)
                label = label or next(iter(self.texts or few), None)
        if not label and len(self.texts) == 1 and time and time not in self.texts:
            label = self.texts[0]
        if label and not time and layout.label_column:
            raise InputError("time_column", f"is needed too; {nearest('time', table.columns)}")
        return time, label

    def _is_of_one_event(self) -> bool:
        """Then its file or its NWB table gives the label."""
        assert self.time
        own = self.time, *self._ends(self.time)
        others = [name for name in self.table.columns if name not in own]
        if self.table.format == "NWB":
            return self.table.name != "trials"
        return not any(
            self._looks_like_times(name, False) for name in others if name not in self.texts
        )

    def _looks_like_times(self, column: str, is_long: bool) -> bool:
        words = set(stem_of(column))
        if is_long and self.is_time(column):
            return bool(words - FILLERS - {"response", "event"})
        if is_long:  # then only if each comes soon after its row's own time
            cells = self.table.cells[[column, str(self.time)]].apply(pd.to_numeric, errors="coerce")
            lags, span = (cells.iloc[:, 0] - cells.iloc[:, 1]).dropna(), cells.iloc[:, 1].max()
            return len(lags) > 2 and bool(lags.between(0, span / 3).all())
        values = self.table.cells[column][self.table.filled(column)]
        counting = words <= {"trial", "index", "number", "id", "row"}
        return self.is_time(column) or (values.is_unique and not counting)

    def _add_labels(self, label: str, time: str) -> None:
        # A spreadsheet turns the code 1 into 1.0.
        cells = self.table.cells
        values = cells[label].str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        timed, unlabelled = self.table.filled(time), ~self.table.filled(label)
        values = values.mask(unlabelled, "(no label)")[(timed | ~unlabelled) & (values != label)]
        keys = {value: key_of(value) for value in values.unique()}
        groups = values.groupby(values.map(keys), sort=False)
        if groups.ngroups > _MOST_LABELS:
            raise InputError(
                "label_column", f"{label!r} has over {_MOST_LABELS:,} different labels"
            )
        for _, rows in groups:
            name, begun = rows.iloc[0], rows.index
            if self.edge:
                begun = begun[cells.loc[begun, self.edge].str.lower().map(_EDGES).ne(False)]
            item = self.labels[name] = Occurrences(self, begun, time, *self._ends(time))
            if len(ended := rows.index.difference(begun)):
                item.ends = Occurrences(self, ended, time, is_listed=False)
                self.labels[f"{name} (off)"] = item.ends

    def _marks_edges(self, column: str) -> bool:
        """Whether it says of each row that its event begins or ends. Digits alone might not."""
        marks = self.table.cells[column].str.lower()
        values = set(marks.unique()) - set(MISSING)
        if column == self.label or {_EDGES.get(value) for value in values} != {True, False}:
            return False
        if values != {"0", "1"}:
            return True
        named = {"state", "edge", "level", "value"} & set(words_of(column))
        counts = pd.crosstab(self.table.cells[str(self.label)], marks)
        paired = (abs(counts["1"] - counts["0"]) <= 1).any() and not (
            counts["0"] > counts["1"] + 1
        ).any()
        return bool(named and paired) and self.table.format != "BIDS"

    def _ends(self, onset: str) -> tuple[str | None, str | None]:
        """The offset and duration columns that go with an onset, as cue_off goes with cue_on."""
        offset = self.table.column("offset_column", self.layout.offset_column)
        duration = self.table.column("duration_column", self.layout.duration_column)
        if (offset or duration) and onset not in (offset, duration) and self.time in (onset, None):
            return offset, duration
        subject = set(stem_of(onset)) - FILLERS - {"event"}

        def partner(marks: set[str]) -> str | None:
            for name in self.table.columns:
                words = set(stem_of(name)) - FILLERS - {"event"}
                if name != onset and words & marks and words - marks == subject:
                    return name
            return None

        return partner(ENDS), partner({"duration", "dur"})


class Labels:
    """Those of all a file's tables. One that an earlier table has too is called `table/label`."""

    def __init__(self, tables: list[Table], layout: Layout) -> None:
        # Options that name columns are for the first table, which in NWB is that of the trials.
        rest = Layout(unit=layout.unit, tick_s=layout.tick_s)
        self.sources = [
            Labelled(table, rest if place and table.columns != tables[0].columns else layout)
            for place, table in enumerate(tables)
        ]
        self.all: dict[str, Occurrences] = {}
        for source in self.sources:
            for name, item in source.labels.items():
                earlier = self.all.get(name)
                shadowed = earlier and (earlier.is_listed or not item.is_listed)
                self.all[f"{source.table.name}/{name}" if shadowed else name] = item

    @property
    def listed(self) -> dict[str, Occurrences]:
        return {name: item for name, item in self.all.items() if item.is_listed}

    def find(self, wanted: str) -> str | None:
        exact = [name for name in self.all if key_of(name) == key_of(wanted)]
        # "cue" also finds the column "cue_onset_ms", if no other would do as well.
        alike = [
            name
            for name, item in self.all.items()
            if (item.is_column or item.source.table.format == "TTL levels" or not item.source.label)
            and [word for word in stem_of(name) if word not in {*FILLERS, "ttl"}]
            == words_of(wanted)
        ]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None

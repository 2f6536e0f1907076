"""Tables of numbers alone, which may have millions of rows: signals, and TTL levels."""

import io
import re
from itertools import islice

import numpy as np
import pandas as pd

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError
from lstmtd_results.event_tables import grids
from lstmtd_results.event_tables.tables import MISSING, TIMES, Table, stem_of
from lstmtd_results.limits import Limits, NoLimits
from lstmtd_results.recording_schemas import Layout

_EMPTY = [form for word in MISSING for form in (word, word.upper(), word.title())] + ["NaN"]
_TIME_WORDS = {"time", "times", "onset", "offset", "on", "off", "start", "stop", "end", "duration"}


def top_of(text: str, most_columns: int = grids.MOST_COLUMNS) -> Table | None:
    """The table in a text's first lines."""
    lines = islice(re.finditer(r"[^\r\n]*(?:\r\n|\r|\n|$)", text), 2 * grids.TOP_ROWS)
    return grids.text_table("".join(line[0] for line in lines), NoLimits(), most_columns)


def read_numbers(text: str, top: Table, columns: list[str], limits: Limits) -> pd.DataFrame:
    """These columns of the whole text, by pandas' quick parser if they are plain numbers."""
    if len(text) > 100_000 and top.separator and not top.spilled:
        commas = top.separator != "," and top.cells[columns].stack().str.contains(",").any()
        try:
            table = pd.read_csv(
                io.StringIO(text, newline=None), sep=top.separator, header=None, names=top.columns,
                skiprows=top.cells.index[0] - 1, dtype=dict.fromkeys(columns, float),
                decimal="," if commas else ".", na_values=_EMPTY, skip_blank_lines=False,
                skipinitialspace=True, low_memory=True,
            )  # fmt: skip
            if isinstance(table.index, pd.RangeIndex):  # else it has columns without a name
                table = table[columns].set_axis(table.index + top.cells.index[0])
                return table.where(np.isfinite(table)).dropna(how="all")
        except ValueError:
            pass  # the careful way names the row
    whole = grids.text_table(text, limits, len(top.columns) + grids.MOST_COLUMNS)
    assert whole
    return numbers_of(whole, columns)


def numbers_of(table: Table, columns: list[str]) -> pd.DataFrame:
    refuse_spilled(table)
    return pd.DataFrame({name: table.numbers(name) for name in columns}).dropna(how="all")


def refuse_spilled(table: Table) -> None:
    if table.spilled:
        raise InputError(
            f"row {table.spilled}",
            "has more cells than the header; with decimal commas, separate by semicolons",
        )


def clock_of_levels(table: Table, layout: Layout) -> str | None:
    """Its time column, if the table might be samples of TTL lines: numbers, with one clock."""
    if layout.label_column or not all(map(table.is_numeric, table.columns)):
        return None
    time = table.column("time_column", layout.time_column, TIMES)
    others = [name for name in table.columns if name != time]
    clocks = [
        name for name in others if _TIME_WORDS & set(stem_of(name)) and not _is_line(table, name)
    ]
    labels = {"event", "code", "label", "type"} & {" ".join(stem_of(name)) for name in others}
    return None if clocks or labels or not others else time


def levels_table(samples: pd.DataFrame, time: str, top: Table, layout: Layout) -> Table | None:
    """An event for each stretch in which a line is on, or None if no column has two levels."""
    samples = samples.dropna(subset=time).sort_values(time, kind="stable")
    lines = {
        str(name): on
        for name, values in samples.drop(columns=time).items()
        if (on := switched_on(str(name), values.to_numpy(), layout)) is not None
    }
    if not lines:
        return None
    times = samples[time].to_numpy()
    if np.any([*lines.values()], axis=0).all():  # each row is an event, marked in its own column
        parts = [pd.DataFrame({"time": times[on], "event": name}) for name, on in lines.items()]
    else:
        parts = [stretches(times, on).assign(event=name) for name, on in lines.items()]
    events = pd.concat(parts)
    return Table.of_events(
        events["event"], events["time"], events.get("offset"),
        name=top.name, format="TTL levels", unit=top.unit_of(time),
    )  # fmt: skip


def switched_on(name: str, values: Array, layout: Layout) -> Array | None:
    """Whether the line is on at each sample, if nearly all are near one of two levels."""
    known = values[np.isfinite(values)].astype(float)
    if not len(known) or not (span := np.ptp(known)):
        return None
    heights = (known - known.min()) / span
    between, high = ((heights > 0.2) & (heights < 0.8)).sum(), (heights > 0.5).mean()
    if between > 0.2 * len(known) * min(high, 1 - high):  # which leaves room for slow edges
        return None
    if not layout.active and high > 0.5 and heights[0] > 0.5 and len(known) > grids.TOP_ROWS:
        raise InputError(
            "active", f"the line {name!r} is mostly high; say whether high or low means on"
        )
    level = pd.Series(values).ffill().fillna(known[0]).to_numpy() > known.min() + span / 2
    return np.asarray(level != (layout.active == "low"))


def stretches(times: Array, on: Array) -> pd.DataFrame:
    changes = np.flatnonzero(np.diff(on, prepend=False, append=False))
    ends = np.append(times, np.nan)
    return pd.DataFrame({"time": times[changes[::2]], "offset": ends[changes[1::2]]})


def _is_line(table: Table, column: str) -> bool:
    return table.cells[column].nunique() <= 2 < len(table.cells)

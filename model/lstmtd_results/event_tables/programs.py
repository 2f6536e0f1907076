"""The files of pyControl and BORIS, and the events files of BIDS."""

import ast
import re
from dataclasses import replace

import pandas as pd

from lstmtd_model.validation import InputError
from lstmtd_results.event_tables.tables import Table, as_text, key_of

_BORIS_KEPT = (
    "observation id", "subject", "behavior", "time", "start (s)", "stop (s)", "status",
    "behavior type", "modifiers",
)  # fmt: skip


def recognise(table: Table, filename: str) -> Table:
    """The table, with what its format says of it."""
    named = {key_of(name): name for name in table.columns}
    if {"time", "type"} <= named.keys() and named.keys() & {"content", "name"}:
        kinds = table.cells[named["type"]].str.lower()
        if (kinds == "state").any():
            rows = table.cells[kinds.isin(["state", "event", "print"])]
            label = named.get("content") or named["name"]
            return _pycontrol(
                replace(table, cells=rows[[named["time"], label]], unit="s"), kinds[rows.index]
            )
    if "behavior" in named and (marks := named.get("status") or named.get("behavior type")):
        values = set(table.cells[marks].str.upper()) - {""}
        if values <= {"START", "STOP", "POINT", "STATE"}:
            kept = [name for key, name in named.items() if key in _BORIS_KEPT]
            return replace(table, cells=table.cells[kept], format="BORIS", unit="s")
    if filename.lower().endswith("events.tsv") and {"onset", "duration"} <= named.keys():
        return replace(table, format="BIDS", unit="s")
    return table


def is_old_pycontrol(text: str) -> bool:
    return bool(re.search(r"^S \{", text[:20_000], re.M) and re.search(r"^D \d+ \d+", text, re.M))


def read_old_pycontrol(text: str) -> Table:
    """Before version 2, lines `S` and `E` number the states and events, and `D` lines log them."""
    names, kinds = {}, {}
    for letter, listed in re.findall(r"^([SE]) (\{.{0,20000}\})", text, re.M):
        for name, number in ast.literal_eval(listed).items():
            names[str(number)], kinds[str(number)] = name, "state" if letter == "S" else "event"
    log = as_text(pd.DataFrame(re.findall(r"^D (\d+) (\d+)", text, re.M), columns=["time", "id"]))
    for number in set(log["id"]) - names.keys():
        raise InputError("file", f"logs the number {number}, which no S or E line names")
    cells = log[["time"]].assign(event=log["id"].map(names))
    return _pycontrol(Table(cells, unit="ms"), log["id"].map(kinds))


def _pycontrol(table: Table, kinds: "pd.Series[str]") -> Table:
    """A state lasts until the next one begins. Printed lines count if they recur."""
    cells = table.cells.set_axis(["time", "event"], axis="columns")
    cells = cells[(kinds != "print") | (cells.groupby("event")["event"].transform("size") > 2)]
    states = table.numbers(table.columns[0], kinds.index[kinds == "state"]).sort_values(
        kind="stable"
    )
    ends = cells.loc[states.index, "time"].shift(-1).reindex(cells.index).fillna("")
    return replace(
        table, cells=cells.assign(offset=ends), format="pyControl", ends_are_inferred=True
    )

"""What a file of events holds, and the options that would probably read it."""

from typing import Any

import numpy as np
import pandas as pd

from lstmtd_model.validation import InputError
from lstmtd_results.event_tables import outcomes, selection
from lstmtd_results.event_tables.labels import ENDS, FILLERS, Labels, Occurrences
from lstmtd_results.event_tables.tables import stem_of
from lstmtd_results.recording_schemas import Inspection, Label, Layout, Mapping

_CUES = {
    "cue",
    "cs",
    "tone",
    "light",
    "odor",
    "odour",
    "noise",
    "sound",
    "click",
    "stimulus",
    "stim",
}
_RESPONSES = {"lick", "licks", "poke", "entry", "press", "port", "exit", "response", "trial"}
Times = dict[str, "pd.Series[float]"]


def inspect(labels: Labels, layout: Layout) -> Inspection:
    events = {name: item for name, item in labels.listed.items() if len(item.rows)}
    first = labels.sources[0]
    if not events:
        raise InputError("file", f"has no column of times, among {', '.join(first.table.columns)}")
    _refuse_signal(labels)
    units = {item.source.table.unit_of(item.onset) or layout.unit for item in events.values()}
    times = {name: _raw_times(item, len(units) > 1) for name, item in events.items()}
    described = _describe(events, times)
    unit = None if None in units else units.pop() if len(units) == 1 else "s"
    longest = max((label.median_period or 0 for label in described), default=0)
    likely = unit or (None if not longest else "ms" if longest > 600 else "s")

    notes = [note for source in labels.sources for note in source.table.notes]
    suggested: dict[str, Any] = dict(first.table.suggested)
    if unit or layout.tick_s:
        suggested.pop("tick_s", None)
    elif "tick_s" in suggested:
        likely = None
    else:
        suggested["unit"] = likely or "s"
    busiest = max(events, key=lambda name: len(times[name]))
    table = events[busiest].source.table
    if column := selection.overlapping(table, times[busiest]):
        values = table.cells[column].unique()
        notes.append(
            f"The column {column!r} shows {len(values)} recordings, counted together here."
        )
        suggested["where"] = [*layout.where, f"{column}={values[0]}"]
        times = {k: t[table.cells[column].reindex(t.index) == values[0]] for k, t in times.items()}
    return Inspection(
        rows=sum(len(source.table.cells) for source in labels.sources),
        columns=first.table.columns,
        labels=described,
        unit=unit,
        likely_unit=likely,
        format=_format(labels, events),
        notes=notes,
        suggested=_roles(events, times, notes) | suggested,
    )


def _refuse_signal(labels: Labels) -> None:
    source = labels.sources[0]
    if (
        source.time
        and not source.label
        and len(source.table.cells) > 500
        and len(labels.sources) == 1
    ):
        waits = source.table.numbers(source.time).diff().dropna()
        if len(source.table.columns) > 1 and (abs(waits / waits.median() - 1) < 0.1).mean() > 0.9:
            raise InputError(
                "file",
                "has evenly spaced samples and no TTL line, so it looks like a signal. Give it as "
                "the `trace` of a file of events",
            )


def _raw_times(item: Occurrences, mixed: bool) -> "pd.Series[float]":
    """In the file's own unit, or in seconds if it has several."""
    table = item.source.table
    scale = 0.001 if mixed and table.unit_of(item.onset) == "ms" else 1
    return scale * table.numbers(item.onset, item.rows).dropna().sort_values()


def _describe(events: dict[str, Occurrences], times: Times) -> list[Label]:
    frames = [pd.DataFrame({"t": values, "name": name}) for name, values in times.items()]
    merged = pd.concat(frames, ignore_index=True).sort_values("t", kind="stable")
    merged = merged.assign(lag=merged["t"].diff(), after=merged["name"].shift())
    labels = []
    for name, rows in merged.groupby("name", sort=False):
        after = next(iter(rows["after"].mode()), None)
        period, lag = rows["t"].diff().median(), rows["lag"][rows["after"] == after].median()
        labels.append(
            Label(
                name=str(name),
                count=len(rows),
                has_offsets=events[str(name)].has_ends,
                median_period=None if np.isnan(period) else round(period, 6),
                follows=after,
                median_lag=None if np.isnan(lag) else round(lag, 6),
            )
        )
    return labels


def _format(labels: Labels, events: dict[str, Occurrences]) -> str:
    first = labels.sources[0]
    if first.table.format:
        return first.table.format
    if all(item.is_column for item in events.values()):
        layout = "a row for each trial"
    else:
        layout = "a row for each event" if first.label else "a file for each event"
    return layout if first.table.has_header else f"{layout}, with no header"


def _roles(events: dict[str, Occurrences], times: Times, notes: list[str]) -> dict[str, Any]:
    """By their names, and a cue also by a reward's coming at a steady time after it."""
    words = {name: set(stem_of(name)) for name in events}
    ends = {name for name in events if words[name] & ENDS}
    plain = [name for name in events if name not in ends and not words[name] & _RESPONSES]
    rewards = [name for name in plain if words[name] & (outcomes.REWARDS | {"outcome"})][:1]
    cues = [name for name in plain if name not in rewards and words[name] & _CUES]
    if rewards and not cues:
        others = [name for name in plain if name not in rewards and words[name] - FILLERS]
        cues = [name for name in others if _foretells(times[name], times[rewards[0]])]
    found: dict[str, Any] = {"cue": cues[:8], "reward": rewards}
    onsets = [name for name in cues if events[name].is_column]
    if len(onsets) == 1 and (source := events[onsets[0]].source).label:
        types = [*source.table.cells[source.label][source.table.filled(source.label)].unique()]
        if 1 < len(types) <= 8:
            found |= {"cue": types, "time_column": onsets[0]}
            notes.append(
                f"If {source.label!r} does not tell cues apart, the `cue` is {onsets[0]!r}."
            )
            cues = onsets
    own_ends = [end for cue in cues for end in ends if words[end] - ENDS == words[cue] - FILLERS]
    if cues and len(own_ends) == len(cues):
        found["cue_offset"] = own_ends
        if len(events) == 2:
            found["reward"] = own_ends
            notes.append(f"No reward is logged, unless it comes with {own_ends[0]!r}.")
    elif not all(events[name].has_ends for name in cues or events):
        found["paradigm"] = "delay"
        notes.append(
            "No cue offsets were found. The `paradigm` delay is for a cue that lasts until the "
            "reward; otherwise give its `cue_duration_s`, or the label that is its `cue_offset`."
        )
    for name in rewards:
        *_, doubtful = outcomes.columns_for(name, events[name], Mapping())
        for column in doubtful[:1]:
            found[
                "size_column" if outcomes.is_sized(events[name], column) else "outcome_column"
            ] = column
    if len(events) == 1:
        notes.append("It has one event. Give the other events' files with it, or their folder.")
    return {option: value for option, value in found.items() if value}


def _foretells(cues: "pd.Series[float]", rewards: "pd.Series[float]") -> bool:
    lags = (
        np.append(rewards, np.inf)[np.searchsorted(rewards, cues, side="right")] - cues.to_numpy()
    )
    usual = np.median(lags) if len(lags) > 2 else np.inf
    return bool(np.isfinite(usual) and (abs(lags - usual) <= usual / 10).mean() >= 0.5)

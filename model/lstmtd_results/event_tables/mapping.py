"""From a table's labels to cues and rewards in seconds. Nothing that matters is guessed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from lstmtd_model.specs.events import Events
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables.labels import Labelled
from lstmtd_results.event_tables.tables import numbers
from lstmtd_results.recording_schemas import Mapping


class Mapped(NamedTuple):
    events: Events
    left_out: dict[str, int]
    notes: list[str]


def map_events(table: Labelled, mapping: Mapping) -> Mapped:
    available = {name: len(item.rows) for name, item in table.events().items()}
    listing = ", ".join(f"{name!r} ({count})" for name, count in list(available.items())[:20])
    for name in (*mapping.cue, *mapping.reward):
        for column in table.columns if not table.find(name) else ():
            if column.casefold().startswith(name.casefold()):
                numbers(table.table, column)  # which names the row that kept it from being times
    if not any(map(table.find, mapping.reward)):
        wanted = f"none is called {mapping.reward[0]!r}" if mapping.reward else "none was named"
        raise InputError(
            "reward",
            f"no outcomes were found, and without reward times there is nothing to learn. The "
            f"table's events are {listing or 'none'}, and {wanted}; name the rewards' label",
        )
    if not mapping.cue:
        raise InputError("cue", f"is required; name one or more of {listing}")
    if len(mapping.cue_offset) not in (0, len(mapping.cue)):
        raise InputError("cue_offset", "give one for each cue, in the same order")
    cues, rewards, ends = (
        [_find(table, option, name) for name in getattr(mapping, option)]
        for option in ("cue", "reward", "cue_offset")
    )
    used = [*cues, *rewards, *dict.fromkeys(ends)]
    if len(set(used)) < len(used):
        raise InputError("cue", "a label is mapped twice; give each one role")

    _refuse_several_sessions(table, cues[0])
    if cues[0] in table.named and rewards[0] not in table.named and not mapping.time_column:
        for name in available.keys() - used:
            if name not in table.named and table.is_time(name):
                raise InputError(
                    "time_column", f"do cues begin at {table.time!r} or {name!r}? Say which"
                )
    read = {
        table.label if cues[0] in table.named or rewards[0] in table.named else None,
        table.edge,
    }
    unread = [
        repr(name) for name in table.texts if name not in read and table.table[name].nunique() > 1
    ]
    notes = [f"These columns were not used: {', '.join(unread)}."] if unread else []
    paid = pd.concat([_onsets(table, name) for name in rewards])
    if paid.empty:
        raise InputError("reward", f"no outcomes were found: {rewards[0]!r} has no times")
    spans = {}
    for place, (wanted, name) in enumerate(zip(mapping.cue, cues, strict=True)):
        onsets = _onsets(table, name)
        if onsets.empty:
            raise InputError("cue", f"{name!r} has no times")
        _refuse_relative_times(onsets, paid, rewards[0])
        logged = _offsets(table, name, onsets, ends[place] if ends else None)
        _refuse_cue_as_reward(table, rewards, (logged - onsets).median())
        offsets = _complete(wanted, onsets, logged, mapping, notes)
        spans[wanted] = [
            (on, None if np.isnan(off) else round(off, 6))
            for on, off in zip(onsets, offsets, strict=True)
        ]
    events = Events(cues=spans, rewards=sorted(paid), paradigm=mapping.paradigm)
    return Mapped(events, {k: n for k, n in available.items() if k not in used}, notes)


def _find(table: Labelled, option: str, wanted: str) -> str:
    if name := table.find(wanted):
        return name
    if (
        table.label
        and not table.time
        and (table.table[table.label].str.casefold() == wanted.casefold()).any()
    ):
        raise InputError("time_column", f"is needed to say when each {wanted!r} begins")
    hint = nearest(wanted, list(table.events())[:50])
    raise InputError(option, f"the table has no label or column {wanted!r}; {hint}")


def _onsets(table: Labelled, name: str) -> "pd.Series[float]":
    item = table.labels[name]
    times = table.seconds(item.onset, item.rows).sort_values(kind="stable")
    if times.isna().any():
        raise InputError(f"row {times.index[-1]}", f"{name!r} has no time; fill it in or delete it")
    if (repeats := times[times.duplicated()]).size:
        raise InputError(
            f"row {repeats.index[0]}",
            f"a second {name!r} at {repeats.iloc[0]:.10g} s; times must be on the recording's "
            "clock, not counted from each trial, and no row may be repeated",
        )
    return times


def _offsets(
    table: Labelled, name: str, onsets: "pd.Series[float]", end_label: str | None
) -> "pd.Series[float]":
    item = table.labels[name]
    if (
        end_label := end_label or item.end_label
    ):  # each cue takes the first end that comes before its next onset
        ends = np.append(_onsets(table, end_label).to_numpy(), np.inf)
        following = ends[np.searchsorted(ends, onsets, side="right")]
        in_time = np.isfinite(following) & (following <= onsets.shift(-1, fill_value=np.inf))
        return pd.Series(following, onsets.index).where(in_time)
    if item.offset:
        offsets = table.seconds(item.offset, onsets.index)
    elif item.duration:
        offsets = onsets + table.seconds(item.duration, onsets.index)
    else:
        return onsets * np.nan
    if (offsets < onsets).any():
        raise InputError(f"row {(offsets < onsets).idxmax()}", f"{name!r} ends before it begins")
    return offsets.where(offsets > onsets)  # a duration of 0 marks an instant, as in BIDS


def _complete(
    cue: str,
    onsets: "pd.Series[float]",
    logged: "pd.Series[float]",
    mapping: Mapping,
    notes: list[str],
) -> "pd.Series[float]":
    if logged.notna().any():
        usual, missing = (logged - onsets).median(), int(logged.isna().sum())
        if missing:
            notes.append(f"{missing} of {cue!r} had no offset, and got the median {usual:.4g} s.")
        if mapping.paradigm or mapping.cue_duration_s:
            notes.append(f"The logged offsets of {cue!r} were used, not the option.")
        return logged.fillna(onsets + usual)
    if mapping.cue_duration_s:
        return onsets + mapping.cue_duration_s
    if not mapping.paradigm:
        raise InputError(
            "paradigm",
            f"the table does not say when {cue!r} ends; say delay (with the reward), trace (after "
            "0.2 s) or extended (after two intervals), or give the cue's duration",
        )
    return logged


def _refuse_several_sessions(table: Labelled, cue: str) -> None:
    item = table.labels[cue]
    for column in table.sessions():
        times = table.seconds(item.onset, item.rows).groupby(table.table.loc[item.rows, column])
        spans = times.agg(["min", "max"]).sort_values("min")
        if (spans["min"] <= spans["max"].shift()).any():
            raise InputError(
                "file",
                f"its {column!r} column shows several recordings whose clocks overlap; "
                "save each as a file of its own",
            )


def _refuse_relative_times(onsets: "pd.Series[float]", paid: "pd.Series[float]", name: str) -> None:
    """In a table with a row for each trial, a reward cannot come before its own row's cue."""
    lags = paid - onsets.reindex(paid.index).to_numpy()
    if (lags < 0).any():
        raise InputError(
            f"row {(lags < 0).idxmax()}",
            f"{name!r} comes before this trial's cue; give times on the recording's clock, and "
            "leave the cell empty where there was no reward",
        )


def _refuse_cue_as_reward(table: Labelled, rewards: list[str], cue_s: float) -> None:
    for name in rewards if cue_s >= 2 else ():
        onsets = _onsets(table, name)
        if abs((_offsets(table, name, onsets, None) - onsets).median() - cue_s) < 0.01 * cue_s:
            raise InputError(
                "reward",
                f"no outcomes were found: {name!r} lasts {cue_s:g} s as the cue does, so it is "
                "another cue. If it is a reward after all, clear its durations",
            )

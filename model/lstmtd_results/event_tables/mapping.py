"""From a table's labels to cues and rewards in seconds. Nothing that matters is guessed."""

import difflib
from typing import NamedTuple

import numpy as np
import pandas as pd

from lstmtd_model.specs.events import Events
from lstmtd_model.specs.task import LARGEST_SIZE
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.event_tables import selection
from lstmtd_results.event_tables.labels import Labels, Occurrences
from lstmtd_results.event_tables.outcomes import sizes_of
from lstmtd_results.event_tables.tables import key_of
from lstmtd_results.recording_schemas import Mapping, Unit


class Mapped(NamedTuple):
    events: Events
    left_out: dict[str, int]
    notes: list[str]
    unit: Unit


class _Found(NamedTuple):
    wanted: str  # as the user typed it
    name: str
    item: Occurrences


def map_events(labels: Labels, mapping: Mapping) -> Mapped:
    cues, rewards, ends = _roles(labels, mapping)
    notes = [note for source in labels.sources for note in source.table.notes]
    _refuse_several_sessions((cues or rewards)[0].item)
    if cues and rewards:
        _refuse_two_onsets(cues[0].item, rewards, mapping)
    outcomes = _outcomes(rewards, mapping, notes)
    if outcomes.empty and not mapping.partial:
        raise InputError("reward", f"no outcomes were found: {rewards[0].name!r} has no times")

    spans: dict[str, list[tuple[float, float | None]]] = {name: [] for name in mapping.cue}
    for cue in cues:
        onsets = _onsets(cue.name, cue.item)
        if onsets.empty and mapping.partial:
            continue
        if onsets.empty:
            raise InputError("cue", f"{cue.name!r} has no times")
        logged = _offsets(cue.name, cue.item, onsets, ends.get(cue.wanted))
        for reward in rewards:
            paid = outcomes["time"][outcomes["label"] == reward.wanted]
            _refuse_misread_reward(reward, paid, cue.item, onsets, (logged - onsets).median())
        inferred = cue.item.source.table.ends_are_inferred and cue.wanted not in ends
        if inferred and (mapping.paradigm or mapping.cue_duration_s):
            logged *= np.nan
        elif inferred and logged.notna().any():
            notes.append(
                f"{cue.wanted!r} lasts as long as its state; `cue_duration_s` says otherwise."
            )
        offsets = _complete(cue.wanted, onsets, logged, mapping, notes)
        spans[cue.wanted] = [
            (on, None if np.isnan(off) else round(off, 6))
            for on, off in zip(onsets, offsets, strict=True)
        ]
    if outcomes.empty and not any(spans.values()):
        raise InputError("cue", "the table has no time for any of the cues or rewards")

    used = [*cues, *rewards, *ends.values()]
    read = {name for found in used for name in (found.name, found.item.onset)}
    left_out = {k: len(item.rows) for k, item in labels.listed.items() if k not in read}
    first = used[0].item
    unit = first.source.table.unit_of(first.onset) or mapping.unit or "s"
    events = _events(spans, outcomes, mapping, notes)
    return Mapped(events, left_out, _unread(used, mapping) + notes, unit)


def _roles(
    labels: Labels, mapping: Mapping
) -> tuple[list[_Found], list[_Found], dict[str, _Found]]:
    """The cues, the outcomes, and what ends each cue."""
    listing = ", ".join(f"{k!r} ({len(v.rows)})" for k, v in list(labels.listed.items())[:20])
    outcomes = [*mapping.reward, *mapping.aversive]
    for name in (*mapping.cue, *outcomes):
        for table in (source.table for source in labels.sources if not labels.find(name)):
            for column in table.columns:
                if column.casefold().startswith(name.casefold()) and table.filled(column).any():
                    table.numbers(column)  # which names the row that kept it from being times
    if not outcomes or not (mapping.partial or any(map(labels.find, outcomes))):
        wanted = f"none is called {outcomes[0]!r}" if outcomes else "none was named"
        raise InputError(
            "reward",
            f"no outcomes were found, and without reward times there is nothing to learn. The "
            f"table's events are {listing or 'none'}, and {wanted}; name the rewards' label",
        )
    if not mapping.cue:
        raise InputError("cue", f"is required; name one or more of {listing}")
    if len(mapping.cue_offset) not in (0, len(mapping.cue)):
        raise InputError("cue_offset", "give one for each cue, in the same order")

    def found(option: str) -> list[_Found | None]:
        return [_find(labels, option, name, mapping) for name in getattr(mapping, option)]

    cues, rewards = (
        list(filter(None, some)) for some in (found("cue"), found("reward") + found("aversive"))
    )
    ends = {cue: end for cue, end in zip(mapping.cue, found("cue_offset"), strict=False) if end}
    names = [item.name for item in cues + rewards]
    if len(set(names)) < len(names) or any(
        ends.get(c.wanted, c).name == c.name for c in cues if c.wanted in ends
    ):
        raise InputError("cue", "a label is mapped twice; give each one role")
    if not names:
        raise InputError("cue", f"the table has none of the labels, only {listing or 'none'}")
    return cues, rewards, ends


def _find(labels: Labels, option: str, wanted: str, mapping: Mapping) -> _Found | None:
    if name := labels.find(wanted):
        return _Found(wanted, name, labels.all[name])
    for source in labels.sources:
        cells = source.table.cells
        if (
            source.label
            and not source.time
            and (cells[source.label].map(key_of) == key_of(wanted)).any()
        ):
            raise InputError("time_column", f"is needed to say when each {wanted!r} begins")
    # A day may lack a label, but one that is merely spelled otherwise must not pass for extinction.
    mapped = set(
        map(labels.find, mapping.cue + mapping.reward + mapping.aversive + mapping.cue_offset)
    )
    spare = [key_of(name) for name in labels.listed if name not in mapped]
    if mapping.partial and not difflib.get_close_matches(key_of(wanted), spare, cutoff=0.85):
        return None
    hint = nearest(wanted, list(labels.listed)[:50])
    raise InputError(option, f"the table has no label or column {wanted!r}; {hint}")


def _outcomes(rewards: list[_Found], mapping: Mapping, notes: list[str]) -> pd.DataFrame:
    parts = [pd.DataFrame({"time": [], "size": [], "label": []})]
    for wanted, name, item in rewards:
        sizes = sizes_of(wanted, item, mapping, notes)
        # An omitted reward often has no time, or a 0 in its place.
        times = item.seconds(item.onset)
        timed = item.rows[(sizes != 0) | (times.notna() & (times > 0))]
        times = _onsets(name, item, timed)
        sign = -1 if wanted in mapping.aversive else 1
        signed = sign * sizes[times.index].abs() if sign < 0 else sizes[times.index]
        parts.append(pd.DataFrame({"time": times, "size": signed, "label": wanted}))
    return pd.concat(parts).sort_values("time", kind="stable")


def _events(
    spans: dict[str, list[tuple[float, float | None]]],
    outcomes: pd.DataFrame,
    mapping: Mapping,
    notes: list[str],
) -> Events:
    given = outcomes[outcomes["size"] != 0]
    sizes, largest = given["size"], given["size"].abs().max()
    full_size = mapping.full_size or (1.0 if given.empty else largest)
    if largest / full_size > LARGEST_SIZE or sizes.abs().min() / full_size < 1e-6:
        raise InputError(
            "full_size", f"must leave each size between a millionth and {LARGEST_SIZE}"
        )
    if (sizes.abs() != 1).any():
        notes.append(
            f"Sizes are from {sizes.min():g} to {sizes.max():g}. Models take {full_size:g} as 1; "
            "`full_size` says otherwise."
        )
    return Events(
        cues=spans,
        rewards=given["time"].tolist(),
        paradigm=mapping.paradigm,
        sizes=sizes.tolist() if (sizes != 1).any() or full_size != 1 else [],
        full_size=full_size,
        labels=given["label"].tolist() if len(mapping.reward + mapping.aversive) > 1 else [],
        omissions=outcomes["time"][outcomes["size"] == 0].tolist(),
    )


def _onsets(
    name: str, item: Occurrences, rows: "pd.Index[int] | None" = None
) -> "pd.Series[float]":
    times = item.seconds(item.onset, rows).sort_values(kind="stable")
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
    name: str, item: Occurrences, onsets: "pd.Series[float]", end: _Found | None
) -> "pd.Series[float]":
    if ending := end.item if end else item.ends:
        # Each cue takes the first end that comes before its next onset.
        ends = np.append(_onsets(end.name if end else name, ending).to_numpy(), np.inf)
        following = ends[np.searchsorted(ends, onsets, side="right")]
        in_time = np.isfinite(following) & (following <= onsets.shift(-1, fill_value=np.inf))
        return pd.Series(following, onsets.index).where(in_time)
    if item.offset:
        offsets = item.seconds(item.offset, onsets.index)
    elif item.duration:
        offsets = onsets + item.seconds(item.duration, onsets.index)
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
            "0.2 s) or extended (after two intervals), or give the `cue_duration_s`",
        )
    return logged


def _unread(used: list[_Found], mapping: Mapping) -> list[str]:
    source = used[0].item.source
    read = {
        source.edge,
        mapping.outcome_column,
        *(f.item.source.label for f in used if not f.item.is_column),
    }
    names = [k for k in source.texts if k not in read and source.table.cells[k].nunique() > 1]
    return [f"These columns were not used: {', '.join(map(repr, names))}."] if names else []


def _refuse_several_sessions(item: Occurrences) -> None:
    table = item.source.table
    if column := selection.overlapping(table, item.seconds(item.onset)):
        raise InputError(
            "where",
            f"the column {column!r} shows several recordings whose clocks overlap. Choose one, as "
            f"in {column}={table.cells[column].iloc[0]}; or, if it means something else, name it "
            "as an `ignore_column`",
        )


def _refuse_two_onsets(cue: Occurrences, rewards: list[_Found], mapping: Mapping) -> None:
    """In a table of trials, a cue that is named by its trial type might begin after its trial."""
    if cue.is_column or mapping.time_column or not rewards[0].item.is_column:
        return
    for name, item in cue.source.labels.items():
        spare = item.is_column and item.is_listed and all(item is not r.item for r in rewards)
        if spare and cue.source.is_time(name):
            raise InputError(
                "time_column", f"do cues begin at {cue.onset!r} or {name!r}? Say which"
            )


def _refuse_misread_reward(
    reward: _Found,
    paid: "pd.Series[float]",
    cue: Occurrences,
    onsets: "pd.Series[float]",
    cue_s: float,
) -> None:
    item = reward.item
    # In a table with a row for each trial, a reward cannot come before its own row's cue.
    early = paid < onsets.reindex(paid.index)
    if item.source is cue.source and early.any():
        raise InputError(
            f"row {early.idxmax()}",
            f"{reward.name!r} comes before this trial's cue; give times on the recording's clock, "
            "and leave the cell empty where there was no reward",
        )
    lasts_s = (_offsets(reward.name, item, paid, None) - paid).median()
    if (
        cue_s >= 2
        and abs(lasts_s - cue_s) < 0.01 * cue_s
        and not item.source.table.ends_are_inferred
    ):
        following = np.searchsorted(onsets, paid) - 1
        lags = paid - onsets.to_numpy()[following]
        if not (abs(lags - cue_s) < 0.5 * cue_s).mean() > 0.9:
            raise InputError(
                "reward",
                f"no outcomes were found: {reward.name!r} lasts {cue_s:g} s as the cue does, so it "
                "is another cue. If it is a reward after all, make the durations an "
                "`ignore_column`",
            )

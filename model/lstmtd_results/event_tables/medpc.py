"""Raw Med-PC files: sessions, each with a header and arrays whose meaning its program chose."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError
from lstmtd_results.event_tables import selection
from lstmtd_results.event_tables.grids import check_size
from lstmtd_results.event_tables.tables import Table, as_text
from lstmtd_results.limits import Limits
from lstmtd_results.recording_schemas import Layout

_START = re.compile(r"^[ \t]*Start Date:", re.M)
_ARRAY = re.compile(r"^[ \t]*([A-Z]):[ \t]*\n((?:[ \t]*\d+:.*(?:\n+|$))+)", re.M)
_HEADER = {"subject": "Subject", "date": "Start Date", "box": "Box", "start": "Start Time"}
_SEAL = -987.987  # ends the used part of an array
_TICKS_S = (1, 0.1, 0.01, 0.002, 0.001)
_MOST_CODES = 100


class _Reading(NamedTuple):
    packing: str | None
    times: str = ""
    codes: str = ""


def is_medpc(text: str) -> bool:
    return bool(_START.search(text[:5000]) and re.search(r"^\s*(MSN|Subject):", text[:5000], re.M))


def read_medpc(text: str, layout: Layout, limits: Limits, inspecting: bool) -> Table:
    sessions = ["Start Date:" + part for part in _START.split("\n".join(text.splitlines()))[1:]]
    headers = pd.DataFrame([{k: _field(s, name) for k, name in _HEADER.items()} for s in sessions])
    headers["session"] = headers.groupby("subject").cumcount() + 1
    left = selection.select(Table(as_text(headers)), layout).cells
    notes, suggested = [], {}
    if len(left) > 1:
        telling = [name for name in ("subject", "session") if left[name].nunique() > 1]
        listing = "; ".join(
            f"subject={row.subject} session={row.session} ({row.date})"
            for row in left[:12].itertuples()
        )
        if not inspecting:
            raise InputError("where", f"the file has {len(left)} sessions; choose among {listing}")
        notes.append(f"This is the first of {len(left)} sessions: {listing}.")
        suggested["where"] = [*layout.where, *(f"{k}={left[k].iloc[0]}" for k in telling)]
    elif len(sessions) > 1:
        subject, date, *_, number = left.iloc[0]
        notes.append(f"Of the file's sessions, this is number {number} of {subject}, on {date}.")
    session = sessions[left.index[0] - 1]
    arrays = {name: _values(rows) for name, rows in _ARRAY.findall(session)}
    arrays = {name: values for name, values in arrays.items() if len(values)}
    if not arrays:
        raise InputError("file", "is from Med-PC, but this session has no array with values")
    check_size(sum(map(len, arrays.values())), 2, limits)

    labels, times, note = _events(arrays, _reading(arrays, layout))
    table = Table.of_events(labels, times, format="Med-PC", notes=[*notes, note])
    table.suggested = suggested | _likely_tick(session, times.max(initial=0))
    return table


def _field(session: str, name: str) -> str:
    found = re.search(rf"^[ \t]*{name}:(.*)", session, re.M)
    return found[1].strip() if found else ""


def _values(rows: str) -> Array:
    values = np.array(re.sub(r"\d+:", " ", rows).replace(",", ".").split(), float)
    return np.trim_zeros(values[: np.append(values == _SEAL, True).argmax()], "b")


def _reading(arrays: dict[str, Array], layout: Layout) -> _Reading:
    """As the options say, or else as the longest arrays look."""
    times, codes = ((name or "").upper() for name in (layout.times_array, layout.codes_array))
    for option, name in ("times_array", times), ("codes_array", codes):
        if name and name not in arrays:
            raise InputError(option, f"there is no such array; use one of {', '.join(arrays)}")
    if layout.packing == "none" or (times and (codes or layout.packing)):
        return _Reading(layout.packing, times, codes)
    for name in [times] if times else sorted(arrays, key=lambda name: -len(arrays[name])):
        values = arrays[name]
        partners = [
            other
            for other in ([codes] if codes else arrays)
            if len(arrays[other]) == len(values) and _are_codes(arrays[other]) and other != name
        ]
        if _ascends(values) and partners and not layout.packing:
            if len(partners) > 1:
                raise InputError("codes_array", f"is it {' or '.join(partners)}? Say which")
            return _Reading(None, name, partners[0])
        fractions = (values % 1 * 1000).round()
        # Plain times in tenths of a second would have all ten fractions.
        tenths = set(fractions) == set(range(0, 1000, 100))
        packed = _ascends(values // 1) and _are_codes(fractions) and fractions.all() and not tenths
        if packed and layout.packing in (None, "time.code"):
            return _Reading("time.code", name)
        if not _ascends(values) and _code_factor(values) and layout.packing != "time.code":
            return _Reading("code+time", name)
    if layout.packing or codes:
        raise InputError("times_array", f"is needed too; use one of {', '.join(arrays)}")
    return _Reading("none")


def _events(arrays: dict[str, Array], reading: _Reading) -> tuple[Array, Array, str]:
    """Each event's label and time, and a note on how they were found."""
    if reading.packing == "none":
        own = {name: values for name, values in arrays.items() if _ascends(values)} or arrays
        labels = np.repeat(list(own), list(map(len, own.values())))
        note = "Each array was read as one event's times. For paired arrays, give `times_array`."
        return labels, np.concatenate(list(own.values())), note
    times = arrays[reading.times]
    if reading.packing == "time.code":
        codes, times = (times % 1 * 1000).round(), times // 1
        how = "times, with a code in the three decimals"
    elif reading.packing == "code+time":
        if not (factor := _code_factor(times)):
            raise InputError("packing", f"no code added to rising times gives {reading.times}")
        codes, times = times // factor * factor, (times % factor).round(6)
        how = f"times, each added to a code that is a multiple of {factor}"
    else:
        codes, how = arrays[reading.codes], f"times, and {reading.codes} as their codes"
        if len(codes) > len(times) or codes.size + 1 < len(times):
            raise InputError(
                "codes_array", f"has {len(codes):,} values, but there are {len(times):,} times"
            )
        times = times[: len(codes)]
    note = f"Array {reading.times} was read as {how}. If wrong, give `times_array` or `packing`."
    return np.char.mod("%.10g", codes), times, note


def _ascends(values: Array) -> bool:
    return bool(len(values) > 1 and (np.diff(values) >= 0).all() and values[-1] > values[0])


def _are_codes(values: Array) -> bool:
    count = len(np.unique(values))
    return 1 < count <= min(_MOST_CODES, len(values) / 3) and not (values % 1).any()


def _code_factor(values: Array) -> int | None:
    factors = (10**power for power in range(3, 10))
    return next((f for f in factors if _ascends(values % f) and _are_codes(values // f)), None)


def _likely_tick(session: str, last: float) -> dict[str, float]:
    """The longest tick at which the last event still falls within the session."""
    with suppress(ValueError):
        start, end = (pd.Timedelta(_field(session, name)) for name in ("Start Time", "End Time"))
        length_s = (end - start).total_seconds() % 86400
        fitting = [tick for tick in _TICKS_S if 0.2 * length_s < last * tick <= length_s + 60]
        return {"tick_s": float(fitting[0])} if fitting else {}
    return {}

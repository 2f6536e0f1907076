"""Compiled loops that draw a block of trials into buffers, and read its dopamine back.

A buffer is [row, kind, lane], with a row for each step. Flags are the cues, and then a mark on each
trial's last step. Amounts are the US alone; or that and the ideal prediction; or that, omissions
and the silent steps that were skipped before the row.
"""

from typing import Any, NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import compiled
from lstmtd_model.hashing import mix


class Tables(NamedTuple):
    """Designs, in a form that compiled code can read."""

    designs: Array  # [design, column]
    outcomes: Array  # [outcome, column]
    events: Array  # [event]: its cue, or US, OMITTED or IDEAL, in that order; its step; a cue's end
    order: Array  # [place in a sequence]: its gap, and its outcome
    sizes: Array  # [event]
    odds: Array  # cumulative: of outcomes, of gaps, and of waits for a background reward
    chances: Array  # [design]: of a background reward, on each step of a gap


US, OMITTED, IDEAL, NO_CUE = -1, -2, -3, -1
# A design's columns. Each of the first four is a first place in a table, followed by a count.
OUTCOMES, GAPS, WAITS, SEQUENCE, SHORTEST_GAP, LONGEST_REST = 0, 2, 4, 6, 8, 9
_FIRST_EVENT, _END_OF_EVENTS, _LENGTH, _CUE_ONSET, COLUMN = range(5)  # an outcome's
ROWS, STEPS, TRIALS, HEAD = range(
    4
)  # a log's, after which each trial has its row, step and outcome
_BACKGROUND_DRAWS = np.uint64(2**63)


def uniform(key: Any, counter: Any) -> Any:
    return (mix(key, counter) >> np.uint64(11)) * 2.0**-53


def _pick(cumulative: Array, first: int, count: int, u: float) -> int:
    """Of `count` entries from `first`, the place of the first whose cumulative odds exceed u."""
    low, high = first, first + count - 1
    guess = first + int(u * count)  # which is right where all are equally likely
    if cumulative[guess] > u and (guess == first or cumulative[guess - 1] <= u):
        return guess - first
    while low < high:
        middle = (low + high) >> 1
        if cumulative[middle] > u:
            high = middle
        else:
            low = middle + 1
    return low - first


def write_lane(
    lane: int, flags: Array, amounts: Array, log: Array, lanes: Array, later: int, purpose: int,
    tables: Tables,
) -> None:  # fmt: skip
    """One network's block, onto zeros. It opens with a gap.

    A block of so many steps may cut its last trial short. One of so many trials ends with its last.
    """
    designs, outcomes, events, order, sizes, odds, chances = tables
    design, block = lanes[lane, 0], lanes[lane, 2] + later
    key = mix(mix(np.uint64(lanes[lane, 1]), np.uint64(purpose)), np.uint64(block))
    steps, mark, in_order = len(flags), flags.shape[1] - 1, designs[design, SEQUENCE + 1]
    count, counted = in_order if in_order else steps, lanes[lane, 3] > 0
    if counted:
        count = min(lanes[lane, 3], lanes[lane, 4] - (block - 1) * lanes[lane, 3])
    second = IDEAL if amounts.shape[1] == 2 else OMITTED if amounts.shape[1] == 3 else US
    now = row = log[lane, TRIALS] = 0
    for number in range(count + (not counted)):
        gap, outcome = steps, designs[design, OUTCOMES]
        if in_order and number < count:
            gap = order[designs[design, SEQUENCE] + number, 0]
            outcome += order[designs[design, SEQUENCE] + number, 1]
        elif number < count:
            u = uniform(key, np.uint64(2 * number))
            gap = _pick(odds, designs[design, GAPS], designs[design, GAPS + 1], u)
            gap += designs[design, SHORTEST_GAP]
            if designs[design, OUTCOMES + 1] > 1:
                u = uniform(key, np.uint64(2 * number + 1))
                outcome += _pick(odds, outcome, designs[design, OUTCOMES + 1], u)
        gap = min(gap, steps - now)
        if chances[design]:
            row = _fill_gap(lane, amounts, row, gap, key, number, design, tables)
        else:
            row = _rest(lane, amounts, row, gap, designs[design, LONGEST_REST])
        now += gap
        if now >= steps:
            break

        place, left = HEAD + 3 * number, steps - now
        log[lane, place], log[lane, place + 1] = row, now
        log[lane, place + 2], log[lane, TRIALS] = outcome, number + 1
        for event in range(outcomes[outcome, _FIRST_EVENT], outcomes[outcome, _END_OF_EVENTS]):
            what, start = events[event, 0], events[event, 1]
            if what >= 0:
                for step in range(row + start, row + min(events[event, 2], left)):
                    flags[np.uint64(step), np.uint64(what), np.uint64(lane)] = 1
            elif what < second:
                break
            elif start < left and what == US:
                amounts[row + start, 0, lane] = sizes[event]
            elif start < left and what == second:
                amounts[row + start, 1, lane] = sizes[event]
        length = min(outcomes[outcome, _LENGTH], left)
        now, row = now + length, row + length
        if length == outcomes[outcome, _LENGTH]:
            flags[row - 1, mark, lane] = 1
    log[lane, ROWS], log[lane, STEPS] = row, now


def _rest(lane: int, amounts: Array, row: int, steps: int, most_rows: int) -> int:
    """The row after a silence. Its last row tells of any steps that it has no rows for."""
    if steps > most_rows:
        amounts[row + most_rows - 1, 2, lane] = steps - most_rows
    return row + min(steps, most_rows)


def _fill_gap(
    lane: int, amounts: Array, row: int, steps: int, key: Any, number: int, design: int,
    tables: Tables,
) -> int:  # fmt: skip
    """The row after a gap that has background rewards."""
    designs = tables.designs
    if amounts.shape[1] == 2:
        for step in range(row, row + steps):
            amounts[step, 1, lane] = tables.chances[design]
    key, waits = mix(key, _BACKGROUND_DRAWS + np.uint64(number)), designs[design, WAITS + 1]
    silent = 0
    for draw in range(steps):
        wait = _pick(tables.odds, designs[design, WAITS], waits, uniform(key, np.uint64(draw)))
        silent += wait
        if silent >= steps:
            break
        if wait < waits - 1:  # the last is for any longer wait, which goes on with a new draw
            row = _rest(lane, amounts, row, silent, designs[design, LONGEST_REST])
            amounts[row, 0, lane] = 1
            row, steps, silent = row + 1, steps - silent - 1, 0
    return _rest(lane, amounts, row, steps, designs[design, LONGEST_REST])


def read_lane(lane: int, dopamine: Array, sums: Array, log: Array, tables: Tables) -> None:
    """Dopamine at first cue onsets and their count, then the same for rewards, by trial type."""
    outcomes, events = tables.outcomes, tables.events
    for number in range(log[lane, TRIALS]):
        row, outcome = log[lane, HEAD + 3 * number], log[lane, HEAD + 3 * number + 2]
        column, onset = outcomes[outcome, COLUMN], outcomes[outcome, _CUE_ONSET]
        if onset != NO_CUE and row + onset < log[lane, ROWS]:
            _add(lane, column, 0, dopamine[row + onset, 0, lane], sums)
        for event in range(outcomes[outcome, _FIRST_EVENT], outcomes[outcome, _END_OF_EVENTS]):
            if events[event, 0] < US:
                break
            if events[event, 0] == US and row + events[event, 1] < log[lane, ROWS]:
                _add(lane, column, 2, dopamine[row + events[event, 1], 0, lane], sums)


def _add(lane: int, column: int, place: int, dopamine: float, sums: Array) -> None:
    """To the column of all trials, which is 0, and to the type's own if it has one."""
    for own in range(2 if column else 1):
        sums[lane, own * column, place] += np.float64(np.float32(dopamine))
        sums[lane, own * column, place + 1] += 1


WRITING = mix, uniform, _pick, write_lane, _rest, _fill_gap
READING = read_lane, _add


@compiled(*WRITING)
def write_lanes(
    flags: Array, amounts: Array, log: Array, lanes: Array, later: int, purpose: int, tables: Tables
) -> None:
    for lane in range(len(lanes)):
        write_lane(lane, flags, amounts, log, lanes, later, purpose, tables)


@compiled(*READING)
def read_lanes(dopamine: Array, sums: Array, log: Array, tables: Tables) -> None:
    for lane in range(len(sums)):
        read_lane(lane, dopamine, sums, log, tables)


@compiled()
def gather(
    dopamine: Array, log: Array, lanes: Array, starts: Array, which: Array, stretches: Array,
    sums: Array,
) -> None:  # fmt: skip
    for trial, lane in enumerate(lanes):
        for place in range(sums.shape[1]):
            first = max(starts[trial] + stretches[which[trial], place, 0], 0)
            end = min(starts[trial] + stretches[which[trial], place, 1], log[lane, ROWS])
            total, known = 0.0, False
            for row in range(first, end):
                if not np.isnan(dopamine[row, 0, lane]):
                    total, known = total + dopamine[row, 0, lane], True
            sums[trial, place] = total if known else np.nan

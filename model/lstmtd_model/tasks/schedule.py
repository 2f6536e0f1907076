"""Random draws: initial weights, and the order and spacing of trials.

Every draw is a hash of (seed, network, purpose, block, counter), so a network meets the same
trials whatever runs beside it, and a checkpoint needs no generator state. Compiled code is kept in
this file, because numba's cache watches one file only; the hash must never change.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from lstmtd_model.arrays import Array
from lstmtd_model.hashing import mix
from lstmtd_model.tasks.design import Design


class Purpose(IntEnum):
    WEIGHTS = 0
    TRAINING = 1
    TEST = 2


def _compiled(*signatures: object) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        with suppress(Exception):  # a damaged cache can raise anything, and so can a read-only one
            return numba.njit(list(signatures), cache=True, nogil=True)(function)
        with suppress(Exception):
            numba.njit(cache=True)(function).recompile()  # which empties the cache's index
            return numba.njit(list(signatures), cache=True, nogil=True)(function)
        return numba.njit(list(signatures), nogil=True)(function)

    return decorate


def _uniform(key: Any, counter: Any) -> Any:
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


def network_keys(seeds: Array, indices: Array) -> Array:
    keys: Array = mix(mix(seeds.astype(np.uint64), np.zeros(1, np.uint64)), indices.astype("u8"))
    return keys


def uniforms(keys: Array, count: int) -> Array:
    """[network, count] numbers in [0, 1), for initial weights."""
    keys = mix(keys, np.full(1, Purpose.WEIGHTS, np.uint64))
    draws: Array = _uniform(keys[:, None], np.arange(count, dtype=np.uint64))
    return draws


class Tables(NamedTuple):
    """Designs, in a form that compiled code can read."""

    designs: Array  # [design]: its first row and count in `trials`, `gap_odds`, `order`; least gap
    trials: Array  # [trial]: its first event, the end of its events, its length, its cue onset
    events: Array  # [event]: its cue, or _US or _IDEAL; its first step; its end
    sizes: Array  # [event]
    odds: Array  # [trial], cumulative within its design
    gap_odds: Array  # [gap length], likewise
    order: Array  # [place in a sequence]: its gap, and its trial
    shares: Array  # [trial, type]: how much it counts for all types, and then for each


@dataclass
class Draws:
    """Stimuli that are drawn when they are needed, here or on a GPU."""

    lanes: Array  # each network's design, key and first block
    purpose: int
    tables: Tables
    log: Array  # [lane, place]: the latest block's number of trials, then each one's start and kind

    @property
    def types(self) -> int:
        return int(self.tables.shares.shape[1])

    def __call__(self, later: int, networks: slice, flags: Array, amounts: Array) -> None:
        if len(self.log) < flags.shape[2]:
            self.log = np.empty((flags.shape[2], self.log.shape[1]), np.int32)
        _write(flags, amounts, self.log, self.lanes[networks], later, self.purpose, self.tables)

    def add_responses(self, dopamine: Array, sums: Array) -> None:
        """Add the latest block's dopamine at cues and rewards to sums [network, type, 4]."""
        _read(dopamine, sums, self.log, self.tables)


class Schedule:
    """Draws blocks of trials for networks that may each have another design."""

    def __init__(self, designs: Sequence[Design]) -> None:
        distinct = dict.fromkeys(designs)
        numbers = {design: number for number, design in enumerate(distinct)}
        self._design_of = np.array([numbers[design] for design in designs], np.int64)
        rows: list[tuple[int, ...]] = []
        trials: list[tuple[int, ...]] = []
        events: list[tuple[int, int, int, float]] = []
        odds: list[float] = []
        gap_odds: list[float] = []
        order: list[tuple[int, int]] = []
        for design in distinct:
            own = (
                (odds, design.trials),
                (gap_odds, design.gap_probabilities),
                (order, design.sequence),
            )
            rows.append((*(len(part) for pair in own for part in pair), design.shortest_gap))
            order.extend(design.sequence)
            odds.extend(_cumulative(design.probabilities))
            gap_odds.extend(_cumulative(design.gap_probabilities))
            for trial, ideal in zip(design.trials, design.ideal_predictions, strict=True):
                first = len(events)
                events += [(cue, on, off, 1.0) for cue, on, off in trial.spans]
                events += [(_US, step, step + 1, size) for step, size in trial.rewards]
                events += [(_IDEAL, step, step + 1, size) for step, size in ideal.items()]
                onset = _NO_CUE if trial.cue_onset is None else trial.cue_onset
                trials.append((first, len(events), trial.length, onset))
        separate = max(len(design.separate_types) for design in distinct)
        shares = np.zeros((len(trials), 1 + separate), np.float32)
        shares[:, 0] = 1
        for design, (first, count, *_) in zip(distinct, rows, strict=True):
            for column, name in enumerate(design.separate_types, 1):
                shares[first : first + count, column] = design.curve_types[name]
        self._longest_sequence = max(len(design.sequence) for design in distinct)
        self._shortest_cycle = min(
            design.shortest_gap + trial.length for design in distinct for trial in design.trials
        )
        table = np.array(events, np.float64).reshape(-1, 4)
        self._tables = Tables(
            np.array(rows, np.int64),
            np.array(trials, np.int64),
            np.array(table[:, :3], np.int64),
            table[:, 3].copy(),
            np.array(odds),
            np.array(gap_odds),
            np.array(order, np.int64).reshape(-1, 2),
            shares,
        )

    def stimuli(
        self, which: Array, keys: Array, blocks: Array, purpose: Purpose, steps: int
    ) -> Draws:
        """For the networks `which`, from their `blocks` (counted from 1) onward."""
        lanes = np.stack([self._design_of[which], keys.view(np.int64), blocks], axis=1)
        most_trials = max(self._longest_sequence, steps // self._shortest_cycle + 1)
        log = np.empty((0, 1 + 2 * most_trials), np.int32)
        return Draws(lanes, int(purpose), self._tables, log)


def _cumulative(probabilities: Sequence[float]) -> list[float]:
    return [*np.cumsum(probabilities[:-1]).clip(max=1), 1.0]


_US, _IDEAL, _NO_CUE = -1, -2, -1
_INTEGERS, _FLOATS = types.int64[:, ::1], types.float64[::1]
_TABLES = types.NamedTuple(
    [*[_INTEGERS] * 3, *[_FLOATS] * 3, _INTEGERS, types.float32[:, ::1]], Tables
)
_LOG = types.int32[:, ::1]
_AMOUNTS = types.float32[:, :, ::1], types.float64[:, :, ::1]


def write_lane(
    lane: int, flags: Array, amounts: Array, log: Array, lanes: Array, later: int, purpose: int,
    tables: Tables,
) -> None:  # fmt: skip
    """One network's block, onto zeros. It opens with a gap, and may cut its last trial short."""
    designs, trials, events, sizes, odds, gap_odds, order, _ = tables
    steps, mark = len(flags), flags.shape[1] - 1
    design = lanes[lane, 0]
    first_trial, trial_count = designs[design, 0], designs[design, 1]
    first_gap, gap_count = designs[design, 2], designs[design, 3]
    key = mix(np.uint64(lanes[lane, 1]), np.uint64(purpose))
    key = mix(key, np.uint64(lanes[lane, 2] + later))
    now = log[lane, 0] = 0
    first_in_order, in_order = designs[design, 4], designs[design, 5]
    for number in range(in_order if in_order else steps):
        trial = first_trial
        if in_order:
            now += order[first_in_order + number, 0]
            trial += order[first_in_order + number, 1]
        else:
            u = _uniform(key, np.uint64(2 * number))
            now += designs[design, 6] + _pick(gap_odds, first_gap, gap_count, u)
            if trial_count > 1:
                u = _uniform(key, np.uint64(2 * number + 1))
                trial += _pick(odds, first_trial, trial_count, u)
        if now >= steps:
            break
        log[lane, 0], log[lane, 2 * number + 1], log[lane, 2 * number + 2] = number + 1, now, trial
        for event in range(trials[trial, 0], trials[trial, 1]):
            row, start = events[event, 0], now + events[event, 1]
            if row >= 0:
                for step in range(start, min(now + events[event, 2], steps)):
                    flags[np.uint64(step), np.uint64(row), np.uint64(lane)] = 1
            elif -row > amounts.shape[1]:  # ideal predictions come last, and are seldom wanted
                break
            elif start < steps:
                amounts[start, -row - 1, lane] = sizes[event]
        now += trials[trial, 2]
        if now <= steps:
            flags[now - 1, mark, lane] = 1


def read_lane(lane: int, dopamine: Array, sums: Array, log: Array, tables: Tables) -> None:
    """Dopamine at first cue onsets and their count, then the same for rewards, by trial type."""
    trials, events, shares = tables.trials, tables.events, tables.shares
    for number in range(log[lane, 0]):
        start, trial = log[lane, 2 * number + 1], log[lane, 2 * number + 2]
        if trials[trial, 3] != _NO_CUE:
            _add(lane, start + trials[trial, 3], 0, dopamine, sums, trial, shares)
        for event in range(trials[trial, 0], trials[trial, 1]):
            if events[event, 0] == _IDEAL:
                break
            if events[event, 0] == _US:
                _add(lane, start + events[event, 1], 2, dopamine, sums, trial, shares)


def _add(
    lane: int, step: int, place: int, dopamine: Array, sums: Array, trial: int, shares: Array
) -> None:
    for kind in range(shares.shape[1] if step < len(dopamine) else 0):
        if shares[trial, kind]:
            # Widening the product afterwards keeps a GPU from fusing it with the sum.
            weighted = shares[trial, kind] * np.float32(dopamine[step, 0, lane])
            sums[lane, kind, place] += np.float64(weighted)
            sums[lane, kind, place + 1] += np.float64(shares[trial, kind])


for _function in mix, _uniform, _pick, write_lane, read_lane, _add:
    numba.extending.register_jitable(forceinline=True)(_function)


@_compiled(
    *(
        (types.uint8[:, :, ::1], amounts, _LOG, _INTEGERS, types.int64, types.int64, _TABLES)
        for amounts in _AMOUNTS
    )
)
def _write(
    flags: Array, amounts: Array, log: Array, lanes: Array, later: int, purpose: int, tables: Tables
) -> None:
    flat_flags, flat_amounts = flags.reshape(-1), amounts.reshape(-1)
    for i in range(len(flat_flags)):
        flat_flags[i] = 0
    for i in range(len(flat_amounts)):
        flat_amounts[i] = 0
    for lane in range(len(lanes)):
        write_lane(lane, flags, amounts, log, lanes, later, purpose, tables)


@_compiled(*((amounts, types.float64[:, :, ::1], _LOG, _TABLES) for amounts in _AMOUNTS))
def _read(dopamine: Array, sums: Array, log: Array, tables: Tables) -> None:
    for lane in range(len(sums)):
        read_lane(lane, dopamine, sums, log, tables)

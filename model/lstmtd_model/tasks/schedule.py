"""Random draws: initial weights, and the order and spacing of trials.

Every draw is a hash of (seed, network, purpose, block, counter), so a network meets the same
trials whatever runs beside it, and a checkpoint needs no generator state.
The hash must never change.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.hashing import mix
from lstmtd_model.specs.task import MOST_CUES
from lstmtd_model.tasks.blocks import (
    COLUMN,
    HEAD,
    IDEAL,
    NO_CUE,
    OMITTED,
    OUTCOMES,
    ROWS,
    STEPS,
    TRIALS,
    US,
    Tables,
    gather,
    read_lanes,
    uniform,
    write_lanes,
)
from lstmtd_model.tasks.design import Design

_WAITS_LISTED = 1024


class Purpose(IntEnum):
    WEIGHTS = 0
    TRAINING = 1
    TEST = 2


def network_keys(seeds: Array, indices: Array) -> Array:
    keys: Array = mix(mix(seeds.astype(np.uint64), np.zeros(1, np.uint64)), indices.astype("u8"))
    return keys


def uniforms(keys: Array, count: int) -> Array:
    """[network, count] numbers in [0, 1), for initial weights."""
    keys = mix(keys, np.full(1, Purpose.WEIGHTS, np.uint64))
    draws: Array = uniform(keys[:, None], np.arange(count, dtype=np.uint64))
    return draws


class Drawn(NamedTuple):
    """Trials of one block, lane by lane."""

    lane: Array
    number: Array  # in the block, from 0
    row: Array  # where it starts in the buffers
    step: Array  # and in the block, which is later if silences were skipped
    outcome: Array  # in `Design.outcomes`


class Draws:
    """Stimuli that are drawn when they are needed, here or on a GPU."""

    def __init__(
        self, lanes: Array, purpose: int, tables: Tables, most_steps: int, most_trials: int
    ) -> None:
        self.lanes = lanes  # each network's design, key, first block, trials a block and in all
        self.purpose, self.tables, self.most_steps = purpose, tables, most_steps
        self.log = np.empty((0, HEAD + 3 * most_trials), np.int32)  # of the latest block

    @property
    def types(self) -> int:
        return int(self.tables.outcomes[:, COLUMN].max()) + 1

    @property
    def steps(self) -> Array:
        """How long each lane's latest block lasts."""
        return self.log[:, STEPS].copy()

    @property
    def trials(self) -> Array:
        """How many trials begin in each lane's latest block."""
        return self.log[:, TRIALS]

    def __call__(self, later: int, networks: slice, flags: Array, amounts: Array) -> Array:
        """Write a block onto zeros, and return how many rows each of these networks has."""
        if len(self.log) < flags.shape[2]:
            self.log = np.empty((flags.shape[2], self.log.shape[1]), np.int32)
        lanes = self.lanes[networks]
        write_lanes(flags, amounts, self.log, lanes, later, self.purpose, self.tables)
        return self.log[: len(lanes), ROWS]

    def count_trials(self) -> Array:
        """How many begin in each network's first block."""
        counts, steps = np.empty(len(self.lanes), np.int64), self.most_steps
        # Only the log is read, so one lane of scratch serves them all.
        flags, amounts = np.empty((steps, MOST_CUES + 1, 1), np.uint8), np.empty((steps, 3, 1))
        for network in range(len(counts)):
            self(0, slice(network, network + 1), flags, amounts)
            counts[network] = self.trials[0]
        return counts

    def add_responses(self, dopamine: Array, sums: Array) -> None:
        """Add the latest block's dopamine at cues and rewards to sums [network, type, 4]."""
        read_lanes(dopamine, sums, self.log, self.tables)

    def trials_of(self, first: int, counts: Array) -> Drawn:
        """The latest block's first `counts` trials for each lane, from the network `first` on."""
        lane = np.repeat(np.arange(len(counts)), counts)
        number = np.arange(len(lane)) - np.repeat(counts.cumsum() - counts, counts)
        row, step, outcome = (self.log[lane, HEAD + 3 * number + k] for k in range(3))
        outcome -= self.tables.designs[self.lanes[first + lane, 0], OUTCOMES]
        return Drawn(lane, number, row, step, outcome)

    def gather(
        self, dopamine: Array, lanes: Array, rows: Array, stretches: Array, which: Array
    ) -> Array:
        """[trial, stretch]: dopamine summed over `stretches[which]`, counted from each row."""
        sums = np.empty((len(lanes), stretches.shape[1]), np.float32)
        gather(dopamine, self.log, lanes, rows.astype(np.int64), which, stretches, sums)
        return sums


class Schedule:
    """Draws blocks of trials for networks that may each have another design."""

    def __init__(
        self, designs: Sequence[Design], longest_rest: Callable[[Design], int] | None = None
    ) -> None:
        """A silence takes at most `longest_rest` rows, for a model that can skip the others."""
        distinct = dict.fromkeys(designs)
        numbers = {design: number for number, design in enumerate(distinct)}
        self._design_of = np.array([numbers[design] for design in designs], np.int64)
        self._tables = _tabulate(list(distinct), longest_rest)
        self._longest_sequence = max(len(design.sequence) for design in distinct)
        self._shortest_cycle = min(
            design.shortest_gap + trial.length for design in distinct for trial in design.trials
        )

    def stimuli(
        self, designs: Array, keys: Array, blocks: Array, purpose: Purpose, steps: int,
        trials: Array | None = None,
    ) -> Draws:  # fmt: skip
        """For networks with these `designs`, by number, from their `blocks` (from 1) onward.

        `trials` has each one's trials a block and in all, or zeros if its blocks last `steps`.
        """
        counts = np.zeros((len(keys), 2), np.int64) if trials is None else trials
        lanes = np.column_stack([self._design_of[designs], keys.view(np.int64), blocks, counts])
        most_trials = max(self._longest_sequence, steps // self._shortest_cycle + 1)
        if counts[:, 0].all():
            most_trials = int(counts[:, 0].max())
        return Draws(np.ascontiguousarray(lanes), int(purpose), self._tables, steps, most_trials)


def _tabulate(designs: list[Design], longest_rest: Callable[[Design], int] | None) -> Tables:
    rows: list[list[int]] = []
    outcomes: list[tuple[int, ...]] = []
    events: list[tuple[int, int, int, float]] = []
    order: list[tuple[int, int]] = []
    odds = [np.array([])]
    for design in designs:  # the outcomes' odds come first, so that one index serves both tables
        rows.append([len(outcomes), len(design.outcomes)])
        odds.append(_cumulative([outcome.probability for outcome in design.outcomes]))
        column_of = {
            name: column
            for column, curve in enumerate(design.separate_types, 1)
            for name in design.curve_types[curve]
        }
        for name, trial, _, seen in design.outcomes:
            first = len(events)
            events += [(cue, on, off, 1.0) for cue, on, off in trial.spans]
            events += [(US, step, 0, size) for step, size in trial.rewards]
            events += [(OMITTED, step, 0, 1.0) for step in trial.omitted]
            events += [(IDEAL, step, 0, p) for step, p in design.ideal_predictions[seen].items()]
            onset = NO_CUE if trial.cue_onset is None else trial.cue_onset
            outcomes.append((first, len(events), trial.length, onset, column_of.get(name, 0)))
    listed = len(outcomes)
    for design, row in zip(designs, rows, strict=True):
        silent = np.full(_WAITS_LISTED if design.background else 0, 1 - design.background)
        for part in _cumulative(design.gap_probabilities), np.append(1 - silent.cumprod(), 1.0):
            row += listed, len(part)
            odds.append(part)
            listed += len(part)
        row += len(order), len(design.sequence), design.shortest_gap
        row.append(longest_rest(design) if longest_rest else 2**31)
        order.extend(design.sequence)
    table = np.array(events, np.float64).reshape(-1, 4)
    return Tables(
        np.array(rows, np.int64),
        np.array(outcomes, np.int64),
        np.array(table[:, :3], np.int64),
        np.array(order, np.int64).reshape(-1, 2),
        table[:, 3].copy(),
        np.concatenate(odds),
        np.array([design.background for design in designs]),
    )


def _cumulative(probabilities: Sequence[float]) -> Array:
    return np.append(np.cumsum(probabilities[:-1]).clip(max=1), 1.0)

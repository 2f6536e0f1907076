"""Training: blocks of trials, the criterion, and the frozen test.

A network's result depends on its condition and index alone, never on how the work is cut up.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import Played, given, play
from lstmtd_model.kernel.tallies import TrainingTally
from lstmtd_model.studies.condition import TEST_EVERY, Condition
from lstmtd_model.tasks.schedule import Draws, Purpose, Schedule, network_keys, uniforms
from lstmtd_model.training import checkpoint, curves, trial_records
from lstmtd_model.training.cohort import Advance, Cohort, Part, RecordedPart
from lstmtd_model.training.trial_keeper import TrialKeeper

# A population this small wastes lanes, so a large one that shrinks to it asks to be refilled.
_FEW = 128
# Signals are large, so a timed call ends once it has this much of them to hand over.
_RECORDED_BYTES = 32_000_000


def train(
    cohorts: Sequence[Cohort],
    *,
    seconds: float = np.inf,
    most_blocks: int | None = None,
    engine: Engine = "vector",
) -> list[Advance]:
    """Advance cohorts of one shape and block length for about `seconds`, or to their end."""
    started = time.perf_counter()
    population = _Population(cohorts, engine)
    timed = seconds < np.inf
    refill_below = _FEW if timed and len(population.live) >= 2 * _FEW else 1
    done = 0
    while len(population.live) >= refill_below and done != most_blocks:
        # The first round is short until we know what a block costs.
        elapsed = time.perf_counter() - started
        affordable = max(1.0, done * seconds / (elapsed or 1e-9)) if done else 1
        left = np.inf if most_blocks is None else most_blocks - done
        done += population.advance(int(min(TEST_EVERY, affordable, left)))
        # Ending on a test keeps cohorts in step, so that their tests fill the lanes too.
        elapsed = time.perf_counter() - started
        if elapsed > (seconds if done % TEST_EVERY == 0 else 2 * seconds):
            break
        if timed and population.recorded_bytes > _RECORDED_BYTES:
            break
    return population.finish()


class _Population:
    def __init__(self, cohorts: Sequence[Cohort], engine: Engine) -> None:
        self.cohorts, self.engine = cohorts, engine
        first = cohorts[0].condition
        self.shape, self.block_steps = first.shape, first.block_steps
        self.program = first.program(learn=True, tally=TrainingTally)

        conditions = [cohort.condition for cohort in cohorts]
        self.cohort_of = np.repeat(np.arange(len(cohorts)), [len(c.indices) for c in cohorts])

        def each(values: Sequence[object], dtype: str | None = None) -> Array:
            return np.array(values, dtype)[self.cohort_of]

        indices = np.concatenate([cohort.indices for cohort in cohorts])
        self.keys = network_keys(each([c.spec.seed for c in conditions]), indices)
        self.rates = each([c.rates for c in conditions], self.shape.precision)
        self.budgets = each([c.blocks for c in conditions])
        self.criterion_steps = each([c.criterion_steps for c in conditions])
        self.stops = each([c.spec.training.stop == "criterion" for c in conditions])
        self.recorded = indices < each([c.spec.record.networks or 0 for c in conditions])
        self.records_edges = each([c.spec.record.trials > 0 for c in conditions])
        self.whole_blocks = sorted({b for c in conditions for b in c.spec.record.blocks})
        self.tests = list(dict.fromkeys((c.test, c.test_steps) for c in conditions))
        self.test_of = each([self.tests.index((c.test, c.test_steps)) for c in conditions])
        self.trials = each([(c.block_trials, c.spec.training.trials or 0) for c in conditions])
        self.designs = [conditions[number].design for number in self.cohort_of]
        skips = self.program.kind.skips_silence
        self.schedule = Schedule(self.designs, trial_records.longest_rest if skips else None)
        self.keeper = TrialKeeper(conditions, self.cohort_of, self.recorded)

        self.networks = np.zeros(len(indices), checkpoint.dtype(self.shape))
        self.networks["index"], fresh = indices, np.zeros(len(indices), bool)
        for cohort, rows in self._rows():
            if cohort.checkpoint is not None:
                self.networks[rows] = cohort.checkpoint
            elif cohort.origin is not None:
                self.networks["weights"][rows] = cohort.origin
            else:
                fresh[rows] = True
        if fresh.any():
            draws = uniforms(self.keys[fresh], self.shape.weight_count)
            self.networks["weights"][fresh] = self.program.kind.first_weights(draws)

        self.networks["finished"] |= self.budgets == 0
        self.blocks_before = self.networks["blocks"].copy()
        self.live = np.flatnonzero(~self.networks["finished"])
        self.entered = self.live
        self.steps = np.zeros(len(indices), np.int64)
        self.rounds: list[tuple[Array, Array]] = []
        self.to_record: list[tuple[Array, Array, Array]] = []
        self.recorded_bytes = 0
        self._count_earlier_trials()

    def advance(self, most: int) -> int:
        """Train the live networks for up to `most` blocks, and return how many."""
        live, networks = self.live, self.networks
        before, weights = networks["blocks"][live], networks["weights"][live]
        to_test = np.minimum(TEST_EVERY - before % TEST_EVERY, self.budgets[live] - before)
        # Blocks past a stop are thrown away, which matters while stops are frequent.
        if (self.stops[live] & (before < 10 * TEST_EVERY)).any():
            most = 1
        count = min(most, int(to_test.min()))
        # A round ends with the block that fills its room for signals.
        whole = np.isin(before + 1 + np.arange(count)[:, None], self.whole_blocks)
        whole &= self.recorded[live]
        sizes = whole.sum(axis=1).cumsum() * self.block_steps * self.shape.trace_dtype.itemsize
        count = min(count, int((sizes <= _RECORDED_BYTES).sum()) + 1)
        self.recorded_bytes += int(sizes[count - 1])
        watched = self.keeper.wants(live)
        if self.engine == "cuda" and watched.any():  # a card's dopamine stays there
            self._play(live[watched], count, watch=True)
        played = self._play(live, count, watch=self.engine != "cuda" and bool(watched.any()))

        # These are [block, network]. A network's round ends with the first block that stops it.
        tally = dict(zip(TrainingTally._fields, played.tally, strict=True))
        finite = np.asarray(np.isfinite(played.weights).all(axis=2))
        met: Array = finite & (tally["longest_run"] >= np.maximum(self.criterion_steps[live], 1))
        stopping = ~finite | (met & self.stops[live])
        stopped, lanes = stopping.any(axis=0), np.arange(len(live))
        used = np.where(stopped, stopping.argmax(axis=0) + 1, count)
        counted = finite & (np.arange(count)[:, None] < used)
        if self.shape.predicts:
            error = tally["squared_error"] / played.steps.astype(self.shape.precision)
            measured = curves.measure(error, met, played.responses)
        else:
            measured = curves.measure(np.nan, np.nan, played.responses)
        measured[~counted] = np.nan
        self.rounds.append((live, measured))

        met &= counted
        first_time: Array = met.any(axis=0) & (networks["criterion_block"][live] == 0)
        met_in: Array = before + 1 + np.argmax(met, axis=0)
        networks["criterion_block"][live[first_time]] = met_in[first_time]
        diverged: Array = ~finite[used - 1, lanes]
        finished: Array = stopped | (before + used == self.budgets[live])
        history = np.concatenate([weights[None], played.weights])
        networks["weights"][live] = history[used - diverged, lanes]
        networks["blocks"][live] = before + used
        networks["diverged"][live], networks["finished"][live] = diverged, finished
        self.steps[live] += played.steps.cumsum(axis=0)[used - 1, lanes]

        if self.recorded[live].any():
            blocks = before + 1 + np.arange(count)[:, None]
            last = finished & (blocks == before + used)
            edges = (last | (blocks == 1)) & self.records_edges[live]
            wanted = (edges | whole[:count]) & counted & self.recorded[live]
            if wanted.any():
                rounds, which = np.nonzero(wanted)
                self.to_record.append((live[which], blocks[rounds, which], history[rounds, which]))
        self.live = live[~finished]
        self._test(self.live[networks["blocks"][self.live] % TEST_EVERY == 0])
        return count

    def finish(self) -> list[Advance]:
        # Last tests wait until now, so that they too run in full packs.
        ended = self.networks[self.entered]
        self._test(self.entered[ended["finished"] & ~ended["diverged"]])

        total = sum(len(measured) for _, measured in self.rounds)
        widest = max(curves.width(cohort.condition.design) for cohort in self.cohorts)
        table = np.full((total, len(self.networks), widest), np.nan, np.float32)
        start = 0
        for live, measured in self.rounds:
            table[start : start + len(measured), live] = measured
            start += len(measured)

        advances = []
        for cohort, rows in self._rows():
            before = int(self.blocks_before[rows].max())
            own = table[: self.networks["blocks"][rows].max() - before, rows]
            own = own[..., : curves.width(cohort.condition.design)]
            if cohort.pool_curves:
                own = curves.pool(own, before, cohort.condition.blocks)
            advances.append(Advance(self.networks[rows], own, int(self.steps[rows].sum())))
            advances[-1].trials = self.keeper.records(rows, self.networks[rows], cohort.condition)
        for which, blocks, weights in self.to_record:
            for network, trace in self._replay(which, blocks, weights):
                advances[self.cohort_of[network]].traces.append(trace)
        return advances

    def _draws(self, which: Array, blocks: Array, schedule: Schedule | None = None) -> Draws:
        return (schedule or self.schedule).stimuli(
            which, self.keys[which], blocks, Purpose.TRAINING, self.block_steps, self.trials[which]
        )

    def _play(self, which: Array, blocks: int, *, watch: bool) -> Played:
        first = self.networks["blocks"][which] + 1
        draws = self._draws(which, first)
        return play(
            self.program, self.networks["weights"][which], self.rates[which], draws,
            self.block_steps, blocks=blocks, engine=self.engine,
            watch=self.keeper.watcher(draws, which, first) if watch else None,
        )  # fmt: skip

    def _count_earlier_trials(self) -> None:
        """A checkpoint does not say how many it has had, but the schedule does."""
        done, keeper = self.networks["blocks"], self.keeper
        keeper.seen[:] = done * self.trials[:, 0]
        which, block = np.flatnonzero((self.trials[:, 0] == 0) & ~self.networks["finished"]), 1
        while len(which := which[keeper.wants(which) & (done[which] >= block)]):
            draws = self._draws(which, np.full(len(which), block))
            keeper.seen[which] += draws.count_trials(self.block_steps)
            block += 1

    def _test(self, due: Array) -> None:
        """A frozen copy runs a fresh block."""
        for number, (test, steps) in enumerate(self.tests):
            which = due[self.test_of[due] == number]
            if not test or not len(which):
                continue
            blocks, weights = self.networks["blocks"][which], self.networks["weights"][which]
            stimuli = self.schedule.stimuli(which, self.keys[which], blocks, Purpose.TEST, steps)
            program = replace(self.program, learn=False, tally=test)
            played = play(program, weights, self.rates[which], stimuli, steps, engine=self.engine)
            passed = test.passed(played.tally[:, 0], steps)
            self.networks["passed_block"][which[passed]] = blocks[passed]
            self.networks["passed_weights"][which[passed]] = weights[passed]
            self.steps[which] += steps

    def _replay(
        self, which: Array, blocks: Array, weights: Array
    ) -> Iterator[tuple[int, RecordedPart]]:
        """Play blocks again from their first weights, this time keeping every signal."""
        shape, steps = self.shape, self.block_steps
        program = replace(self.program, tally=None, record=tuple(shape.signal_shapes))
        skips = program.kind.skips_silence
        write = self._draws(which, blocks, Schedule(self.designs) if skips else None)
        at_a_time = max(1, min(16, _RECORDED_BYTES // (steps * shape.trace_dtype.itemsize)))
        for start in range(0, len(which), at_a_time):
            some = slice(start, min(start + at_a_time, len(which)))
            flags = np.zeros((steps, program.flag_rows, some.stop - start), np.uint8)
            amounts = np.zeros((steps, program.amount_rows, some.stop - start))
            lengths = write(0, some, flags, amounts).tolist()
            flags, amounts = flags[: max(lengths)], amounts[: max(lengths)]
            stimuli = given(flags[:, :-1], *amounts.swapaxes(0, 1)[:2])
            signals = play(
                program, weights[some], self.rates[which[some]], stimuli, len(flags),
                engine=self.engine,
            ).signals  # fmt: skip
            for lane, (row, block) in enumerate(zip(which[some], blocks[some], strict=True)):
                network = self.networks[row]
                condition = self.cohorts[self.cohort_of[row]].condition
                is_last = bool(network["finished"] and block == network["blocks"])
                ends = np.flatnonzero(flags[:, -1, lane])
                for part, window in _windows(condition, int(block), is_last, ends, lengths[lane]):
                    values = np.empty(window.stop - window.start, shape.trace_dtype)
                    values["cs"], values["us"] = flags[window, :-1, lane], amounts[window, 0, lane]
                    values[list(shape.signal_shapes)] = signals[lane, window]
                    yield (
                        row,
                        RecordedPart(int(network["index"]), int(block), part, window.start, values),
                    )

    def _rows(self) -> Iterator[tuple[Cohort, slice]]:
        start = 0
        for cohort in self.cohorts:
            yield cohort, slice(start, start + len(cohort.indices))
            start += len(cohort.indices)


def _windows(
    condition: Condition, block: int, is_last: bool, trial_ends: Array, steps: int
) -> Iterator[tuple[Part, slice]]:
    """The steps of a block that the spec asks to keep. Cuts fall inside gaps."""
    record = condition.spec.record
    cuts = [0, *np.minimum(trial_ends + 1 + condition.design.shortest_gap // 2, steps).tolist()]
    trials = min(record.trials, len(trial_ends))
    if block == 1 and trials:
        yield "first", slice(0, cuts[trials])
    if is_last and trials:
        yield "last", slice(cuts[-trials - 1], cuts[-1])
    if block in record.blocks:
        yield "block", slice(0, steps)

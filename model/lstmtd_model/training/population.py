"""Training: blocks of trials, the criterion, and the frozen test.

A network's result depends on its condition and index alone, never on how the work is cut up.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel import rounds
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kernel.rounds import BLOCKS, FINISHED, Networks, Round
from lstmtd_model.kernel.tallies import TrainingTally
from lstmtd_model.kernel.trainers import Cpu, Trainer
from lstmtd_model.studies.condition import TEST_EVERY, Condition
from lstmtd_model.tasks.schedule import Draws, Purpose, Schedule, network_keys, uniforms
from lstmtd_model.training import checkpoint, trial_records
from lstmtd_model.training.cohort import Advance, Cohort, Part, RecordedPart
from lstmtd_model.training.curve_keeper import CurveKeeper
from lstmtd_model.training.trial_keeper import TrialKeeper

# A population this small wastes lanes, so a large one that shrinks to it asks to be refilled.
_FEW = 128
# Signals are large, so a timed call ends once it has this much of them to hand over.
_RECORDED_BYTES = 32_000_000
# A checkpoint's fields, and their columns while it trains.
_PROGRESS = {
    "blocks": BLOCKS,
    "criterion_block": rounds.CRITERION_BLOCK,
    "diverged": rounds.DIVERGED,
    "finished": FINISHED,
}


def train(
    cohorts: Sequence[Cohort],
    *,
    seconds: float = np.inf,
    most_blocks: int | None = None,
    engine: Engine = "vector",
    card: Trainer | None = None,
) -> list[Advance]:
    """Advance cohorts of one shape and block length for about `seconds`, or to their end.

    With a `card`, the engine is left only the few networks whose signals are kept.
    """
    started = time.perf_counter()
    population = _Population(cohorts, engine, card)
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
    def __init__(self, cohorts: Sequence[Cohort], engine: Engine, card: Trainer | None) -> None:
        self.cohorts, self.engine, self.cpu = cohorts, engine, Cpu(engine)
        self.trainer = card or self.cpu
        first = cohorts[0].condition
        self.shape, self.block_steps = first.shape, first.block_steps
        self.program = first.program(learn=True, tally=TrainingTally)

        conditions = [cohort.condition for cohort in cohorts]
        self.cohort_of = np.repeat(np.arange(len(cohorts)), [len(c.indices) for c in cohorts])

        def each(values: Sequence[object], dtype: str | None = None) -> Array:
            return np.array(values, dtype)[self.cohort_of]

        indices = np.concatenate([cohort.indices for cohort in cohorts])
        self.keys = network_keys(each([c.spec.seed for c in conditions]), indices)
        self.budgets = each([c.blocks for c in conditions])
        self.stops = each([c.spec.training.stop == "criterion" for c in conditions])
        self.recorded = indices < each([c.spec.record.networks or 0 for c in conditions])
        self.records_edges = each([c.spec.record.trials > 0 for c in conditions])
        self.whole_blocks = sorted({b for c in conditions for b in c.spec.record.blocks})
        self.tests = list(dict.fromkeys((c.test, c.test_steps) for c in conditions))
        self.frozen = {
            test: replace(self.program, learn=False, tally=test) for test, _ in self.tests
        }
        self.test_of = each([self.tests.index((c.test, c.test_steps)) for c in conditions])
        self.trials = each([(c.block_trials, c.spec.training.trials or 0) for c in conditions])
        self.designs = [condition.design for condition in conditions]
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
        progress = np.zeros((len(indices), rounds.SLOT + 1), np.int64)
        for name, column in _PROGRESS.items():
            progress[:, column] = self.networks[name]
        progress[:, rounds.BUDGET], progress[:, rounds.STOPS] = self.budgets, self.stops
        if self.shape.predicts:
            progress[:, rounds.CRITERION_STEPS] = each(
                [max(c.criterion_steps, 1) for c in conditions]
            )
        progress[:, rounds.SLOT] = np.where(
            self.recorded, self.recorded.cumsum() - 1, rounds.NOT_RECORDED
        )
        rates = each([c.rates for c in conditions], self.shape.precision)
        self.now = Networks(self.networks["weights"].copy(), rates, progress)
        self.passed_weights = self.networks["passed_weights"].copy()
        self.entered = self.live = np.flatnonzero(~self.networks["finished"])
        self.curves = CurveKeeper(cohorts, self.cohort_of, self.networks["blocks"])
        self.to_record: list[tuple[Array, Array, Array]] = []
        self.recorded_bytes = 0
        self._count_earlier_trials()

    def advance(self, most: int) -> int:
        """Train the live networks for up to `most` blocks, and return how many."""
        live, progress = self.live, self.now.progress
        before = progress[live, BLOCKS]
        to_test = np.minimum(TEST_EVERY - before % TEST_EVERY, self.budgets[live] - before)
        # Blocks past a stop are thrown away, which matters while stops are frequent.
        if (self.stops[live] & (before < 10 * TEST_EVERY)).any():
            most = 1
        count = min(most, int(to_test.min()))
        recorded = live[self.recorded[live]]
        blocks = progress[recorded, BLOCKS] + 1 + np.arange(count)[:, None]
        whole = np.isin(blocks, self.whole_blocks)
        # A round ends with the block that fills its room for signals.
        sizes = whole.sum(axis=1).cumsum() * self.block_steps * self.shape.trace_dtype.itemsize
        count = min(count, int((sizes <= _RECORDED_BYTES).sum()) + 1)
        self.recorded_bytes += int(sizes[count - 1])

        shape = count, self.recorded.sum(), self.shape.weight_count
        history = np.empty(shape, self.shape.precision)
        watched = self.keeper.wants(live)
        if self.trainer is self.cpu or not watched.any():
            self._train(live, history, watch=bool(watched.any()))
        else:
            self._train(live[watched], history, watch=True)
            self._train(live[~watched], history, watch=False)

        if len(recorded):
            blocks, own = blocks[:count], progress[recorded]
            last = (blocks == own[:, BLOCKS]) & (own[:, FINISHED] > 0)
            wanted = ((last | (blocks == 1)) & self.records_edges[recorded]) | whole[:count]
            places, which = np.nonzero(
                wanted & (blocks <= own[:, BLOCKS] - own[:, rounds.DIVERGED])
            )
            if len(which):
                weights = history[places, own[which, rounds.SLOT]]
                self.to_record.append((recorded[which], blocks[places, which], weights))
        self.live = live[progress[live, FINISHED] == 0]
        self._test(self.live[progress[self.live, BLOCKS] % TEST_EVERY == 0])
        return count

    def finish(self) -> list[Advance]:
        # Last tests wait until now, so that they too run in full packs.
        progress = self.now.progress
        ended = progress[self.entered]
        self._test(self.entered[ended[:, FINISHED] > ended[:, rounds.DIVERGED]])
        for name, column in _PROGRESS.items():
            self.networks[name] = progress[:, column]
        self.networks["weights"] = self.now.weights
        self.networks["passed_weights"] = self.passed_weights

        advances = []
        for number, (cohort, rows) in enumerate(self._rows()):
            own, steps = self.networks[rows], int(progress[rows, rounds.STEPS].sum())
            advances.append(Advance(own, self.curves.of(number, rows, own["blocks"]), steps))
            advances[-1].trials = self.keeper.records(rows, own, cohort.condition)
        for which, blocks, weights in self.to_record:
            for network, trace in self._replay(which, blocks, weights):
                advances[self.cohort_of[network]].traces.append(trace)
        return advances

    def _draws(self, which: Array, blocks: Array, schedule: Schedule | None = None) -> Draws:
        return (schedule or self.schedule).stimuli(
            self.cohort_of[which], self.keys[which], blocks, Purpose.TRAINING, self.block_steps,
            self.trials.take(which, axis=0),
        )  # fmt: skip

    def _train(self, which: Array, history: Array, *, watch: bool) -> None:
        """Only a CPU shows each trial's dopamine, for the keeper to watch."""
        before = self.now.progress[which, BLOCKS]
        kept = Round(np.empty((len(history), len(which), self.curves.width), np.float32), history)
        draws = self._draws(which, before + 1)
        if watch:
            watcher = self.keeper.watcher(draws, which, before + 1)
            self.cpu.train(self.program, self.now, which, draws, kept, watcher)
        elif len(which):
            self.trainer.train(self.program, self.now, which, draws, kept)
        self.curves.add(which, before, kept.curves)

    def _count_earlier_trials(self) -> None:
        """A checkpoint does not say how many it has had, but the schedule does."""
        done, keeper = self.networks["blocks"], self.keeper
        keeper.seen[:] = done * self.trials[:, 0]
        which, block = np.flatnonzero((self.trials[:, 0] == 0) & ~self.networks["finished"]), 1
        while len(which := which[keeper.wants(which) & (done[which] >= block)]):
            draws = self._draws(which, np.full(len(which), block))
            keeper.seen[which] += draws.count_trials()
            block += 1

    def _test(self, due: Array) -> None:
        """A frozen copy runs a fresh block."""
        for number, (test, steps) in enumerate(self.tests):
            which = due[self.test_of[due] == number]
            if not test or not len(which):
                continue
            blocks, designs = self.now.progress[which, BLOCKS], self.cohort_of[which]
            draws = self.schedule.stimuli(designs, self.keys[which], blocks, Purpose.TEST, steps)
            tally = self.trainer.test(self.frozen[test], self.now, which, draws)
            passed = test.passed(tally, steps)
            self.networks["passed_block"][which[passed]] = blocks[passed]
            _copy_rows(self.now.weights, self.passed_weights, which[passed])
            self.now.progress[which, rounds.STEPS] += steps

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
            real = "float64" if shape.loops else shape.precision
            amounts = np.zeros((steps, program.amount_rows, some.stop - start), real)
            lengths = write(0, some, flags, amounts).tolist()
            flags, amounts = flags[: max(lengths)], amounts[: max(lengths)]
            stimuli = given(flags[:, :-1], *amounts.swapaxes(0, 1)[:2])
            signals = play(
                program, weights[some], self.now.rates[which[some]], stimuli, len(flags),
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


def _copy_rows(source: Array, target: Array, rows: Array) -> None:
    """As whole rows, which NumPy copies several times as fast as their numbers."""
    row = f"V{source.strides[0]}"
    target.view(row)[rows] = source.view(row)[rows]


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

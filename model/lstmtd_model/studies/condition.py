"""One population's settings, with every default filled in and every time in steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kernel.tallies import GainTally, Test, TrainingTally, TrialTally
from lstmtd_model.kinds import registry, released, resolving
from lstmtd_model.specs.experiment import MOST_BLOCKS, Spec
from lstmtd_model.specs.model import Model, Precision
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import MOST_BLOCK_STEPS, Design
from lstmtd_model.tasks.paradigms import ResolvedTask, resolve_task
from lstmtd_model.validation import InputError

TEST_EVERY = 10  # blocks
TEST_TRIALS = 30
CRITERION_S = 30
MOST_TEST_STEPS = 1_000_000
_LEAST_BLOCK_TRIALS, _USUAL_BLOCKS = 10, 500

Resolver = Callable[[Model, ResolvedTask, Precision], tuple[Model, Shape]]


@dataclass(frozen=True, eq=False)
class Condition:
    spec: Spec  # resolved, and without a sweep
    task: ResolvedTask
    shape: Shape
    blocks: int
    block_steps: int  # with `block_trials`, the most that a block can last
    block_trials: int  # 0 where a block lasts so many steps, whatever trials they hold

    @classmethod
    def of(
        cls, spec: Spec, task: ResolvedTask | None = None, resolve: Resolver = resolving.resolve
    ) -> "Condition":
        """Giving the spec's `task` spares working out a large design again."""
        task = task or resolve_task(spec)
        clock, design = task.clock, task.design
        model, shape = resolve(spec.model, task, spec.precision)
        blocks, trials, block_s = spec.training.blocks, spec.training.trials, spec.training.block_s
        if trials and blocks is not None:
            raise InputError("training.trials", "cannot go with training.blocks; give one of them")
        if not trials and blocks is None:
            trials = registry.find(model.kind).training_trials
        if trials:
            block_trials = _block_trials(block_s, trials, design, clock)
            blocks, block_steps = -(-trials // block_trials), block_trials * design.longest_cycle
            block_s = clock.seconds(round(block_trials * design.mean_cycle))
            if design.sequence:
                block_steps = _block_steps(spec.training.block_s, design, clock)
                block_s = clock.seconds(block_steps)
            if blocks > MOST_BLOCKS:
                raise InputError("training.trials", f"need over {MOST_BLOCKS:,} blocks; use fewer")
        else:
            blocks = (500 if design.bridged else 5000) if blocks is None else blocks
            block_trials, block_steps = 0, _block_steps(block_s, design, clock)
            block_s = clock.seconds(block_steps)
        if not shape.predicts and spec.training.stop == "criterion":
            raise InputError(
                "training.stop", f"a {model.kind} model has no criterion; use 'budget'"
            )
        if (latest := max(spec.record.blocks, default=0)) > blocks:
            raise InputError("record.blocks", f"{latest} is past the last block, which is {blocks}")
        training = spec.training.model_copy(
            update={"blocks": None if trials else blocks, "trials": trials, "block_s": block_s}
        )
        resolved = spec.model_copy(
            update={"step_s": clock.step_s, "task": task.spec, "model": model, "training": training}
        )
        return cls(resolved, task, shape, blocks, block_steps, block_trials)

    @staticmethod
    @lru_cache(maxsize=512)
    def stored(spec: str, shape: str) -> "Condition":
        """From the JSON of both. Its results can be read whether or not its model is loaded."""
        own = _stored_shape(shape)
        return Condition.of(
            Spec.model_validate_json(spec), resolve=lambda model, *_: (released.whole(model), own)
        )

    @property
    def clock(self) -> Clock:
        return self.task.clock

    @property
    def design(self) -> Design:
        return self.task.design

    @cached_property
    def sized(self) -> resolving.Sized:
        """Every use of its equations comes this way, and raises `OtherEquations` if they differ."""
        return resolving.restore(self.spec.model, self.task, self.shape)

    def require_model(self) -> str:
        """Refuse unless this process has the very equations, and return their kind's version."""
        return resolving.version(type(self.sized.kind))

    def program(
        self,
        *,
        learn: bool,
        tally: type[TrainingTally] | Test | None = None,
        record: tuple[str, ...] = (),
    ) -> Program:
        return Program(self.sized.kind, self.shape.precision, learn, tally, record)

    @cached_property
    def rates(self) -> list[float]:
        """A program's: the kind's, and then how near a prediction must be to count as right."""
        return [*self.sized.rates(self.task), self.design.smallest_reward / 2]

    @property
    def criterion_steps(self) -> int:
        return self.clock.nearest(CRITERION_S)

    @cached_property
    def test(self) -> Test | None:
        """The frozen test, or None where "learned" has no meaning."""
        if not self.shape.predicts or not self.design.learnable or not self.blocks:
            return None
        return TrialTally if self.design.predictable else GainTally

    @cached_property
    def test_steps(self) -> int:
        """A block, lengthened if need be to hold 30 rewarded trials, with six SDs to spare."""
        if not self.test:
            return 0
        if self.design.sequence:
            return self.block_steps
        design = self.design
        trials = TEST_TRIALS / design.rewarded_share
        ample = trials * design.mean_cycle + 6 * math.sqrt(trials * design.cycle_variance)
        needed = min(ample, trials * design.longest_cycle)
        return max(self.usual_block_steps, math.ceil(min(needed, MOST_TEST_STEPS)))

    @property
    def usual_block_steps(self) -> int:
        return self.clock.nearest(self.spec.training.block_s or 0)

    @property
    def usual_trials(self) -> int:
        """In all its training. It is exact only where the spec counts trials."""
        in_block = len(self.design.sequence) or self.block_steps / self.design.mean_cycle
        return self.spec.training.trials or math.ceil(self.blocks * in_block)

    @property
    def steps_per_network(self) -> int:
        """If it uses every block, frozen tests included."""
        tests = math.ceil(self.blocks / TEST_EVERY)
        return self.blocks * self.usual_block_steps + tests * self.test_steps


@lru_cache(maxsize=256)
def _stored_shape(text: str) -> Shape:
    return Shape.model_validate_json(text)


def _block_trials(block_s: float | None, trials: int, design: Design, clock: Clock) -> int:
    """By default, few enough to show learning, but long enough to meet the criterion in."""
    if design.sequence:
        return len(design.sequence)
    cycle_s, most = design.mean_cycle * clock.step_s, MOST_BLOCK_STEPS // design.longest_cycle
    if not most:
        raise InputError(
            "task.iti_s", f"a gap and a trial are over {MOST_BLOCK_STEPS:,} steps; raise step_s"
        )
    usual = max(_LEAST_BLOCK_TRIALS, 2 * CRITERION_S / cycle_s, trials / _USUAL_BLOCKS)
    return max(1, min(round(block_s / cycle_s) if block_s else math.ceil(usual), most, trials))


def _block_steps(block_s: float | None, design: Design, clock: Clock) -> int:
    default_s = max(240, clock.step_s * max(10 * design.mean_cycle, design.longest_cycle))
    default_s = min(default_s, clock.seconds(max(MOST_BLOCK_STEPS, design.longest_cycle)))
    least = design.longest_cycle
    if design.sequence:
        least = design.sequence_steps
        default_s = clock.seconds(min(least + design.shortest_gap, max(least, MOST_BLOCK_STEPS)))
    steps = clock.given_or("training.block_s", block_s, default_s)
    if steps < least:
        raise InputError(
            "training.block_s",
            f"is too short for the {'sequence' if design.sequence else 'longest gap and trial'}; "
            f"use at least {clock.seconds(least):g}",
        )
    if steps > MOST_BLOCK_STEPS:
        raise InputError(
            "training.block_s",
            f"a block of {clock.seconds(steps):g} s is over {MOST_BLOCK_STEPS:,} steps; "
            "shorten it or raise step_s",
        )
    return steps

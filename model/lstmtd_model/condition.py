"""One population's settings, with every default filled in and every time in steps."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from lstmtd_model.clock import Clock
from lstmtd_model.design import Design
from lstmtd_model.kernel.program import rate_names
from lstmtd_model.scoring import GainTally, Test, TrialTally
from lstmtd_model.shape import Shape
from lstmtd_model.spec import Model, Spec
from lstmtd_model.tasks import resolve_task
from lstmtd_model.validation import InputError

TEST_EVERY = 10  # blocks
TEST_TRIALS = 30
CRITERION_S = 30
MOST_BLOCK_STEPS = 200_000
MOST_TEST_STEPS = 1_000_000
MOST_FEATURES = 4096

_BASELINE = {"alpha_td": 0.05, "lambda_td": 0.95, "gamma": 0.97}
DEFAULTS: dict[str, dict[str, Any]] = {
    "lstm": {
        "memory_blocks": 2, "cells_per_block": 1, "alpha_lstm": 0.01, "beta": 1.0,
        "lambda_lstm": 0.0, "alpha_td": 0.1, "lambda_td": 0.9, "gamma": 0.98,
    },
    "presence": _BASELINE,
    "csc": _BASELINE | {"csc_length_s": None},
    "microstimulus": _BASELINE
    | {"microstimuli": 6, "microstimulus_decay": 0.985, "microstimulus_width": 0.08},
}  # fmt: skip
PRESET_2010: dict[str, Any] = {
    "cells_per_block": 2,
    "alpha_lstm": 0.5,
    "beta": 0.5,
    "lambda_lstm": 0.8,
}


@dataclass(frozen=True, eq=False)
class Condition:
    spec: Spec  # resolved, and without a sweep
    clock: Clock
    design: Design
    shape: Shape
    blocks: int
    block_steps: int

    @classmethod
    def of(cls, spec: Spec, same_task: "Condition | None" = None) -> "Condition":
        """`same_task` has this task and step, which spares working out a large design again."""
        clock = Clock(spec.step_s or (0.2 if spec.preset == "2010" else 0.1))
        if same_task:
            task, design = same_task.spec.task, same_task.design
        else:
            task, design = resolve_task(spec.task, clock)
        model, shape = _resolve_model(spec, design, clock)
        blocks = spec.training.blocks
        if blocks is None:
            blocks = 500 if design.bridged else 5000
        block_steps = _block_steps(spec.training.block_s, design, clock)
        if shape.kind != "lstm" and spec.training.stop == "criterion":
            raise InputError(
                "training.stop", f"a {shape.kind} model has no criterion; use 'budget'"
            )
        if (latest := max(spec.record.blocks, default=0)) > blocks:
            raise InputError("record.blocks", f"{latest} is past the last block, which is {blocks}")
        training = spec.training.model_copy(
            update={"blocks": blocks, "block_s": clock.seconds(block_steps)}
        )
        resolved = spec.model_copy(
            update={"step_s": clock.step_s, "task": task, "model": model, "training": training}
        )
        return cls(resolved, clock, design, shape, blocks, block_steps)

    @staticmethod
    @lru_cache(maxsize=512)
    def from_json(spec: str) -> "Condition":
        return Condition.of(Spec.model_validate_json(spec))

    @cached_property
    def rates(self) -> list[float]:
        values = vars(self.spec.model) | {"tolerance": self.design.smallest_reward / 2}
        return [values[name] or 0.0 for name in rate_names(self.shape)]

    @property
    def criterion_steps(self) -> int:
        return self.clock.nearest(CRITERION_S)

    @cached_property
    def test(self) -> Test | None:
        """The frozen test, or None where "learned" has no meaning."""
        if self.shape.kind != "lstm" or not self.design.learnable or not self.blocks:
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
        return max(self.block_steps, math.ceil(min(needed, MOST_TEST_STEPS)))

    @property
    def steps_per_network(self) -> int:
        """If it uses every block, frozen tests included."""
        tests = math.ceil(self.blocks / TEST_EVERY)
        return self.blocks * self.block_steps + tests * self.test_steps


def _resolve_model(spec: Spec, design: Design, clock: Clock) -> tuple[Model, Shape]:
    kind, cues = spec.model.kind, len(design.cues)
    defaults = DEFAULTS[kind] | (PRESET_2010 if (kind, spec.preset) == ("lstm", "2010") else {})
    given = vars(spec.model)
    values = {name: defaults[name] if given[name] is None else given[name] for name in defaults}
    if kind == "lstm":
        sizes = values["memory_blocks"], values["cells_per_block"], values["lambda_lstm"] > 0
        return Model(kind=kind, **values), Shape(kind, spec.precision, cues, *sizes)

    features = values.get("microstimuli", 1)
    if kind == "csc":
        default_s = clock.seconds(2 * design.longest_interval)
        length = clock.given_or("model.csc_length_s", values["csc_length_s"], default_s)
        values["csc_length_s"], features = clock.seconds(length), length + 1
    shape = Shape(kind, spec.precision, cues, features_per_stimulus=features)
    if shape.features > MOST_FEATURES:
        raise InputError(
            "model.csc_length_s",
            f"needs {shape.features:,} features, over {MOST_FEATURES:,}; "
            "shorten it or raise step_s",
        )
    return Model.model_construct(kind=kind, **values), shape


def _block_steps(block_s: float | None, design: Design, clock: Clock) -> int:
    default_s = max(240, clock.step_s * max(10 * design.mean_cycle, design.longest_cycle))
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

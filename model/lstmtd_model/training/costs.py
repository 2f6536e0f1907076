"""Roughly what it takes to train and store conditions."""

import math

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kinds import registry
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import curves, trial_records

_WORK_PER_S = 1e10
_COMPILE_S, _COMPILE_S_PER_WEIGHT = 0.5, 0.003
_GPU_BYTES = 400  # of weights
_LOOP_STEP_WORK, _LOOP_TRIAL_WORK = 200, 10_000


def block_work(condition: Condition) -> float:
    """Of one network in one block, where a unit is what a weight costs a step in the kernel."""
    steps = condition.usual_block_steps
    if not condition.shape.loops:
        return steps * condition.shape.weight_count
    kind = registry.kinds().get(condition.spec.model.kind)
    trials = steps / condition.design.mean_cycle
    return _LOOP_TRIAL_WORK * trials if kind and kind.skips_silence else _LOOP_STEP_WORK * steps


def training_seconds(condition: Condition) -> float:
    """On one recent core, if every network uses all its blocks."""
    blocks = condition.steps_per_network / condition.usual_block_steps
    return blocks * condition.spec.networks * block_work(condition) / _WORK_PER_S


def suits_gpu(shape: Shape) -> bool:
    """Whether a network fits a thread's registers. Larger ones take minutes to compile there."""
    return not shape.loops and shape.weight_count * int(shape.precision[-2:]) // 8 <= _GPU_BYTES


def compile_seconds(shape: Shape) -> float:
    return 0 if shape.loops else _COMPILE_S + _COMPILE_S_PER_WEIGHT * shape.weight_count


def stored_values(condition: Condition, pooled: bool) -> int:
    spec, shape = condition.spec, condition.shape
    points = 4 * curves.MOST_BINS if pooled else spec.networks * condition.blocks
    some = min(condition.block_steps, math.ceil(spec.record.trials * condition.design.mean_cycle))
    steps = 2 * some + len(spec.record.blocks) * condition.block_steps
    width = 1 + shape.cues + sum(map(math.prod, shape.signal_shapes.values()))
    layout = trial_records.layout(condition.design)
    trials = min(trial_records.wanted(condition), condition.usual_trials)
    courses = trials // trial_records.course_every(condition)
    by_trial = (trials * layout.responses.itemsize + courses * layout.courses.itemsize) // 4
    recorded = min(spec.record.networks or 0, spec.networks) * (steps * width + by_trial)
    weights = (2 * shape.weight_count + 5) * spec.networks
    return weights + points * curves.width(condition.design) + recorded

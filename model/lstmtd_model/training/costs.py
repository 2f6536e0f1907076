"""Roughly what it takes to train and store conditions."""

import math

from lstmtd_model.kernel.shape import Shape
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import curves

_WEIGHT_STEPS_PER_S = 1e10
_COMPILE_S, _COMPILE_S_PER_WEIGHT = 0.5, 0.003


def training_seconds(condition: Condition) -> float:
    """On one recent core, if every network uses all its blocks."""
    steps = condition.steps_per_network * condition.spec.networks
    return steps * condition.shape.weight_count / _WEIGHT_STEPS_PER_S


def compile_seconds(shape: Shape) -> float:
    return _COMPILE_S + _COMPILE_S_PER_WEIGHT * shape.weight_count


def stored_values(condition: Condition, pooled: bool) -> int:
    spec, shape = condition.spec, condition.shape
    points = 4 * curves.MOST_BINS if pooled else spec.networks * condition.blocks
    some = min(condition.block_steps, math.ceil(spec.record.trials * condition.design.mean_cycle))
    steps = 2 * some + len(spec.record.blocks) * condition.block_steps
    width = 1 + shape.cues + sum(map(math.prod, shape.signal_shapes.values()))
    traces = min(spec.record.networks or 0, spec.networks) * steps * width
    weights = (2 * shape.weight_count + 5) * spec.networks
    return weights + points * curves.width(condition.design) + traces

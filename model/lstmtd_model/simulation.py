"""One block of one network, from its weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import DEFAULTS
from lstmtd_model.kernel.play import Engine, given, play
from lstmtd_model.kernel.program import Program, rate_names
from lstmtd_model.shape import Shape
from lstmtd_model.spec import Model, Precision
from lstmtd_model.validation import parse


class Simulation(NamedTuple):
    signals: dict[str, Array]  # [step], [step, block] for gates, [step, block, cell] for cells
    weights: dict[str, Array]  # after the block


def simulate(
    weights: Mapping[str, ArrayLike],
    parameters: Mapping[str, Any],
    cs: ArrayLike,
    us: ArrayLike,
    learn: bool = True,
    precision: Precision = "float64",
    engine: Engine = "vector",
    *,
    rest_steps: int = 0,
) -> Simulation:
    """Play one block from zeroed activity. `parameters` are a spec's `model`, defaults and all.

    `cs` is [step] or [step, cue], of 0 and 1, and `us` is [step]; either may be a string of digits.
    A trained network takes some steps to settle, with dopamine that no event causes. It can spend
    `rest_steps` without stimuli first, which are left out of the signals.
    """
    cues, rewards = (np.array(list(x) if isinstance(x, str) else x, float) for x in (cs, us))
    if rewards.ndim != 1 or not len(rewards) or cues.shape[:1] != rewards.shape or cues.ndim > 2:
        raise ValueError("cs and us must have the same number of steps, at least one")
    if not np.isin(cues, (0, 1)).all() or not ((rewards >= 0) & (rewards <= 1)).all():
        raise ValueError("cs must hold 0 and 1 only, and us numbers from 0 to 1")
    if rest_steps < 0:
        raise ValueError("rest_steps must be 0 or more")
    if precision not in ("float32", "float64"):
        raise ValueError("precision must be 'float32' or 'float64'")
    cues = np.pad(cues.reshape(len(rewards), -1), ((rest_steps, 0), (0, 0)))
    rewards = np.pad(rewards, (rest_steps, 0))
    model = parse(Model, parameters)
    values = DEFAULTS[model.kind] | model.model_dump(exclude_none=True)
    shape = _shape(model, weights, values, cues.shape[1], precision)
    played = play(
        Program(shape, learn, record="all"),
        shape.flatten_weights(weights)[None],
        np.array([[values.get(name, 0.0) for name in rate_names(shape)]]),
        given(cues[:, :, None], rewards[:, None]),
        len(rewards),
        record_from=rest_steps,
        engine=engine,
    )
    signals = {name: played.signals[name][0] for name in shape.signal_shapes}
    for name in signals.keys() & {"cell_state", "cell_output"}:
        signals[name] = signals[name].reshape(-1, shape.memory_blocks, shape.cells_per_block)
    return Simulation(signals, shape.name_weights(played.weights[0, 0].copy()))


def _shape(
    model: Model, weights: Any, values: dict[str, Any], cues: int, precision: Precision
) -> Shape:
    if model.kind != "lstm":
        stimuli = cues + (model.kind == "microstimulus")
        features = 1 if model.kind == "presence" else np.size(weights.get("critic")) // stimuli
        return Shape(model.kind, precision, cues, features_per_stimulus=max(features, 1))
    if np.ndim(weights.get("cell")) != 3:
        raise ValueError("weights: 'cell' must be given, as [memory block][cell][input]")
    m, c, _ = np.shape(weights["cell"])
    return Shape("lstm", precision, cues, m, c, values["lambda_lstm"] > 0)

"""One block of one network, from its weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.kind import Kind
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kernel.program import Program
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.model import Model, Precision
from lstmtd_model.specs.task import LARGEST_SIZE
from lstmtd_model.tasks.paradigms import plain_task, resolve_task
from lstmtd_model.validation import parse


class Simulation(NamedTuple):
    signals: dict[str, Array]  # [step], followed by any axes of the signal's own
    weights: dict[str, Array]  # after the block


def simulate(
    weights: Mapping[str, ArrayLike],
    parameters: Mapping[str, object],
    cs: ArrayLike,
    us: ArrayLike,
    learn: bool = True,
    precision: Precision = "float64",
    engine: Engine = "vector",
    *,
    rest_steps: int = 0,
    step_s: float = 0.1,
    kind: type[Kind] | None = None,
    task: Mapping[str, object] | None = None,
) -> Simulation:
    """Play one block from zeroed activity. `parameters` are a spec's `model`, defaults and all.

    `cs` is [step] or [step, cue], of 0 and 1, and `us` is [step]; either may be a string of digits.
    A trained network takes some steps to settle, with dopamine that no event causes. It can spend
    `rest_steps` without stimuli first, which are left out of the signals. `kind` is a class of your
    own, in place of the one that `parameters` names. `task` is a spec's, for a model that is given
    the design, as `belief` is.
    """
    cues, rewards = (np.array(list(x) if isinstance(x, str) else x, float) for x in (cs, us))
    if rewards.ndim != 1 or not len(rewards) or cues.shape[:1] != rewards.shape or cues.ndim > 2:
        raise ValueError("cs and us must have the same number of steps, at least one")
    if not np.isin(cues, (0, 1)).all() or not (abs(rewards) <= LARGEST_SIZE).all():
        raise ValueError(f"cs must hold 0 and 1 only, and us numbers within ±{LARGEST_SIZE}")
    if rest_steps < 0:
        raise ValueError("rest_steps must be 0 or more")
    if precision not in ("float32", "float64"):
        raise ValueError("precision must be 'float32' or 'float64'")
    cues = np.pad(cues.reshape(len(rewards), -1), ((rest_steps, 0), (0, 0)))
    rewards = np.pad(rewards, (rest_steps, 0))
    model, resolved = parse(Model, parameters), plain_task(cues.shape[1], step_s)
    if task is not None:
        resolved = resolve_task(parse(Spec, {"task": task, "step_s": step_s}))
    if resolved.cues != cues.shape[1]:
        raise ValueError(f"cs must have a column for each of the task's {resolved.cues} cues")
    kind = kind or registry.find(model.kind)
    if task is None and kind.has("carry"):
        raise ValueError(f"the weights of {kind.name!r} belong to a design; give it as `task`")
    resolving.refuse_unknown(model.parameters.keys() - kind.Parameters.model_fields)
    implied = kind.implied({name: np.shape(values) for name, values in weights.items()}, resolved)
    sized = resolving.fit(kind, {**model.parameters, **implied}, resolved)
    for size in {rewards.min(), rewards.max()} - {0}:
        resolving.refuse_size(sized.kind, size, "us", learn=learn)
    program = Program(sized.kind, precision, learn, record=tuple(kind.signals))
    played = play(
        program,
        program.shape.flatten_weights(weights)[None],
        np.array([[*sized.rates(resolved), 0]]),
        given(cues[:, :, None], rewards[:, None]),
        len(rewards),
        record_from=rest_steps,
        engine=engine,
    )
    signals = {
        name: played.signals[name][0].reshape(-1, *sized.kind.signal_shape(name))
        for name in kind.signals
    }
    return Simulation(signals, program.shape.name_weights(played.weights[0]))

"""The four models of release 0.1, whose stored results do not describe their own model.

This is a stored format, and must not follow later changes to the kinds.
"""

from typing import Any

from lstmtd_model.kernel import describing
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kinds import registry
from lstmtd_model.specs.model import Model, ModelInfo, Precision, SignalInfo
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import InputError

FINGERPRINT = "0.1"
# The fingerprints that their equations have with two cues in float32, given these parameters.
SAMPLES: dict[str, list[tuple[dict[str, object], str]]] = {
    "lstm": [
        ({"cells_per_block": 2}, "d9d9817bbd10515e"),
        ({"cells_per_block": 2, "lambda_lstm": 0.5}, "64f03921df7b6a25"),
    ],
    "csc": [({"csc_length_s": 0.5}, "afcd81d1d3244a1c")],
    "microstimulus": [({"microstimuli": 3, "rectified": False}, "56f2de3403fec794")],
    "presence": [({}, "6fa65a66455c0cf2")],
}

_LSTM = {
    "memory_blocks": 2, "cells_per_block": 1, "alpha_lstm": 0.01, "beta": 1.0,
    "lambda_lstm": 0.0, "alpha_td": 0.1, "lambda_td": 0.9, "gamma": 0.98,
}  # fmt: skip
_OF_2010 = {"cells_per_block": 2, "alpha_lstm": 0.5, "beta": 0.5, "lambda_lstm": 0.8}
_CRITIC = {"alpha_td": 0.05, "lambda_td": 0.95, "gamma": 0.97}
_MICROSTIMULI = {
    "microstimuli": 6, "microstimulus_decay": 0.985, "microstimulus_width": 0.08,
    "rectified": False,
}  # fmt: skip
_SIGNALS = [
    ("dopamine", "Dopamine, δ", "reward", None),
    ("value", "Value, V", "reward", None),
    ("prediction", "Reward prediction, y", "reward", None),
    ("cell_state", "Cell state", "1", "cell"),
    ("cell_output", "Cell output", "1", "cell"),
    ("input_gate", "Input gate", "1", "block"),
    ("forget_gate", "Forget gate", "1", "block"),
    ("output_gate", "Output gate", "1", "block"),
]


def whole(model: Model) -> Model:
    """A stored model, with the setting that its release had no name for."""
    if model.kind != "microstimulus" or "rectified" in model.parameters:
        return model
    return Model(**model.model_dump(), rectified=False)


def describe(name: str) -> ModelInfo:
    """Titles and references are today's; the signals are as they were."""
    if name not in SAMPLES:
        raise InputError("model.kind", f"release 0.1 had no kind {name!a:.80}")
    drawn = ("dopamine", "prediction", "cell_state") if name == "lstm" else ("dopamine", "value")
    signals = tuple(
        SignalInfo(name=key, title=title, unit=unit, axis=axis, drawn=key in drawn)
        for key, title, unit, axis in _SIGNALS[: None if name == "lstm" else 2]
    )
    return describing.describe(registry.find(name)).model_copy(update={"signals": signals})


def resolve(model: Model, task: ResolvedTask, precision: Precision) -> tuple[Model, Shape]:
    describe(model.kind)
    defaults: dict[str, float] = {
        "lstm": _LSTM | (_OF_2010 if task.preset == "2010" else {}),
        "csc": _CRITIC | {"csc_length_s": task.clock.seconds(2 * task.design.longest_interval)},
        "microstimulus": _CRITIC | _MICROSTIMULI,
        "presence": _CRITIC,
    }[model.kind]
    resolved = Model(
        kind=model.kind, **{n: model.parameters.get(n, v) for n, v in defaults.items()}
    )
    return resolved, shape_of(resolved, task.cues, task.clock, precision)


def shape_of(model: Model, cues: int, clock: Clock, precision: Precision) -> Shape:
    """Of a model that has all its parameters."""
    info = describe(model.kind)
    values: dict[str, Any] = model.parameters
    m, c = values.get("memory_blocks", 0), values.get("cells_per_block", 0)
    features = {
        "lstm": 1 + cues + m * c,
        "csc": cues * (clock.nearest(values.get("csc_length_s", 0)) + 1),
        "microstimulus": (cues + 1) * values.get("microstimuli", 0),
        "presence": cues,
    }[model.kind]
    weights: dict[str, tuple[int, ...]] = {}
    if m:
        gates, inputs = ("input", "forget", "output"), 2 + cues + m * c
        weights["cell"] = m, c, inputs
        weights |= {f"{gate}_gate": (m, inputs) for gate in gates}
        weights |= {f"{gate}_peephole": (m, c) for gate in gates}
        weights |= {"readout": (m, c), "readout_bias": ()}
    lengths = {None: (), "cell": (m * c,), "block": (m,)}
    return Shape(
        model=info,
        fingerprint=FINGERPRINT,
        precision=precision,
        cues=cues,
        weights=(*weights.items(), ("critic", (features,))),
        signal_lengths=tuple(lengths[signal.axis] for signal in info.signals),
    )

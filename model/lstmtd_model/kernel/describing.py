"""What results say of a kind, read from what its class declares."""

import re
from typing import get_args

from lstmtd_model.kernel.kind import Kind, Signal, fields_of, once_per_kind
from lstmtd_model.kernel.tensor import Unsupported
from lstmtd_model.specs.model import NAME, Ability, ModelInfo, SignalInfo
from lstmtd_model.validation import nearest

_STANDARD = {
    "dopamine": ("Dopamine, δ", "reward"),
    "value": ("Value, V", "reward"),
    "prediction": ("Reward prediction, y", "reward"),
}
# The columns and axes that results already have.
_TAKEN = {
    "cs", "us", "time", "time_s", "step", "step_s", "trial", "network", "condition", "part",
    "trace", "curve", "bin", "training_block", "kept_block", "trial_type", "statistic", "ramp",
    "row",
}  # fmt: skip


@once_per_kind
def describe(kind: type[Kind]) -> ModelInfo:
    """It also checks what the class declares."""
    for part in "Weights", "Activity", "signals":
        if not getattr(kind, part, None):
            raise Unsupported(f"a kind needs `{part}`")
    if not (weights := fields_of(kind.Weights)) or any("." in name for name in weights):
        raise Unsupported("`Weights` needs one or more fields, and none may be a record itself")
    if "dopamine" not in kind.signals:
        raise Unsupported('`signals` needs one called "dopamine"')
    for name, info in kind.Parameters.model_fields.items():
        if name in ("kind", "step_s", "cue", "parameters") or info.is_required():
            raise Unsupported(f"the parameter {name!r} needs a default, and a name of its own")
        if not isinstance(info.get_default(call_default_factory=True), int | float | str | None):
            raise Unsupported(
                f"the parameter {name!r} must be a single number, bool or text; make a list from "
                "a few such parameters, as with np.linspace"
            )
    if kind.has("play") and "prediction" in kind.signals:
        raise Unsupported('only a kind with `step` is tested on a "prediction"; rename that signal')
    if not re.match(NAME, kind.name):
        raise Unsupported("`name` must be one word of letters, digits and _; `title` may be any")
    if not set(kind.lacks) <= set(get_args(Ability)):
        raise Unsupported(f"`lacks` must be a tuple with some of {get_args(Ability)}")
    if isinstance(kind.references, str):
        raise Unsupported('`references` must be a tuple, as in ("A paper",) with its comma')

    fields, signals = fields_of(kind.Activity), []
    for name, signal in kind.signals.items():
        if not isinstance(signal, Signal):
            raise Unsupported(f"write the signal {name!r} as Signal({signal!r})")
        if signal.field not in fields:
            raise Unsupported(f"Activity has no {signal.field!r}; {nearest(signal.field, fields)}")
        axes = [a if isinstance(a, str) else f"index{a}" for a in fields[signal.field] if a]
        axis = signal.axis or "_".join(axes) or None
        if name in _STANDARD and axis:
            raise Unsupported(
                f"the signal {name!r} must be a single number, such as a mean; show the whole of "
                f"{signal.field} under another name"
            )
        if name in {*_TAKEN, "block", "cue"} or axis in {*_TAKEN, *kind.signals}:
            raise Unsupported(f"results already use the name of the signal {name!r}, or its axis's")
        title, unit = _STANDARD.get(name, (name.replace("_", " ").capitalize(), signal.unit))
        signals.append(
            SignalInfo(
                name=name, title=signal.title or title, unit=unit, axis=axis, drawn=signal.drawn
            )
        )
    # A variant inherits its parent's equations, but must not pass for it in a figure or a paper.
    title = vars(kind).get("title", kind.name)
    summary = " ".join((kind.__doc__ or "").strip().partition("\n\n")[0].split()).rstrip(".")
    return ModelInfo(
        name=kind.name,
        title=title,
        description=summary or f"The model {title}",
        references=kind.references,
        signals=tuple(signals),
        remark=kind.remark,
        key_parameters=kind.key_parameters,
    )

"""From a spec's `model` to a kind of fixed sizes, and from a stored shape back to its kind."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.kernel.kind import Kind, Sizes, once_per_kind, rate_names
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kinds import registry, released
from lstmtd_model.specs.model import Model, Precision
from lstmtd_model.tasks.paradigms import ResolvedTask, plain_task
from lstmtd_model.validation import InputError, nearest


class OtherEquations(Exception):
    """Stored weights would have to run under equations other than their own."""


class Sized(NamedTuple):
    model: Model  # with every parameter of its kind, and no other
    kind: Kind

    def rates(self, task: ResolvedTask) -> list[float]:
        values = self.model.parameters | {"step_s": task.step_s}
        return [float(values.get(name) or 0) for name in rate_names(type(self.kind))]  # type: ignore[arg-type]


def fit(kind: type[Kind], given: Mapping[str, object], task: ResolvedTask) -> Sized:
    """Parameters that the kind lacks are ignored, as a sweep over kinds needs."""
    own = {name: value for name, value in given.items() if name in kind.Parameters.model_fields}
    with blamed_on(kind, "sizes"):
        parameters = kind.parameters_for(own, task)
        sized = kind(Sizes(kind.sizes(parameters, task)))
    return Sized(Model(kind=kind.name, **parameters.model_dump(mode="json")), sized)


def resolve(model: Model, task: ResolvedTask, precision: Precision) -> tuple[Model, Shape]:
    resolved, kind = fit(registry.find(model.kind), model.parameters, task)
    refuse_unknown(model.parameters)
    for index, item in enumerate(task.spec.trial_types or ()):
        for place, reward in enumerate(item.rewards):
            field = f"task.trial_types[{index}].rewards[{place}].size"
            refuse_size(kind, reward.size, field, learn=bool(task.design.types[item.name].share))
    return resolved, Shape.of(kind, precision)


def refuse_size(kind: Kind, size: float, field: str, *, learn: bool) -> None:
    if reason := kind.refusal(size, learn=learn):
        raise InputError(field, f"the model {kind.name!r} cannot take a size of {size:g}: {reason}")


def parameter_names() -> list[str]:
    """Of every kind that this process has."""
    every = (name for kind in registry.kinds().values() for name in kind.Parameters.model_fields)
    return list(dict.fromkeys(every))


def refuse_unknown(given: Iterable[str]) -> None:
    known = parameter_names()
    for name in given:
        if name not in known:
            hint = nearest(name, ["kind", *known])
            raise InputError(f"model.{ascii(name[:80])[1:-1]}", f"unknown key; {hint}")


def restore(model: Model, task: ResolvedTask, shape: Shape) -> Sized:
    """The kind that stored networks were trained under, if this process has the very same."""
    kept = "Their stored results still open"
    if not (kind := registry.kinds().get(model.kind)):
        raise OtherEquations(
            f"These networks are of the model {model.kind!r}, which is not loaded. Name its file "
            f"in LSTMTD_MODELS where the server runs, or in --models. {kept}."
        )
    try:
        sized = fit(kind, model.parameters, task)
        now = Shape.of(sized.kind, shape.precision)
        if shape.fingerprint == released.FINGERPRINT:
            same = _is_as_released(kind)
        else:
            same = now.fingerprint == shape.fingerprint
        same &= (now.weights, now.signal_shapes) == (shape.weights, shape.signal_shapes)
    except InputError:
        same = False
    if not same:
        raise OtherEquations(
            f"The equations of the model {model.kind!r} have changed since these networks were "
            f"trained. Train them again, or restore the model as it was. {kept}."
        )
    return sized


def load_and_try(paths: Iterable[Path]) -> list[str]:
    """Load these files of models, and return every kind's `version`. A faulty one fails here."""
    registry.load_models(*paths)
    return [version(kind) for kind in registry.kinds().values()]


@once_per_kind
def version(kind: type[Kind]) -> str:
    """A name for this version of a kind, by which a server finds the workers that have it too."""
    return f"{kind.name}:{Shape.of(fit(kind, {}, plain_task()).kind, 'float32').fingerprint}"


@once_per_kind
def _is_as_released(kind: type[Kind]) -> bool:
    if kind.name not in released.SAMPLES:
        return False
    return all(
        Shape.of(fit(kind, parameters, plain_task(2)).kind, "float32").fingerprint == fingerprint
        for parameters, fingerprint in released.SAMPLES[kind.name]
    )

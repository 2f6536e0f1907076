"""Tells an author what is wrong with their model."""

import os
from collections.abc import Iterator, Mapping

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.blame import ModelError, blamed_on
from lstmtd_model.kernel.describing import describe
from lstmtd_model.kernel.fingerprint import fingerprint
from lstmtd_model.kernel.kind import Kind
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import Played, given, play
from lstmtd_model.kernel.program import Program
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.specs.model import Precision
from lstmtd_model.tasks.paradigms import ResolvedTask, plain_task, sample_trials

PASSED = (
    "its shapes fit, with one cue and with two",
    "two runs, with NumPy and with any compiled code, give the same bits",
    "frozen weights stay frozen, and others learn",
    "its weights and signals stay finite",
)
_NETWORKS = 3
_CASES: tuple[tuple[int, Precision], ...] = (1, "float32"), (2, "float64")


def check_model(
    model: type[Kind] | str | os.PathLike[str], parameters: Mapping[str, object] | None = None
) -> list[str]:
    """Check a kind, or every kind in a file, on a few trials, and return their names.

    Raises `ModelError`, which says all that is wrong. `parameters` replace its defaults.
    """
    kinds = (
        [model] if isinstance(model, type) else registry.kinds_in(registry.ModelFile.read(model))
    )
    faults: dict[str, None] = {}
    for kind in kinds:
        with blamed_on(kind):
            name = describe(kind).name
        if kind not in registry.BUILT_IN and any(name == own.name for own in registry.BUILT_IN):
            faults[f"{name}: a built-in kind has this name; give yours a `name` of its own"] = None
        resolving.refuse_unknown((parameters or {}).keys() - kind.Parameters.model_fields)
        for cues, precision in _CASES:
            task = plain_task(cues)
            sized = resolving.fit(kind, parameters or {}, task)
            faults |= dict.fromkeys(f"{name}: {text}" for text in _faults(sized, task, precision))
    if faults:
        raise ModelError("\n".join(faults))
    return [kind.name for kind in kinds]


def _faults(sized: resolving.Sized, task: ResolvedTask, precision: Precision) -> Iterator[str]:
    kind = sized.kind
    learning, frozen = (
        Program(kind, precision, learn, record=tuple(kind.signals)) for learn in (True, False)
    )
    shape = learning.shape
    if fingerprint(kind, precision) != shape.fingerprint:
        yield (
            "its equations differ from one call to the next. `step` and `initial` may use only "
            "their arguments: take random numbers from `initial`'s, and keep anything that "
            "changes in Activity"
        )
        return

    def run(program: Program, weights: Array, engine: Engine) -> Played:
        rates = np.tile([*sized.rates(task), 0], (_NETWORKS, 1))
        return play(program, weights, rates, given(cs, us, omitted), len(us), engine=engine)

    def differing(a: Array, b: Array) -> str:
        pairs = zip(
            shape.name_weights(a.copy()).items(), shape.name_weights(b.copy()).values(), strict=True
        )
        return ", ".join(name for (name, x), y in pairs if x.tobytes() != y.tobytes())

    cs, us, omitted = sample_trials(task)
    uniforms = np.random.default_rng(0).random((_NETWORKS, shape.weight_count))
    first = kind.first_weights(uniforms).astype(precision, order="C")
    trained = run(learning, first, "vector")
    weights = trained.weights
    named = shape.name_weights(weights) | {name: trained.signals[name] for name in kind.signals}
    if kind.has("play"):  # whose NaN is for having nothing to say
        named |= {name: named[name][~np.isnan(named[name])] for name in kind.signals}
    if broken := [name for name, values in named.items() if not np.isfinite(values).all()]:
        yield (
            f"{', '.join(broken)} became infinite or NaN within 8 trials. Activity starts "
            "at 0, so look for a division by it, a negative square root, or too high a rate"
        )
        return
    if not differing(first, weights):
        yield "no weight changed while it learned; return the new Weights from `step`"
    still = run(frozen, weights, "vector")
    if moved := differing(weights, still.weights):
        yield f"the weights {moved} change in a frozen network; update them only `if learn:`"
    for program, start, compiled in (learning, first, trained), (frozen, weights, still):
        plain = run(program, start, "numpy")
        names = [
            n for n in kind.signals if plain.signals[n].tobytes() != compiled.signals[n].tobytes()
        ]
        if apart := ", ".join(filter(None, [*names, differing(plain.weights, compiled.weights)])):
            yield f"NumPy and the compiled code disagree on {apart}; does `step` keep any state?"

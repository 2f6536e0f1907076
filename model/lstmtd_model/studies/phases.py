"""Continued training: what a later phase takes from the condition that it starts from."""

import itertools
from collections.abc import Iterator

from lstmtd_model.arrays import Array
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.specs.experiment import Spec, Swept
from lstmtd_model.specs.model import Model
from lstmtd_model.studies.condition import Condition
from lstmtd_model.studies.sweep import blamed_on_point, combinations, sets_the_design, with_values
from lstmtd_model.tasks.paradigms import ResolvedTask, resolve_task
from lstmtd_model.validation import InputError, within

MOST_TASKS = 25  # one more than a timeline has room for, so that it can say that there are more


def inherit(given: Spec, parent: Condition) -> Spec:
    """What the spec leaves unsaid about its networks is as in the parent."""
    spec = _with_step_and_cues(given, parent.task)
    for field in ("seed", "networks", "precision", "preset"):
        if field not in given.model_fields_set:
            setattr(spec, field, getattr(parent.spec, field))
    kind, inherited = type(parent.sized.kind), parent.spec.model.model_dump()
    derived = kind.derived(
        kind.parameters_for(parent.spec.model.parameters, parent.task), parent.task
    )
    inherited = {k: v for k, v in inherited.items() if k not in derived or derived[k] != v}
    spec.model = Model(**inherited | given.model.model_dump(exclude_unset=True))
    if spec.networks > parent.spec.networks:
        raise InputError("networks", f"the parent has only {parent.spec.networks}; ask for no more")
    if spec.model.kind != parent.spec.model.kind:
        raise _misfit("model.kind", parent.spec.model.kind)
    return spec


def check_fit(child: Condition, parent: Condition) -> None:
    """Refuse a child that the parent's weights do not fit."""
    kind, inherited = type(parent.sized.kind), parent.spec.model.parameters
    pairs: dict[str, tuple[object, object]] = {
        "model.kind": (child.spec.model.kind, parent.spec.model.kind),
        "step_s": (child.spec.step_s, parent.spec.step_s),
        "precision": (child.spec.precision, parent.spec.precision),
    }
    if child.shape.cues > 1 or parent.shape.cues > 1:
        pairs["task.cues"] = list(child.design.cues), list(parent.design.cues)
    for field, (own, needed) in pairs.items():
        if own != needed:
            raise _misfit(field, needed)
    if child.shape.weights != parent.shape.weights and not kind.has("carry"):
        for name, value in child.spec.model.parameters.items():
            changed = resolving.fit(kind, inherited | {name: value}, parent.task).kind
            if changed.weight_shapes != parent.shape.weight_shapes:
                raise _misfit(f"model.{name}", inherited.get(name))
        raise InputError("task", "gives this model other sizes than the parent's weights have")


def carried(weights: Array, parent: Condition, child: Condition) -> Array:
    """The parent's weights [network, weight], as the child starts from them."""
    kind = registry.kinds().get(child.spec.model.kind)
    if child.shape == parent.shape or not (kind and kind.has("carry")):
        return weights
    return child.sized.kind.carry(parent.sized.kind, weights).astype(child.shape.precision)


def handed_down(values: Swept, phase: int, child: Spec) -> Swept:
    """What set a parent's condition apart, as it sets its child apart.

    A value that may no longer hold gets its phase before its path: `phase1.task.paradigm`.
    """
    own = {*child.sweep, *child.model_fields_set, *(f"model.{n}" for n in child.model.parameters)}

    def renamed(path: str) -> str:
        inherited = path.startswith(("model.", "seed", "step_s", "precision")) and path not in own
        return path if inherited or path.startswith("phase") else f"phase{phase}.{path}"

    return {renamed(path): value for path, value in values.items()}


def tasks_of_phases(phases: list[Spec]) -> list[list[tuple[Swept, ResolvedTask]]]:
    """Each phase's different tasks, up to `MOST_TASKS`. No model is needed for this."""
    found: list[list[tuple[Swept, ResolvedTask]]] = []
    for depth, phase in enumerate(phases):
        parents = {(task.clock, task.design.cues): task for _, task in found[-1]} if found else {}
        with within(f"then[{depth - 1}]" if depth else ""):
            specs = [_with_step_and_cues(phase, parent) for parent in parents.values()] or [phase]
            tasks = itertools.chain.from_iterable(map(_tasks, specs))
            found.append(list(itertools.islice(tasks, MOST_TASKS)))
    return found


def _tasks(spec: Spec) -> Iterator[tuple[Swept, ResolvedTask]]:
    axes = {path: values for path, values in spec.sweep.items() if sets_the_design(path)}
    for values in combinations(spec.model_copy(update={"sweep": axes})):
        with blamed_on_point(values):
            task = resolve_task(with_values(spec, values))
        yield values, task


def _with_step_and_cues(given: Spec, parent: ResolvedTask) -> Spec:
    spec = given.model_copy(deep=True)
    spec.step_s = spec.step_s or parent.step_s
    if (spec.task.trial_types or "task.trial_types" in spec.sweep) and not spec.task.cues:
        spec.task.cues = list(parent.design.cues)
    return spec


def _misfit(field: str, needed: object) -> InputError:
    return InputError(field, f"must be {needed!r}, as in the parent, to fit its weights")

"""Figures of several runs and probes, and of a spec."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from lstmtd import specs
from lstmtd.populations import populations, probe_all
from lstmtd.probe import Probe, Trials, probe_spec
from lstmtd.run import Run
from lstmtd_model.specs.experiment import Spec
from lstmtd_results.figures.options import Look
from lstmtd_results.naming import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Experiments = Sequence[Run | Probe] | Mapping[str, Run | Probe]


def overlay(
    experiments: Experiments, trials: Trials | None = None, **look: Unpack[Look]
) -> "Figure":
    """One figure of several runs or probes, which a dictionary names. Runs are probed first.

    Probes alone share a row for each signal. With runs, each kind of model has a row of dopamine.
    """
    from lstmtd_results.figures.probes import draw_probes

    named = experiments if isinstance(experiments, Mapping) else _named(experiments)
    spec, by_model = probe_spec(trials), any(isinstance(item, Run) for item in named.values())
    probes = {}
    for name, item in named.items():
        if isinstance(item, Probe):
            probes[item.data.model.title if by_model else "", name] = item.to_xarray()
            continue
        for (model, label), data in probe_all(populations([[item]])[0], spec).items():
            probes[model, ", ".join(filter(None, (name, label)))] = data
    columns = [item if isinstance(item, str) else item.name for item in spec.trials or ()]
    return draw_probes(probes, columns, **look)


def timeline(spec: specs.Source, **look: Unpack[Look]) -> "Figure":
    """The trial types of each task in a spec's sweep and phases, drawn without running anything."""
    from lstmtd_results.figures.designs import draw_designs

    return draw_designs(specs.tasks(specs.load(spec).chain), **look)


def _named(items: Sequence[Run | Probe]) -> dict[str, Run | Probe]:
    """By their own names, or else by the settings in which they differ."""
    own = [item.spec if isinstance(item, Run) else item.data.provenance.spec for item in items]
    every = [_settings(spec) for spec in own]
    differing = [path for path in every[0] if len({repr(s.get(path)) for s in every}) > 1]
    if "model.kind" in differing:  # whose defaults differ too
        differing = [
            path for path in differing if path == "model.kind" or not path.startswith("model.")
        ]
    names = [
        spec.name or describe({path: values[path] for path in differing[:2] if path in values})
        for spec, values in zip(own, every, strict=True)
    ]
    if len(items) > 1 and (len(set(names)) < len(names) or not all(names)):
        names = [f"{name} #{number}".strip() for number, name in enumerate(names, 1)]
    return dict(zip(names if len(items) > 1 else [""], items, strict=True))


def _settings(spec: Spec) -> dict[str, object]:
    sections = {
        name: getattr(spec, name).model_dump(exclude_none=True)
        for name in ("model", "task", "training")
    }
    return {
        f"{section}.{name}": value
        for section, values in sections.items()
        for name, value in values.items()
        if name not in ("sequence", "cs_duration_s")  # which follow from the rest
    } | {"seed": spec.seed, "step_s": spec.step_s}

"""Gathers what figures show: from runs, probes and specs to tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lstmtd import specs
from lstmtd.probe import Probe, Trials
from lstmtd.run import Run
from lstmtd_model.spec import Parent
from lstmtd_service.naming import label_of, model_apart

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Experiments = Sequence[Run | Probe] | Mapping[str, Run | Probe]


class Population(NamedTuple):
    run: Run
    condition: int
    model: str
    label: str  # what else sets it apart
    blocks_before: int  # in earlier phases


def overlay(experiments: Experiments, trials: Trials | None = None) -> "Figure":
    """One figure of several runs or probes, which a dictionary names. Runs are probed first."""
    from lstmtd_service.figures.probes import draw_probes

    if not isinstance(experiments, Mapping):
        names = [
            item.info.name or "" if isinstance(item, Run) else item.id or "" for item in experiments
        ]
        if len(set(names)) < len(names):
            names = [f"{name} #{number}".strip() for number, name in enumerate(names, 1)]
        experiments = dict(zip(names if len(names) > 1 else [""], experiments, strict=True))
    probes = {}
    for name, item in experiments.items():
        if isinstance(item, Probe):
            probes["", name] = item
            continue
        for (model, label), probe in probe_all(populations([[item]]), trials=trials).items():
            probes[model, ", ".join(filter(None, (name, label)))] = probe
    return draw_probes({key: probe.to_xarray() for key, probe in probes.items()})


def timeline(spec: specs.Source) -> "Figure":
    """A spec's trial types, drawn without running anything. A sweep shows its first condition."""
    from lstmtd_service.figures.designs import draw_designs

    return draw_designs(specs.first_conditions(specs.load(spec)))


def populations(chain: list[list[Run]], *, every_phase: bool = False) -> list[Population]:
    """The last phase's conditions, or those of every phase, each named by its whole descent."""
    descents: dict[tuple[str, int | None], tuple[dict[str, Any], int]] = {}
    found: list[Population] = []
    for runs in chain:
        found = found if every_phase else []
        for run in runs:
            source = run.spec.start_from
            key = (
                (source.experiment, source.condition) if isinstance(source, Parent) else ("", None)
            )
            inherited, before = descents.get(key, ({}, 0))
            for condition in run.refresh().info.conditions:
                values = condition.values | inherited
                for path in inherited.keys() & condition.values.keys():  # swept again
                    then = label_of(path, condition.values[path])
                    values[f"{run.id} {path}.then"] = then
                spec = run.condition(condition.index).spec
                descents[run.id, condition.index] = values, before + (spec.training.blocks or 0)
                label = model_apart(values)
                found.append(Population(run, condition.index, spec.model.kind, label, before))
    return found


def probe_all(found: list[Population], **request: Any) -> dict[tuple[str, str], Probe]:
    """By model and label. Where none learned all are probed, and the figure says so."""
    probes = {}
    for run, index, model, label, _ in found:
        (summary,) = (item for item in run.info.conditions if item.index == index)
        options: dict[str, Any] = request | {"condition": index, "store": False}
        if summary.learned == 0 or summary.diverged == summary.networks:
            options["networks"] = "all"
        probes[model, label] = run.probe(**options)
    return probes


def curve_table(chain: list[list[Run]]) -> "pd.DataFrame":
    import pandas as pd

    def tables() -> Iterator[pd.DataFrame]:
        for run, index, model, label, before in populations(chain, every_phase=True):
            table = run.curves(index).drop(columns="condition")
            table["block"] += before
            yield table.assign(model=model, label=label, phase_start=before)

    return pd.concat(tables(), ignore_index=True)

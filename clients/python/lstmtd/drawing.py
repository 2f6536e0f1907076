"""Gathers what figures show: from runs, probes and specs to tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lstmtd import specs
from lstmtd.probe import Probe, Trials
from lstmtd.run import Run
from lstmtd_model.spec import Parent
from lstmtd_service.naming import distinct_labels
from lstmtd_service.schemas import TrainingState

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lstmtd_service.figures.curves import CurveSet

Experiments = Sequence[Run | Probe] | Mapping[str, Run | Probe]


class Population(NamedTuple):
    run: Run
    condition: int
    model: str
    label: str  # what else sets it apart
    blocks_before: int  # in earlier phases
    depth: int  # 0 in the first phase

    @property
    def name(self) -> str:
        return f"{self.model} {self.label}".strip()


def overlay(experiments: Experiments, trials: Trials | None = None) -> "Figure":
    """One figure of several runs or probes, which a dictionary names. Runs are probed first.

    Probes alone share a row for each signal. With runs, each kind of model has a row of dopamine.
    """
    from lstmtd_service.figures.probes import draw_probes

    if not isinstance(experiments, Mapping):
        names = [
            item.info.name or "" if isinstance(item, Run) else _name_of(item)
            for item in experiments
        ]
        if len(set(names)) < len(names):
            names = [f"{name} #{number}".strip() for number, name in enumerate(names, 1)]
        experiments = dict(zip(names if len(names) > 1 else [""], experiments, strict=True))
    by_model = any(isinstance(item, Run) for item in experiments.values())
    probes: dict[tuple[str, str], Probe] = {}
    for name, item in experiments.items():
        if isinstance(item, Probe):
            probes[item.data.provenance.spec.model.kind if by_model else "", name] = item
            continue
        for (model, label), probe in probe_all(populations([[item]]), trials=trials).items():
            probes[model, ", ".join(filter(None, (name, label)))] = probe
    return draw_probes({key: probe.to_xarray() for key, probe in probes.items()})


def timeline(spec: specs.Source) -> "Figure":
    """The trial types of each task in a spec's sweep and phases, drawn without running anything."""
    from lstmtd_service.figures.designs import draw_designs

    return draw_designs(specs.designs(specs.load(spec).chain))


def populations(chain: list[list[Run]], *, every_phase: bool = False) -> list[Population]:
    """The last phase's conditions, or those of every phase, each named by its whole descent."""
    ends: dict[tuple[str, int | None], int] = {}
    found: list[Population] = []
    for depth, runs in enumerate(chain):
        found = found if every_phase else []
        members = [(run, item) for run in runs for item in run.refresh().info.conditions]
        numbered = [
            (place if len(runs) > 1 else item.index, item.values)
            for place, (_, item) in enumerate(members)
        ]
        labels = distinct_labels(numbered, in_chain=len(chain) > 1)
        for (run, item), label in zip(members, labels, strict=True):
            parent, spec = run.spec.start_from, run.condition(item.index).spec
            before = (
                ends.get((parent.experiment, parent.condition), 0)
                if isinstance(parent, Parent)
                else 0
            )
            ends[run.id, item.index] = before + (spec.training.blocks or 0)
            found.append(Population(run, item.index, spec.model.kind, label, before, depth))
    return found


def probe_all(found: list[Population], **request: Any) -> dict[tuple[str, str], Probe]:
    """By model and label. Where all diverged they are probed even so, to keep their place."""
    probes = {}
    for run, index, model, label, *_ in found:
        (summary,) = (item for item in run.info.conditions if item.index == index)
        options: dict[str, Any] = request | {"condition": index, "store": False}
        if summary.learned == 0 or summary.diverged == summary.networks:
            options["networks"] = "all"
        probes[model, label] = run.probe(**options)
    return probes


def curve_sets(chain: list[list[Run]]) -> "list[CurveSet]":
    from lstmtd_service.figures.curves import CurveSet

    sets = []
    for run, index, model, label, before, depth in populations(chain, every_phase=True):
        (curves,) = run.raw_curves(index)
        phase = run.info.name or f"phase {depth + 1}" if len(chain) > 1 else ""
        caveat = TrainingState(status=run.status, progress=run.info.progress).caveat()
        sets.append(CurveSet(dict(curves), model, label, before, phase, caveat))
    return sets


def _name_of(probe: Probe) -> str:
    return f"{probe.data.provenance.spec.model.kind} {probe.id or ''}".strip()

"""The conditions of a run or a chain, each named, probed and ready to draw."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lstmtd.probe import Probe
from lstmtd_model.specs.experiment import Parent, Swept
from lstmtd_model.specs.model import ModelInfo
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_results import schemas
from lstmtd_results.naming import distinct_labels

if TYPE_CHECKING:
    import xarray as xr

    from lstmtd_results.figures.curves import CurveSet


class Source(Protocol):
    """What is needed here of a `Run`."""

    info: schemas.Experiment

    def refresh(self) -> object: ...

    def condition(self, index: int) -> schemas.ConditionDetail: ...

    def raw_curves(self, condition: int) -> Iterable[schemas.Curves]: ...

    def send_probe(self, spec: ProbeSpec) -> Probe: ...


class Population(NamedTuple):
    run: Source
    condition: schemas.ConditionDetail
    label: str  # what sets it apart, other than its kind
    blocks_before: int  # in earlier phases
    phase: int  # from 1

    @property
    def model(self) -> ModelInfo:
        return self.condition.model

    @property
    def name(self) -> str:
        return f"{self.model.name} {self.label}".strip()


def populations(chain: Sequence[Sequence[Source]]) -> list[list[Population]]:
    """Those of each phase."""
    ends: dict[tuple[str, int | None], int] = {}
    found: list[list[Population]] = []
    for phase, runs in enumerate(chain, 1):
        for run in runs:
            run.refresh()
        members = [(run, run.condition(item.index)) for run in runs for item in run.info.conditions]
        later = chain[phase][0].info.conditions[0].values if phase < len(chain) else {}
        numbered = [
            (place if len(runs) > 1 else own.index, _as_named_later(own.values, phase, later))
            for place, (_, own) in enumerate(members)
        ]
        found.append([])
        for (run, own), label in zip(members, distinct_labels(numbered), strict=True):
            parent, before = run.info.spec.start_from, 0
            if isinstance(parent, Parent):
                before = ends.get((parent.experiment, parent.condition), 0)
            ends[run.info.id, own.index] = before + own.blocks
            found[-1].append(Population(run, own, label, before, phase))
    return found


def _as_named_later(values: Swept, phase: int, later: Swept) -> Swept:
    """A group keeps one label, and so one colour, from phase to phase."""
    renamed = {path: f"phase{phase}.{path}" for path in values}
    return {renamed[path] if renamed[path] in later else path: v for path, v in values.items()}


def probe_all(found: list[Population], spec: ProbeSpec) -> "dict[tuple[str, str], xr.Dataset]":
    """By the model's title and the label. Where none is usable, all keep the condition's place."""
    probes = {}
    for item in found:
        own = spec.model_copy(update={"condition": item.condition.index, "store": False})
        if item.condition.learned == 0 or item.condition.diverged == item.condition.networks:
            own.networks = "all"
        probes[item.model.title, item.label] = item.run.send_probe(own).to_xarray()
    return probes


def curve_sets(phases: list[list[Population]]) -> "list[CurveSet]":
    from lstmtd_results.figures.curves import CurveSet

    sets = []
    for run, own, label, before, phase in (item for found in phases for item in found):
        (curves,) = run.raw_curves(own.index)
        name = run.info.name or f"phase {phase}" if len(phases) > 1 else ""
        caveat = schemas.TrainingState(status=run.info.status, progress=run.info.progress).caveat()
        about = name, caveat, phase, own.diverged, own.model.note(own.spec.model)
        sets.append(CurveSet(curves, own.model, label, before, *about, own.spec.training.block_s))
    return sets

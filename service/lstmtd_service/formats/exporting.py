"""What each kind of result looks like as a file or a figure."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd_model.training.curves import width
from lstmtd_model.validation import InputError, OverLimit
from lstmtd_results import datasets, naming
from lstmtd_results.datasets import Sweeps
from lstmtd_results.figures.acquisition import draw_acquisition
from lstmtd_results.figures.curves import CurveSet, draw_curves
from lstmtd_results.figures.options import MOST_OVERLAID
from lstmtd_results.figures.predictions import draw_prediction
from lstmtd_results.figures.probes import draw_probes
from lstmtd_results.figures.traces import draw_traces
from lstmtd_results.recording_schemas import Prediction
from lstmtd_results.schemas import ACTIVE, Curves, ProbeData, Provenance, Trace
from lstmtd_service.errors import Unfinished
from lstmtd_service.experiments.by_trial import StoredTrials
from lstmtd_service.store import conditions, experiments, traces
from lstmtd_service.store.curves import StoredCurves
from lstmtd_service.store.database import Database
from lstmtd_service.store.rows import ExperimentRow

_TRACES_AT_A_TIME, _VALUES_AT_A_TIME, _TRACES_DRAWN = 256, 1_000_000, 8


@dataclass
class Export:
    name: str
    provenance: Provenance
    pieces: Callable[[], Iterable[xr.Dataset]]  # which join along their first axis
    draw: Callable[[], Figure]
    layout: Sweeps
    samples: Callable[[], Iterable[xr.Dataset]] | None = None  # between them, every variable
    own_tables: Callable[[], Iterator[pd.DataFrame]] | None = None  # a quicker way to `tables`

    def columns(self) -> dict[str, str]:
        """Each with its unit."""
        pieces = self.samples() if self.samples else [next(iter(self.pieces()))]
        return {
            name: values.attrs.get("units", "1")
            for piece in pieces
            for name, values in datasets.columns_of(piece)
        }

    def tables(self) -> Iterator[pd.DataFrame]:
        if self.own_tables:
            return self.own_tables()
        return (datasets.tidy(piece, categories=True) for piece in self.pieces())


def of_probe(probe: ProbeData) -> Export:
    data = datasets.probe_dataset(probe)
    return Export(
        f"probe-{probe.id or probe.experiment_id}",
        probe.provenance,
        lambda: (data.isel(trial=[index]) for index in range(data.sizes["trial"])),
        lambda: draw_probes({(probe.model.title, ""): data}),
        Sweeps(["trial", "network", "kept_block"], step_s=probe.provenance.spec.step_s),
    )


def of_prediction(prediction: Prediction) -> Export:
    return Export(
        f"prediction-{prediction.id or prediction.recording_id}",
        prediction.provenance,
        lambda: [datasets.steps_dataset(prediction)],
        lambda: draw_prediction(prediction),
        Sweeps([]),
    )


def of_curves(
    database: Database, experiment_id: str, only: int | None, each: bool, by_trial_type: bool
) -> Export:
    with database.read() as connection:
        experiment = experiments.find(connection, experiment_id)
        if only is None:
            rows = conditions.every(connection, experiment_id)
        else:
            rows = [conditions.find(connection, experiment_id, only)]
    each, source = each and not experiment.pool_curves, experiments.provenance(experiment)
    first_engine = experiment.engine_version < 2

    def read(number: int, networks: range | None = None) -> Curves:
        # A transaction a piece, so that a slow download holds nothing open.
        with database.read() as connection:
            row = conditions.find(connection, experiment_id, number)
            stored = StoredCurves(connection, experiment, row)
            return stored.of_networks(networks) if networks else stored.summary()

    def pieces(most_values: int = _VALUES_AT_A_TIME) -> Iterator[xr.Dataset]:
        for row in rows:
            everyone, size = range(row.networks), conditions.COHORT_SIZE
            if each:
                with database.read() as connection:
                    own = conditions.find(connection, experiment_id, row.number).condition
                size *= max(1, most_values // (size * max(1, own.blocks) * width(own.design)))
            for first in everyone[::size] if each else [0]:
                curves = read(row.number, everyone[first : first + size] if each else None)
                yield from datasets.curves_datasets(curves, by_trial_type)

    def draw() -> Figure:
        if len(rows) > MOST_OVERLAID:
            raise OverLimit("condition", f"a figure holds {MOST_OVERLAID} conditions; name one")
        caveat, sets = source.training.caveat() if source.training else "", []
        labels = naming.distinct_labels([(row.number, row.swept) for row in rows])
        for row, label in zip(rows, labels, strict=True):
            with database.read() as connection:
                own = conditions.find(connection, experiment_id, row.number).condition
            drawn = CurveSet(read(row.number), own.shape.model, label, caveat=caveat)
            sets.append(
                drawn._replace(
                    diverged=row.diverged,
                    note=drawn.model.note(own.spec.model),
                    block_s=own.spec.training.block_s,
                )
            )
        return draw_curves(sets)

    if by_trial_type and first_engine and not all(read(row.number).trial_types for row in rows):
        raise InputError("by_trial_type", "release 0.1 kept no curves by type; train it again")
    labels = ["network", "condition"] if each else ["condition", "statistic", "networks_total"]
    return Export(
        f"curves-{experiment_id}",
        source,
        pieces,
        draw,
        Sweeps([*labels, "trial_type"], time="block", step_s=1.0),  # in NWB, a block a second
        lambda: islice(pieces(0), None if first_engine else 1),  # whose conditions' columns differ
    )


def of_trials(database: Database, stored: StoredTrials) -> Export:
    def draw() -> Figure:
        if len(stored.conditions) > MOST_OVERLAID:
            raise OverLimit("condition", f"a figure holds {MOST_OVERLAID} conditions; name one")
        with database.read() as connection:
            rows = [conditions.find(connection, stored.experiment.id, n) for n in stored.conditions]
        labels = naming.distinct_labels([(row.number, row.swept) for row in rows])
        return draw_acquisition(
            [*zip(labels, map(stored.acquisition, stored.conditions), strict=True)]
        )

    return Export(
        f"trials-{stored.experiment.id}",
        stored.provenance,
        lambda: map(datasets.trials_dataset, stored.tables()),
        draw,
        # In NWB, a trial a second.
        Sweeps(["network", "condition", "trial", "trial_type", "outcome"], "trial", step_s=1.0),
        lambda: (datasets.trials_dataset(next(stored.tables((n, 0)))) for n in stored.conditions),
    )


def of_traces(
    database: Database, experiment_id: str, max_points: int | None, **only: int | None
) -> Export:
    with database.read() as connection:
        experiment = experiments.find(connection, experiment_id)
        if only["condition"] is not None:
            conditions.find(connection, experiment_id, only["condition"])
        numbers = traces.recorded_conditions(connection, experiment_id, **only)
    if not numbers and experiment.status in ACTIVE and _is_recorded(experiment, only["network"]):
        raise Unfinished("Nothing has been recorded yet; wait for the experiment.")
    if not numbers:
        raise InputError("record", "there are no such traces; the spec's `record` asks for them")

    def some(start: traces.Place, count: int, most_values: float = math.inf) -> list[traces.Found]:
        with database.read() as connection:
            experiments.find(connection, experiment_id)
            found = []
            for item in traces.starting_at(
                connection, experiment_id, start, count, max_points, **only
            ):
                found.append(item)
                if (most_values := most_values - item.size) < 0:
                    break
            return found

    def batches() -> Iterator[list[Trace]]:
        start = traces.Place()
        while found := some(start, _TRACES_AT_A_TIME, _VALUES_AT_A_TIME):
            for _, own in groupby(found, lambda item: item.place.condition):
                yield [item.trace for item in own]
            start = found[-1].place._replace(part=f"{found[-1].place.part}z")

    def draw() -> Figure:
        first = [item.trace for item in some(traces.Place(), _TRACES_DRAWN)]
        return draw_traces([trace for trace in first if trace.network_id == first[0].network_id])

    return Export(
        f"traces-{experiment_id}",
        experiments.provenance(experiment),
        lambda: (datasets.trace_dataset(trace) for batch in batches() for trace in batch),
        draw,
        Sweeps(["network", "condition", "block", "part", "step_s", "cues"]),
        lambda: (datasets.trace_dataset(some(traces.Place(n), 1)[0].trace) for n in numbers),
        lambda: map(datasets.traces_table, batches()),
    )


def _is_recorded(experiment: ExperimentRow, network: int | None) -> bool:
    record = experiment.parsed_spec().record
    return (network or 0) < (record.networks or 0) and bool(record.trials or record.blocks)

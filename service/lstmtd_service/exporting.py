"""What each kind of result looks like as a file or a figure."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd_model.condition import Condition
from lstmtd_model.validation import InputError, OverLimit
from lstmtd_service import naming
from lstmtd_service.errors import Unfinished
from lstmtd_service.figures.curves import CurveSet, draw_curves
from lstmtd_service.figures.predictions import draw_prediction
from lstmtd_service.figures.probes import MOST_OVERLAID, draw_probes
from lstmtd_service.formats import datasets
from lstmtd_service.formats.datasets import Sweeps
from lstmtd_service.schemas import ACTIVE
from lstmtd_service.store import conditions, experiments, training_records
from lstmtd_service.store.curves import StoredCurves
from lstmtd_service.store.database import Database

_TRACES_AT_A_TIME, _VALUES_AT_A_TIME = 16, 1_000_000


@dataclass
class Export:
    name: str
    provenance: dict[str, Any]
    pieces: Callable[[], Iterable[xr.Dataset]]  # which join along their first axis
    draw: Callable[[], Figure]
    layout: Sweeps
    samples: Callable[[], Iterable[xr.Dataset]] | None = None  # between them, every variable

    def columns(self) -> list[str]:
        pieces = self.samples() if self.samples else [next(iter(self.pieces()))]
        heads = (
            piece.head({dim: 1 for dim in ("time", "step") if dim in piece.dims})
            for piece in pieces
        )
        return list(dict.fromkeys(str(name) for head in heads for name in datasets.tidy(head)))

    def tables(self) -> Iterator[pd.DataFrame]:
        return map(datasets.tidy, self.pieces())


def of_probe(probe: dict[str, Any]) -> Export:
    data, source = datasets.probe_dataset(probe), probe["provenance"]
    return Export(
        f"probe-{probe['id'] or probe['experiment_id']}",
        source,
        lambda: (data.isel(trial=[index]) for index in range(data.sizes["trial"])),
        lambda: draw_probes({(source["spec"]["model"]["kind"], ""): data}),
        Sweeps(["trial", "network", "kept_block"], step_s=source["spec"]["step_s"]),
    )


def of_prediction(prediction: dict[str, Any]) -> Export:
    data = datasets.steps_dataset(prediction["steps"])
    name = f"prediction-{prediction['id'] or prediction['recording_id']}"
    return Export(
        name,
        prediction["provenance"],
        lambda: [data],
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

    def read(number: int, networks: range | None = None) -> tuple[Condition, dict[str, Any]]:
        # A transaction a piece, so that a slow download holds nothing open.
        with database.read() as connection:
            row = conditions.find(connection, experiment_id, number)
            stored = StoredCurves(connection, experiment, row)
            return stored.condition, stored.of_networks(networks) if networks else stored.summary()

    def pieces() -> Iterator[xr.Dataset]:
        for row in rows:
            everyone, size = range(row.networks), conditions.COHORT_SIZE
            for first in everyone[::size] if each else [0]:
                _, content = read(row.number, everyone[first : first + size] if each else None)
                yield from datasets.curves_datasets(content, by_trial_type)

    def draw() -> Figure:
        if len(rows) > MOST_OVERLAID:
            raise OverLimit("condition", f"a figure holds {MOST_OVERLAID} conditions; name one")
        caveat, sets = source.training.caveat() if source.training else "", []
        labels = naming.distinct_labels([(row.number, row.swept) for row in rows])
        for row, label in zip(rows, labels, strict=True):
            condition, content = read(row.number)
            sets.append(CurveSet(content, condition.shape.kind, label, caveat=caveat))
        return draw_curves(sets)

    if by_trial_type and not all(
        read(row.number)[1]["trial_types"] for row in rows if first_engine
    ):
        raise InputError("by_trial_type", "release 0.1 kept no curves by type; train it again")
    labels = ["network", "condition"] if each else ["condition", "statistic", "networks_total"]
    return Export(
        f"curves-{experiment_id}",
        source.model_dump(exclude_none=True),
        pieces,
        draw,
        Sweeps([*labels, "trial_type"], time="block", step_s=1.0),  # in NWB, a block a second
        pieces if first_engine else None,  # whose columns may differ by condition
    )


def of_traces(
    database: Database, experiment_id: str, max_points: int | None, **only: int | None
) -> Export:
    with database.read() as connection:
        experiment = experiments.find(connection, experiment_id)
        if only["condition"] is not None:
            conditions.find(connection, experiment_id, only["condition"])
        numbers = training_records.recorded_conditions(connection, experiment_id, **only)
        if (
            not numbers
            and experiment.status in ACTIVE
            and _is_recorded(experiment, only["network"])
        ):
            raise Unfinished("Nothing has been recorded yet; wait for the experiment.")
        if not numbers:
            raise InputError(
                "record", "there are no such traces; the spec's `record` asks for them"
            )

    def some(start: Any, count: int, most_values: float = math.inf) -> list[Any]:
        with database.read() as connection:
            experiments.find(connection, experiment_id)
            found: list[Any] = []
            for item in training_records.training_traces(
                connection, experiment_id, start, count, max_points, **only
            ):
                found.append(item)
                if (most_values := most_values - item[1]) < 0:
                    break
            return found

    def pieces() -> Iterator[xr.Dataset]:
        start: Any = 0, 0, 0, ""
        while found := some(start, _TRACES_AT_A_TIME, _VALUES_AT_A_TIME):
            yield from (datasets.trace_dataset(trace) for _, _, trace in found)
            *place, part = found[-1][0]
            start = *place, f"{part}z"

    def draw() -> Figure:
        from lstmtd_service.figures.traces import draw_traces

        first = [trace for _, _, trace in some((0, 0, 0, ""), 8)]
        return draw_traces(
            [trace for trace in first if trace["network_id"] == first[0]["network_id"]]
        )

    return Export(
        f"traces-{experiment_id}",
        experiments.provenance(experiment).model_dump(exclude_none=True),
        pieces,
        draw,
        Sweeps(["network", "condition", "block", "part", "step_s"]),
        lambda: (datasets.trace_dataset(some((number, 0, 0, ""), 1)[0][2]) for number in numbers),
    )


def _is_recorded(experiment: Any, network: int | None) -> bool:
    record = experiments.summarise(experiment).spec.record
    return (network or 0) < (record.networks or 0) and bool(record.trials or record.blocks)

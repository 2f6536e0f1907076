"""What each kind of result looks like as a file or a figure."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd_model.condition import Condition
from lstmtd_model.validation import InputError
from lstmtd_service import naming
from lstmtd_service.figures.curves import draw_curves
from lstmtd_service.figures.predictions import draw_prediction
from lstmtd_service.figures.probes import MOST_OVERLAID, draw_probes
from lstmtd_service.formats import datasets
from lstmtd_service.store import conditions, experiments, training_records
from lstmtd_service.store.database import Database

_TRACES_AT_A_TIME = 16


@dataclass
class Export:
    name: str
    provenance: dict[str, Any]
    pieces: Callable[[], Iterable[xr.Dataset]]  # which join along their first axis
    draw: Callable[[], Figure]
    step_s: float | None = None
    labels: list[str] = field(default_factory=list)  # the columns that tell sweeps apart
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
        source["spec"]["step_s"],
        ["trial", "network"],
    )


def of_prediction(prediction: dict[str, Any]) -> Export:
    data = datasets.steps_dataset(prediction["steps"])
    name = f"prediction-{prediction['id'] or prediction['recording_id']}"
    return Export(
        name, prediction["provenance"], lambda: [data], lambda: draw_prediction(prediction)
    )


def of_curves(database: Database, experiment_id: str, only: int | None, each: bool) -> Export:
    with database.read() as connection:
        experiment = experiments.find(connection, experiment_id)
        numbers = [row.number for row in conditions.every(connection, experiment_id)]
    numbers, each = numbers if only is None else [only], each and not experiment.pool_curves

    def pieces(each: bool) -> Iterator[tuple[Any, xr.Dataset]]:
        # A transaction a piece, so that a slow download holds nothing open.
        for number in numbers:
            first = 0
            while True:
                with database.read() as connection:
                    row = conditions.find(connection, experiment_id, number)
                    some = range(first, min(first + conditions.COHORT_SIZE, row.networks))
                    networks = some if each else None
                    content = training_records.learning_curves(
                        connection, experiment, row, networks
                    )
                yield row, datasets.curves_dataset(content)
                if not each or (first := some.stop) == row.networks:
                    break

    def draw() -> Figure:
        if len(numbers) > MOST_OVERLAID:
            raise InputError("condition", f"a figure holds {MOST_OVERLAID} conditions; name one")
        tables = [
            datasets.tidy(piece).assign(
                model=Condition.from_json(row.spec).shape.kind,
                label=naming.model_apart(row.swept),
                phase_start=0,
            )
            for row, piece in pieces(each=False)
        ]
        return draw_curves(pd.concat(tables))

    return Export(
        f"curves-{experiment_id}",
        experiments.provenance(experiment).model_dump(exclude_none=True),
        lambda: (piece for _, piece in pieces(each)),
        draw,
        1.0,  # in NWB, a block a second
        ["network", "condition"] if each else ["condition"],
    )


def of_traces(
    database: Database, experiment_id: str, max_points: int | None, **only: int | None
) -> Export:
    with database.read() as connection:
        experiment = experiments.find(connection, experiment_id)
        numbers = training_records.recorded_conditions(connection, experiment_id, **only)
        if not numbers:
            raise InputError(
                "record", "there are no such traces; the spec's `record` asks for them"
            )
        step_s = Condition.from_json(
            conditions.find(connection, experiment_id, numbers[0]).spec
        ).clock.step_s

    def some(start: Any, count: int) -> list[Any]:
        with database.read() as connection:
            experiments.find(connection, experiment_id)
            found = training_records.training_traces(
                connection, experiment_id, start, count, max_points, **only
            )
            return list(found)

    def pieces() -> Iterator[xr.Dataset]:
        start: Any = 0, 0, 0, ""
        while found := some(start, _TRACES_AT_A_TIME):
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
        step_s,
        ["network", "condition", "block", "part"],
        lambda: (datasets.trace_dataset(some((number, 0, 0, ""), 1)[0][2]) for number in numbers),
    )

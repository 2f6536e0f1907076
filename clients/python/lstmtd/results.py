"""Writes results as files: each figure beside its data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd.forking import side_by_side
from lstmtd.populations import Population, curve_sets, populations, probe_all
from lstmtd.run import Run
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_results.datasets import curves_datasets, tidy
from lstmtd_results.figures.curves import CurveSet, draw_curves
from lstmtd_results.figures.options import MOST_OVERLAID
from lstmtd_results.figures.probes import Probes, draw_probes, summarise
from lstmtd_results.figures.style import settle
from lstmtd_results.schemas import ExperimentSummary
from lstmtd_results.spreadsheets import to_csv


@dataclass
class Results:
    """By their files' names. Each is made in another process, so none may ask the server."""

    figures: dict[str, Callable[[], Figure]] = field(default_factory=dict)
    tables: dict[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, table: pd.DataFrame, figure: Figure | None = None) -> None:
        self.tables[name] = lambda: table
        if figure:
            self.figures[name] = lambda: figure

    def write(self, folder: Path) -> list[Path]:
        """Returns the figures' paths."""

        def write_data() -> None:
            for name, tabulate in self.tables.items():
                write_csv(tabulate(), folder / f"{name}.csv")
            for name, text in self.texts.items():
                (folder / name).write_text(text, encoding="utf-8")

        def draw(name: str) -> None:
            write_figure(self.figures[name](), folder / name)

        side_by_side(*(partial(draw, name) for name in self.figures), write_data)
        return [folder / f"{name}.png" for name in self.figures]


def fetch_results(chain: list[list[Run]], probe: ProbeSpec) -> Results:
    """Tables for every phase, and figures of the last."""
    results, runs = Results(), {run.id: run for phase in chain for run in phase}
    numbers = {run.id: number for number, phase in enumerate(chain, 1) for run in phase}
    phases = pd.Series(numbers, name="phase")
    for name in "summary", "networks":
        table = pd.concat(
            {key: getattr(run, name)() for key, run in runs.items()}, names=["experiment"]
        )
        results.add(name, table.reset_index().join(phases, on="experiment"))
    specs = ",\n".join(
        run.info.model_dump_json(indent=2, include=set(ExperimentSummary.model_fields))
        for run in runs.values()
    )
    results.texts["experiments.json"] = f"[\n{specs}\n]\n"

    last = chain[-1][0]
    if last.spec.search:
        results.add("capacity", last.capacities(), last.plot_capacity())
    elif sum(len(run.info.conditions) for run in chain[-1]) <= MOST_OVERLAID:
        found = populations(chain)
        datasets, sets = probe_all(found[-1], probe), curve_sets(found)
        every = [item for phase in found for item in phase]
        note = f"After the last phase ({sets[-1].phase})." if len(chain) > 1 else ""
        results.figures["probes"] = partial(draw_probes, datasets, note=note)
        results.tables["probes"] = partial(_probes_table, datasets, found[-1])
        results.figures["curves"] = partial(draw_curves, sets)
        results.tables["curves"] = partial(_curve_table, sets, every, False)
        if any(len(item.curves.trial_types) > 1 for item in sets):
            results.tables["curves-by-trial-type"] = partial(_curve_table, sets, every, True)
        if len(chain[-1]) == 1 and _kept_every_trial(last):
            results.add("trials", last.trials(), last.plot_trials())
    elif len(chain[-1]) == 1 and len(ranking := last.ranking()):
        results.add("ranking", ranking, last.plot_heat_map())
    return results


def load_writers() -> None:
    """What Matplotlib and xarray would import at their first use."""
    plt.switch_backend("agg")
    for name in "matplotlib.backends.backend_pdf", "fontTools.subset":
        import_module(name)
    xr.Variable((), np.zeros(()))


def _kept_every_trial(run: Run) -> bool:
    record, counts = (
        run.spec.record,
        run.spec.sweep.get("training.trials", [run.spec.training.trials]),
    )
    return bool(record.networks) and all(n and n <= (record.each_trial or 0) for n in counts)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(to_csv(table))


def write_figure(figure: Figure, path: Path) -> None:
    """As PNG and as PDF."""
    settle(figure)
    side_by_side(*(partial(figure.savefig, path.with_suffix(s), dpi=150) for s in (".png", ".pdf")))
    plt.close(figure)


def _place(item: Population) -> dict[str, str | int]:
    """The columns that find its row in summary.csv."""
    experiment, index = item.run.info.id, item.condition.index
    return {"phase": item.phase, "experiment": experiment, "condition_index": index}


def _probes_table(datasets: Probes, found: list[Population]) -> pd.DataFrame:
    places = [{"model": item.model.name, "condition": item.label} | _place(item) for item in found]
    return summarise(datasets).merge(pd.DataFrame(places), "left", ["model", "condition"])


def _curve_table(sets: list[CurveSet], found: list[Population], by_type: bool) -> pd.DataFrame:
    tables = []
    for item, population in zip(sets, found, strict=True):
        for table in map(tidy, curves_datasets(item.curves, by_type)):
            table["block"] = table["block"].astype(int) + item.blocks_before
            table = table.assign(model=item.model.name, label=item.label)
            table = table.assign(phase_start=item.blocks_before, **_place(population))
            tables.append(table.drop(columns="condition"))
    return pd.concat(tables, ignore_index=True)

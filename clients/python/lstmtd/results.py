"""Writes results as files: each figure beside its data."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from lstmtd.populations import curve_sets, populations, probe_all
from lstmtd.run import Run
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_results.datasets import curves_datasets, tidy
from lstmtd_results.figures.curves import CurveSet, draw_curves
from lstmtd_results.figures.options import MOST_OVERLAID
from lstmtd_results.figures.probes import draw_probes, summarise
from lstmtd_results.schemas import ExperimentSummary
from lstmtd_results.spreadsheets import to_csv


def write_results(chain: list[list[Run]], probe: ProbeSpec, folder: Path) -> list[Path]:
    """Tables for every phase, and figures of the last. Returns the figures' paths."""
    runs = {run.id: run for phase in chain for run in phase}
    numbers = {run.id: number for number, phase in enumerate(chain, 1) for run in phase}
    phases = pd.Series(numbers, name="phase")
    for name in "summary", "networks":
        table = pd.concat(
            {key: getattr(run, name)() for key, run in runs.items()}, names=["experiment"]
        )
        write_csv(table.reset_index().join(phases, on="experiment"), folder / f"{name}.csv")
    specs = ",\n".join(
        run.info.model_dump_json(indent=2, include=set(ExperimentSummary.model_fields))
        for run in runs.values()
    )
    (folder / "experiments.json").write_text(f"[\n{specs}\n]\n", encoding="utf-8")

    last = chain[-1][0]
    if last.spec.search:
        return [_write(folder, "capacity", last.plot_capacity(), last.capacities())]
    figures = []
    if sum(len(run.info.conditions) for run in chain[-1]) <= MOST_OVERLAID:
        found = populations(chain)
        datasets, sets = probe_all(found[-1], probe), curve_sets(found)
        note = f"After the last phase ({sets[-1].phase})." if len(chain) > 1 else ""
        table = summarise(datasets).assign(phase=len(chain))
        figures.append(_write(folder, "probes", draw_probes(datasets, note=note), table))
        figures.append(_write(folder, "curves", draw_curves(sets), _curve_table(sets, False)))
        if any(len(item.curves.trial_types) > 1 for item in sets):
            write_csv(_curve_table(sets, True), folder / "curves-by-trial-type.csv")
        if len(chain[-1]) == 1 and _kept_every_trial(last):
            figures.append(_write(folder, "trials", last.plot_trials(), last.trials()))
    elif len(chain[-1]) == 1 and len(ranking := last.ranking()):
        figures.append(_write(folder, "ranking", last.plot_heat_map(), ranking))
    return figures


def _kept_every_trial(run: Run) -> bool:
    record, counts = (
        run.spec.record,
        run.spec.sweep.get("training.trials", [run.spec.training.trials]),
    )
    return bool(record.networks) and all(n and n <= (record.each_trial or 0) for n in counts)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(to_csv(table), encoding="utf-8")


def write_figure(figure: Figure, path: Path) -> Path:
    """As PNG and as PDF."""
    for suffix in ".pdf", ".png":
        figure.savefig(path.with_suffix(suffix), dpi=150)
    plt.close(figure)
    return path.with_suffix(".png")


def _curve_table(sets: list[CurveSet], by_trial_type: bool) -> pd.DataFrame:
    tables = []
    for item in sets:
        for table in map(tidy, curves_datasets(item.curves, by_trial_type)):
            table["block"] = table["block"].astype(int) + item.blocks_before
            table = table.assign(model=item.model.name, label=item.label)
            table = table.assign(phase_start=item.blocks_before, phase=item.phase_number)
            tables.append(table.drop(columns="condition"))
    return pd.concat(tables, ignore_index=True)


def _write(folder: Path, name: str, figure: Figure, data: pd.DataFrame) -> Path:
    write_csv(data, folder / f"{name}.csv")
    return write_figure(figure, folder / name)

"""Writes results as files: each figure beside its data."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from lstmtd.drawing import curve_table, populations, probe_all
from lstmtd.run import Run
from lstmtd_model.probe_spec import ProbeSpec
from lstmtd_service.figures.curves import draw_curves
from lstmtd_service.figures.probes import MOST_OVERLAID, draw_probes, summarise
from lstmtd_service.formats.spreadsheets import to_csv


def write_results(chain: list[list[Run]], probe: ProbeSpec, folder: Path) -> list[Path]:
    """Tables for every phase, and figures of the last. Returns the figures' paths."""
    runs = {run.id: run for phase in chain for run in phase}
    for name in "summary", "networks":
        table = pd.concat(
            {key: getattr(run, name)() for key, run in runs.items()}, names=["experiment"]
        )
        write_csv(table.reset_index(), folder / f"{name}.csv")
    specs = ",\n".join(
        run.info.model_dump_json(indent=2, exclude={"conditions"}) for run in runs.values()
    )
    (folder / "experiments.json").write_text(f"[\n{specs}\n]\n", encoding="utf-8")

    last = chain[-1][0]
    if last.spec.search:
        return [_write(folder, "capacity", last.plot_capacity(), last.capacities())]
    figures = []
    if sum(len(run.info.conditions) for run in chain[-1]) <= MOST_OVERLAID:
        request = probe.model_dump(exclude={"condition", "store"})
        datasets = {k: p.to_xarray() for k, p in probe_all(populations(chain), **request).items()}
        curves = curve_table(chain)
        figures.append(_write(folder, "probes", draw_probes(datasets), summarise(datasets)))
        figures.append(_write(folder, "curves", draw_curves(curves), curves))
    elif len(chain[-1]) == 1 and len(ranking := last.ranking()):
        figures.append(_write(folder, "ranking", last.plot_heat_map(), ranking))
    return figures


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(to_csv(table), encoding="utf-8")


def write_figure(figure: Figure, path: Path) -> Path:
    """As PNG and as PDF."""
    for suffix in ".pdf", ".png":
        figure.savefig(path.with_suffix(suffix), dpi=150)
    plt.close(figure)
    return path.with_suffix(".png")


def _write(folder: Path, name: str, figure: Figure, data: pd.DataFrame) -> Path:
    write_csv(data, folder / f"{name}.csv")
    return write_figure(figure, folder / name)

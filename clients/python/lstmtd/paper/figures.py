"""The report's own figures. Populations are keyed by (what they trained on, memory blocks)."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd import analyses
from lstmtd_results.figures.probes import draw_probes
from lstmtd_results.figures.style import INK, Sheet, grouped, styled
from lstmtd_results.figures.sweeps import draw_heat_map

Populations = dict[tuple[str, int], xr.Dataset]


def probes(populations: Populations, trials: list[str], signal: str) -> Figure:
    """A row for each size."""
    return draw_probes(
        {
            (f"M = {size}", paradigm): data.sel(trial=trials)[[signal, "cs", "us"]]
            for (paradigm, size), data in populations.items()
        }
    )


@styled
def dopamine_matrices(populations: Populations) -> Figure:
    sizes = sorted({size for _, size in populations})
    sheet = Sheet({})
    (axes,) = sheet.grid(1, len(sizes), 3, 2.4)
    for ax, size in zip(axes, sizes, strict=True):
        matrix = analyses.dopamine_matrix({p: d for (p, m), d in populations.items() if m == size})
        image = ax.imshow(matrix, cmap="Oranges", vmin=0, vmax=2)
        for (row, column), value in np.ndenumerate(matrix.to_numpy()):
            colour = "white" if value > 1.3 else INK
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
        ax.set_xticks(range(len(matrix.columns)), matrix.columns)
        ax.set_yticks(range(len(matrix)), matrix.index)
        ax.set(title=f"M = {size}", xlabel="Tested on")
    axes[0].set_ylabel("Trained on")
    sheet.figure.colorbar(image, ax=axes, label="Median dopamine at reward", shrink=0.8)
    counts = {f"{p}, M = {m}": data.attrs["population"] for (p, m), data in populations.items()}
    return sheet.finish(grouped(counts))


@styled
def slope_ratios(ratios: "dict[tuple[float, int], pd.Series[float]]") -> Figure:
    sizes = sorted({size for _, size in ratios})
    sheet, label = Sheet({}), "then trained at {:g} s (dashed: exact rescaling)".format
    colour_of = sheet.colours(label(interval) for interval, _ in ratios)
    (axes,) = sheet.grid(1, len(sizes), sharey=True)
    for (interval, size), values in ratios.items():
        ax = axes[sizes.index(size)]
        bins = np.linspace(-0.05, 2.05, 22)
        ax.hist(values.clip(0, 2), bins, color=colour_of[label(interval)], alpha=0.6)
        ax.axvline(1 / interval, color=colour_of[label(interval)], ls="--", lw=1)
        ax.set(title=f"M = {size}", xlabel="Slope after / before (clipped to 0–2)")
    axes[0].set_ylabel("Networks")
    sheet.legend(colour_of)
    return sheet.finish("Only networks that learned both times are counted.")


def grid_search(plane: pd.DataFrame, line: pd.DataFrame, swept: dict[str, list[float]]) -> Figure:
    rates = line.sort_values("model.lambda_lstm")[["model.lambda_lstm", "success_rate"]].to_numpy()
    text = ",  ".join(f"{value:.3g}: {rate:.2f}" for value, rate in rates)
    note = f"Both at λ = 0. At α = 0.01 and β = 1, success by λ is {text}"
    return draw_heat_map(plane, swept, note)

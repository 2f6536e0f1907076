"""Heat maps of sweeps, and the success rates of capacity searches."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lstmtd_model.statistics import wilson
from lstmtd_service.figures.style import INK, colours, grid, legend, styled
from lstmtd_service.naming import describe, label_of

INTERVAL = "task.interval_s"


@styled
def draw_heat_map(ranking: pd.DataFrame, swept: dict[str, list[Any]]) -> Figure:
    """`swept` has the values of the rows' field, if there is one, then of the columns'."""
    if not swept:
        raise ValueError("A heat map needs a sweep.")
    fields = ([None] if len(swept) == 1 else []) + list(swept)
    rows, columns = (swept[path] if path else [""] for path in fields)
    panels = {
        "success_rate": "Share meeting criterion",
        "median_blocks_to_criterion": "Median blocks to it",
    }
    figure, axes = grid(1, 2, 1.2 + 0.55 * min(len(columns), 16), 0.8 + 0.4 * min(len(rows), 16))
    for ax, (measure, title) in zip(axes[0], panels.items(), strict=True):
        cells = np.full((len(rows), len(columns)), np.nan)
        for record in ranking.to_dict("records"):
            row = rows.index(record[fields[0]]) if fields[0] else 0
            cells[row, columns.index(record[fields[1]])] = record[measure]
        rate = measure == "success_rate"
        shades = cells if rate else 1 - np.log(cells) / np.log(np.nanmax([*cells.ravel(), 2]))
        ax.imshow(shades, cmap="viridis", vmin=0, vmax=1, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(cells if cells.size <= 256 else []):
            if np.isfinite(value):
                colour = INK if shades[row, column] > 0.6 else "white"
                text = f"{value:.2f}" if rate else f"{value:.0f}"
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
        for axis, path, values in zip((ax.yaxis, ax.xaxis), fields, (rows, columns), strict=True):
            ticks = range(0, len(values), 1 + len(values) // 17)
            names = [_tick(path or "", values[tick]) for tick in ticks]
            axis.set_ticks(ticks, names, fontsize=9)
            axis.set_label_text((path or "").rpartition(".")[2])
        ax.set_title(title)
    if pending := int(ranking["pending"].sum()):
        figure.supxlabel(f"{pending:,} networks are still to come.", fontsize=9)
    return figure


@styled
def draw_capacity(summary: pd.DataFrame, capacities: pd.DataFrame) -> Figure:
    """Success by interval, over the repeats that came so far, and each repeat's capacity."""
    swept = list(capacities.columns[: capacities.columns.tolist().index("repeat")])

    def labelled(table: pd.DataFrame) -> Any:
        labels = [describe({str(k): row[k] for k in swept}) for row in table.to_dict("records")]
        return table.assign(label=labels).groupby("label", sort=False)

    colour_of = colours(label for label, _ in labelled(capacities))
    figure, ((top,), (ax,)) = grid(2, 1, 7.5, 1.8, sharex=True, height_ratios=[1, 5])
    for label, rows in labelled(summary[summary["finished"] == summary["networks"]]):
        totals = rows.groupby(INTERVAL)[["reached_criterion", "networks"]].sum()
        band = np.array([wilson(*counts) for counts in totals.to_numpy()]).T
        ax.fill_between(totals.index, *band, color=colour_of[label], alpha=0.18, lw=0)
        ax.plot(totals["reached_criterion"] / totals["networks"], color=colour_of[label])
    for level, (label, rows) in enumerate(labelled(capacities)):
        found = rows["capacity_s"].dropna()
        top.plot(
            found, [-level] * len(found), "o", color=colour_of[label], alpha=0.6, clip_on=False
        )
    top.set(yticks=[], ylim=(0.5 - len(colour_of), 0.5))
    top.set_ylabel("Longest\nlearned", rotation=0, ha="right", va="center")
    top.tick_params(length=0)
    top.spines[:].set_visible(False)
    ax.set(xlabel="Interval (s)", ylabel="Share meeting criterion\n(95% interval)", ylim=(0, 1.02))
    legend(figure, colour_of)
    return figure


def _tick(path: str, value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else label_of(path, value).rpartition("= ")[2]

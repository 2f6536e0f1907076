"""Heat maps of sweeps, and the success rates of capacity searches."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lstmtd_model.statistics import wilson
from lstmtd_service.figures.probes import MOST_OVERLAID
from lstmtd_service.figures.style import INK, caption, colours, grid, legend, styled
from lstmtd_service.naming import describe, label_of

INTERVAL = "task.interval_s"


@styled
def draw_heat_map(ranking: pd.DataFrame, swept: dict[str, list[Any]]) -> Figure:
    """`swept` has the values of the rows' field, if there is one, then of the columns'."""
    if not swept:
        raise ValueError("A heat map needs a sweep.")
    fields = ([None] if len(swept) == 1 else []) + list(swept)
    rows, columns = (swept[path] if path else [""] for path in fields)
    places = tuple(
        _places(ranking[path], values) if path and len(ranking) else np.zeros(len(ranking), int)
        for path, values in zip(fields, (rows, columns), strict=True)
    )
    panels = {
        "success_rate": "Share meeting criterion",
        "median_blocks_to_criterion": "Median blocks to it",
    }
    figure, axes = grid(1, 2, 1.2 + 0.55 * min(len(columns), 16), 0.8 + 0.4 * min(len(rows), 16))
    for ax, (measure, title) in zip(axes[0], panels.items(), strict=True):
        cells = np.full((len(rows), len(columns)), np.nan)
        cells[places] = ranking[measure].to_numpy(float)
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
    counted, pending = (int(ranking[name].sum()) for name in ("networks", "pending"))
    text = f"{counted:,} of {counted + pending:,} networks"
    caption(figure, f"{text}; the rest have not finished." if pending else f"{text}.")
    return figure


@styled
def draw_capacity(summary: pd.DataFrame, capacities: pd.DataFrame) -> Figure:
    """Success by interval, over the repeats that came so far, and each repeat's capacity."""
    swept = list(capacities.columns[: capacities.columns.tolist().index("repeat")])

    def labelled(table: pd.DataFrame) -> Any:
        labels = [describe({str(k): row[k] for k in swept}) for row in table.to_dict("records")]
        return table.assign(label=labels).groupby("label", sort=False)

    def drawn(table: pd.DataFrame) -> Any:
        return ((label, rows) for label, rows in labelled(table) if label in colour_of)

    colour_of = colours(islice((label for label, _ in labelled(capacities)), MOST_OVERLAID))
    figure, ((top,), (ax,)) = grid(2, 1, 7.5, 1.8, sharex=True, height_ratios=[1, 5])
    for label, rows in drawn(summary[summary["finished"] == summary["networks"]]):
        totals = rows.groupby(INTERVAL)[["reached_criterion", "networks"]].sum()
        band = np.array([wilson(*counts) for counts in totals.to_numpy()]).T
        ax.fill_between(totals.index, *band, color=colour_of[label], alpha=0.18, lw=0)
        ax.plot(totals["reached_criterion"] / totals["networks"], color=colour_of[label])
    for level, (label, rows) in enumerate(drawn(capacities)):
        style = {"color": colour_of[label], "alpha": 0.6, "clip_on": False}
        reached = rows["ended_by"] == "failures"
        for marker, fill, which in ("o", "full", reached), (">", "none", ~reached):
            if len(found := rows.loc[which, "capacity_s"].dropna()):
                top.plot(found, [-level] * len(found), marker, fillstyle=fill, **style)
    top.set(yticks=[], ylim=(0.5 - len(colour_of), 0.5))
    top.set_ylabel("Longest\nlearned", rotation=0, ha="right", va="center")
    top.tick_params(length=0)
    top.spines[:].set_visible(False)
    ax.set(xlabel="Interval (s)", ylabel="Share meeting criterion\n(95% interval)", ylim=(0, 1.02))
    legend(figure, colour_of)
    text = f"Each search has {summary['networks'].iloc[0]:,} networks at each interval."
    if (capacities["ended_by"] == "failures").any():
        text += " ● is a capacity."
    if (capacities["ended_by"] != "failures").any():
        text += (
            " ▷ is only a lower bound: that search stopped at its limit, or is unfinished, and the"
            " capacity is at least this."
        )
    if len(labelled(capacities)) > len(colour_of):
        text += f" Only the first {len(colour_of)} conditions are drawn."
    caption(figure, text)
    return figure


def _places(found: Iterable[Any], values: list[Any]) -> Any:
    def key(value: Any) -> Any:
        return json.dumps(value) if isinstance(value, list | dict) else value

    place_of = {key(value): place for place, value in enumerate(values)}
    return np.array([place_of[key(value)] for value in found], int)


def _tick(path: str, value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else label_of(path, value).rpartition("= ")[2]

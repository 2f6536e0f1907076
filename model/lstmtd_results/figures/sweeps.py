"""Heat maps of sweeps, and the success rates of capacity searches."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from lstmtd_model.arrays import Array
from lstmtd_model.statistics import wilson
from lstmtd_model.studies.capacity import INTERVAL
from lstmtd_results.figures.options import MOST_OVERLAID, Look
from lstmtd_results.figures.style import INK, Sheet, styled
from lstmtd_results.naming import describe, value_of


@styled
def draw_heat_map(
    ranking: pd.DataFrame, swept: dict[str, list[Any]], note: str = "", **look: Unpack[Look]
) -> Figure:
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
    sheet, shading = Sheet(look), look.get("colours")
    measures = sheet.signals(list(panels))
    # A heat map's colours are the stops of its scale, from worst to best.
    scale = (
        LinearSegmentedColormap.from_list("", list(shading)) if shading else colormaps["viridis"]
    )
    axes = sheet.grid(
        1, len(measures), 1.2 + 0.55 * min(len(columns), 16), 0.8 + 0.4 * min(len(rows), 16)
    )
    for ax, measure in zip(axes[0], measures, strict=True):
        cells = np.full((len(rows), len(columns)), np.nan)
        cells[places] = ranking[measure].to_numpy(float)
        rate = measure == "success_rate"
        shades = cells if rate else 1 - np.log(cells) / np.log(np.nanmax([*cells.ravel(), 2]))
        ax.imshow(shades, cmap=scale, vmin=0, vmax=1, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(cells if cells.size <= 256 else []):
            if np.isfinite(value):
                is_light = np.dot(scale(shades[row, column])[:3], [0.3, 0.6, 0.1]) > 0.5
                colour = INK if is_light else "white"
                text = _share(value) if rate else f"{value:.0f}"
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
        for axis, path, values in zip((ax.yaxis, ax.xaxis), fields, (rows, columns), strict=True):
            ticks = range(0, len(values), 1 + len(values) // 17)
            every = _distinct(path or "", values)
            names = [every[tick] for tick in ticks]
            axis.set_ticks(ticks, names, fontsize="small")
            axis.set_label_text((path or "").rpartition(".")[2])
        ax.set_title(panels[measure])
    counted, pending = (int(ranking[name].sum()) for name in ("networks", "pending"))
    text = f"{counted:,} of {counted + pending:,} networks"
    return sheet.finish(f"{text}{'; the rest have not finished' if pending else ''}. {note}")


def _distinct(path: str, values: list[Any]) -> list[str]:
    """With the fewest digits that tell the values apart, and that round none to a whole number."""
    for digits in range(3, 18):
        names = [value_of(path, value, digits) for value in values]
        whole = [
            isinstance(v, float) and v % 1 and not float(name) % 1
            for v, name in zip(values, names, strict=True)
        ]
        if len(set(names)) == len(names) and not any(whole):
            break
    return names


def _share(value: float) -> str:
    return ">.99" if 0.995 <= value < 1 else "<.01" if 0 < value < 0.005 else f"{value:.2f}"


@styled
def draw_capacity(summary: pd.DataFrame, capacities: pd.DataFrame, **look: Unpack[Look]) -> Figure:
    """Success by interval, over the repeats that came so far, and each repeat's capacity."""
    sheet, swept = Sheet(look), list(capacities.columns[: list(capacities).index("repeat")])

    def labelled(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        labels = [describe({str(k): row[k] for k in swept}) for row in table.to_dict("records")]
        groups = table.assign(label=labels).groupby("label", sort=False)
        return {str(label): rows for label, rows in groups}

    searches, done = labelled(capacities), labelled(summary[summary.finished == summary.networks])
    colour_of, heights = (
        sheet.colours(islice(searches, MOST_OVERLAID)),
        {"capacity": 1, "success": 5},
    )
    panels = sheet.signals(["success"] if sheet.is_single else list(heights), heights)
    axes = sheet.grid(
        len(panels), 1, 7.5, 1.8, sharex=True, height_ratios=[heights[n] for n in panels]
    )
    for (ax,), panel in zip(axes, panels, strict=True):
        for level, (label, colour) in enumerate(colour_of.items()):
            if panel == "capacity":
                reached = searches[label]["ended_by"] == "failures"
                for marker, fill, which in ("o", "full", reached), (">", "none", ~reached):
                    if len(found := searches[label].loc[which, "capacity_s"].dropna()):
                        style = {"color": colour, "fillstyle": fill, "alpha": 0.6, "clip_on": False}
                        ax.plot(found, [-level] * len(found), marker, **style)
            elif label in done:
                totals = done[label].groupby(INTERVAL)[["reached_criterion", "networks"]].sum()
                band = np.array([wilson(*counts) for counts in totals.to_numpy()]).T
                ax.fill_between(totals.index, *band, color=colour, alpha=0.18, lw=0)
                ax.plot(totals["reached_criterion"] / totals["networks"], color=colour)
        if panel == "capacity":
            ax.set(yticks=[], ylim=(0.5 - len(colour_of), 0.5))
            ax.set_ylabel("Capacity", rotation=0, ha="right", va="center")
            ax.tick_params(length=0)
            ax.spines[:].set_visible(False)
        else:
            ax.set(ylabel="Share meeting criterion\n(95% interval)", ylim=(0, 1.02))
    axes[-1, 0].set_xlabel("Interval (s)")
    sheet.legend(colour_of)

    text = f"Each search has {summary['networks'].iloc[0]:,} networks at each interval."
    found, ended = capacities["capacity_s"].notna(), capacities["ended_by"] == "failures"
    if (found & ended).any():
        text += " ● is the longest interval at which any met the criterion."
    if (found & ~ended).any():
        text += " ▷ is only a lower bound: that search stopped at its limit, or is unfinished."
    if not found.all():
        text += f" In {(~found).sum()} of {len(found)} searches, no network has met the criterion."
    if len(searches) > len(colour_of):
        text += f" Only the first {len(colour_of)} conditions are drawn."
    return sheet.finish(text)


def _places(found: Iterable[object], values: Iterable[object]) -> Array:
    def key(value: object) -> object:
        return json.dumps(value) if isinstance(value, list | dict) else value

    place_of = {key(value): place for place, value in enumerate(values)}
    return np.array([place_of[key(value)] for value in found], int)

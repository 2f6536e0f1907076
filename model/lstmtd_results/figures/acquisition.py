"""Acquisition: dopamine by trial and by time in the trial, as heat maps."""

import math
import textwrap
from collections.abc import Sequence
from typing import Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import FAINT, INK, Sheet, grouped, joined, mark_outcomes, styled
from lstmtd_results.naming import noted
from lstmtd_results.trial_schemas import Acquisition

_MOST_COLUMNS, _ACROSS = 6, 3


@styled
def draw_acquisition(conditions: Sequence[tuple[str, Acquisition]], **look: Unpack[Look]) -> Figure:
    """A row for each labelled condition, and a column for each trial type and outcome."""
    sheet = Sheet(look)
    every = list(dict.fromkeys(name for _, item in conditions for name in item.maps))
    wanted = sheet.signals(every)
    shown = [
        [name for name in wanted if name in item.maps][:_MOST_COLUMNS] for _, item in conditions
    ]
    # Conditions that have one map each stand side by side.
    width = max(map(len, shown))
    across = min(len(conditions), _ACROSS) if width == 1 else 1
    down = math.ceil(len(conditions) / across)
    axes = sheet.grid(down, across * width, 3.9, 2.7 if down == 1 else 2.3)
    for ax in axes.flat[len(conditions) * width :]:
        ax.set_visible(False)
    colours = mpl.colormaps["RdBu_r"].with_extremes(bad=FAINT)
    for row, names, (label, item) in zip(axes.reshape(-1, width), shown, conditions, strict=False):
        tables = [np.array(item.maps[name].dopamine, float) for name in names]
        limit = max((abs(table[np.isfinite(table)]).max(initial=0) for table in tables), default=0)
        scale = mpl.colors.Normalize(-(limit or 1), limit or 1)
        # Each bin is drawn around its start, so that a burst lies under its event's mark.
        times = np.append(item.time_s, item.time_s[-1] + item.bin_s) - item.bin_s / 2
        for ax, name, table in zip(row, names, tables, strict=False):
            own, top = item.maps[name], ax.get_xaxis_transform()
            trials = np.append(0, item.last_trial) + 0.5
            ax.pcolormesh(times, trials, table, cmap=colours, norm=scale, rasterized=True)
            above = {"transform": top, "clip_on": False, "in_layout": False}
            ax.plot(own.cues_at_s, [1.035] * len(own.cues_at_s), "s", color=INK, ms=5, **above)
            mark_outcomes(ax, own.rewards_at_s, own.sizes, 1.035, **above)
            title = name + (" (mean)" if own.statistic == "mean" else "")
            ax.set_title(textwrap.fill(title, 32), pad=12)
            ax.set_ylim(trials[-1], trials[0])
            ax.yaxis.set_major_locator(mpl.ticker.MaxNLocator(5, integer=True))
        for ax in row[len(names) :]:
            ax.set_visible(False)
        row[0].set_ylabel(f"{textwrap.fill(joined(item.model.title, label), 24)}\nTrial")
        sheet.figure.colorbar(
            mpl.cm.ScalarMappable(scale, colours), ax=list(row), label="Dopamine", pad=0.02
        )
    for column in axes.T:
        next(ax for ax in column[::-1] if ax.get_visible()).set_xlabel("Time from trial start (s)")

    text = "■ is a cue's onset, ▼ a reward and ✖ an aversive outcome, given or due. "
    text += "Colours are medians unless marked, and grey is no value, as after a block's end. "
    text += grouped(
        {joined(item.model.title, label): item.population for label, item in conditions}
    )
    text += " " + noted(item.note for _, item in conditions)
    if any(
        len(names) < len(wanted & item.maps.keys())
        for names, (_, item) in zip(shown, conditions, strict=True)
    ):
        text += f" Only the {_MOST_COLUMNS} commonest kinds of trial are drawn."
    return sheet.finish(text)

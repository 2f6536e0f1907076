"""Probes: a column for each trial, with its stimuli above the signals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lstmtd_model import analyses
from lstmtd_service.figures.style import (
    FAINT,
    INK,
    MODELS,
    caption,
    colours,
    grid,
    grouped,
    legend,
    styled,
)
from lstmtd_service.formats.thinning import extremes

Probes = Mapping[tuple[str, str], xr.Dataset]  # by model and label
MOST_OVERLAID = 16
_MOST_TRIALS, _MOST_POINTS = 12, 2000
_TITLES = {
    "normal": "Normal",
    "omission": "Reward omitted",
    "early": "Early reward",
    "late": "Late reward",
    "unexpected": "Unexpected reward",
    "long_cs": "Long CS",
}
_AXES = {
    "dopamine": "Dopamine, δ",
    "prediction": "Reward\nprediction, y",
    "ramp": "Steepest cell's\nstate, from rest",
    "value": "Value, V",
}


def summarise(probes: Probes) -> pd.DataFrame:
    """The figure's data: the median and quartiles over networks of each signal shown."""
    return _table(probes).drop(columns="row")


def _table(probes: Probes) -> pd.DataFrame:
    tables: list[pd.DataFrame] = []
    # Where one model has only its value to show, the others' values are drawn beside it.
    with_value = any("prediction" not in data for data in probes.values())
    for (model, label), data in probes.items():
        frame = data.us.to_dataframe().reset_index().rename(columns={"time": "time_s"})
        frame = frame.assign(
            cs=data.cs.max("cue").to_numpy().ravel(),
            networks=data.sizes["network"],
            networks_total=data.attrs["networks_total"],
            population=data.attrs["population"],
        )
        frame.insert(0, "condition", label)
        frame.insert(0, "model", model or data.attrs["model"])
        frame.insert(0, "row", model)
        for name, lines in analyses.overview(data, with_value).items():
            tables.append(frame.assign(signal=name, **{k: v.ravel() for k, v in lines.items()}))
    return pd.concat(tables, ignore_index=True)


@styled
def draw_probes(probes: Probes) -> Figure:
    """One model gets a row for each signal; several get a row each, of dopamine."""
    every_trial = list(dict.fromkeys(n for data in probes.values() for n in data.trial.values))
    trials = every_trial[:_MOST_TRIALS]
    drawn = {key: data.sel(trial=data.trial.isin(trials)) for key, data in probes.items()}
    probes = {key: data for key, data in drawn.items() if data.sizes["trial"]}
    table = _table(probes)
    latest = table.time_s[(table.cs > 0) | (table.us > 0)].max()
    table = table[~(table.time_s > 1.4 * max(latest, table.time_s.max() / 2))]
    models = list(table["row"].unique())
    signals = list(table["signal"].unique())
    rows = (
        [(m, signals[0]) for m in models] if len(models) > 1 else [(models[0], s) for s in signals]
    )
    colour_of = colours(label for _, label in probes)
    stimuli = {label: data for (_, label), data in probes.items()}
    bars = sum(data.sizes["cue"] for data in stimuli.values())
    figure, axes = grid(
        len(rows) + 1, len(trials), width=3.2 if len(trials) > 2 else 4.4, height=1.75, sharex=True,
        sharey="row", height_ratios=[min(1.0, 0.12 + 0.09 * bars), *[1] * len(rows)],
    )  # fmt: skip

    for column, trial in enumerate(trials):
        axes[0, column].set_title(_TITLES.get(trial, trial))
        _draw_stimuli(axes[0, column], stimuli, trial, colour_of)
        for ax, (model, signal) in zip(axes[1:, column], rows, strict=True):
            ax.axhline(0, color=FAINT, lw=0.8, zorder=0)
            chosen = (table.row == model) & (table.signal == signal) & (table.trial == trial)
            for label, line in table[chosen].groupby("condition", sort=False):
                colour, rewards = colour_of[label], line.time_s[line.us > 0]
                line = line.iloc[extremes(line["median"].to_numpy(), _MOST_POINTS)]
                band = line.lower_quartile, line.upper_quartile
                ax.fill_between(line.time_s, *band, color=colour, alpha=0.18, lw=0)
                # Earlier lines are wider, so that none is hidden where they coincide.
                above = len(colour_of) - 1 - list(colour_of).index(label)
                ax.plot(
                    line.time_s, line["median"], color=colour, lw=1.5 + 2 * above / len(colour_of)
                )
                marks = {"color": FAINT, "lw": 0.8, "ls": "--", "zorder": 0}
                ax.vlines(rewards, 0, 1, transform=ax.get_xaxis_transform(), **marks)
        origin = "cue onset" if _starts_with_cue(probes, trial) else "trial start"
        axes[-1, column].set_xlabel(f"Time from {origin} (s)")
    for ax, (model, signal) in zip(axes[1:, 0], rows, strict=True):
        name = _AXES.get(signal, signal.replace("_", " ").capitalize())
        ax.set_ylabel(f"{MODELS.get(model, model)}\n{name}" if len(models) > 1 else name)
    axes[0, 0].set_xlim(table.time_s.min(), table.time_s.max())
    figure.align_ylabels()
    legend(figure, colour_of)
    text = _caption(probes)
    if len(every_trial) > len(trials):
        text += f" Only the first {len(trials)} of {len(every_trial)} trials are drawn."
    caption(figure, text)
    return figure


def _draw_stimuli(ax: Any, stimuli: Mapping[str, xr.Dataset], trial: str, colour_of: Any) -> None:
    names: list[str] = []
    for label, data in stimuli.items():
        step = float(data.time[1] - data.time[0])
        for cue in data.cue.values:
            if trial in data.trial:
                one, level = data.sel(trial=trial), -len(names)
                edges = np.flatnonzero(np.diff(one.cs.sel(cue=cue), prepend=0, append=0))
                spans = [(float(data.time[a]), (b - a) * step) for a, b in edges.reshape(-1, 2)]
                ax.broken_barh(spans, (level - 0.35, 0.7), color=colour_of[label], lw=0)
                rewards = one.time[(one.us > 0) & (cue == data.cue.values[0])]
                ax.plot(rewards, [level] * len(rewards), "v", color=INK, mec="white", ms=8)
            names.append(cue if data.sizes["cue"] > 1 else "")
    ax.set_yticks(-np.arange(len(names)), names, fontsize=9)
    ax.set_ylim(0.4 - len(names), 0.6)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _starts_with_cue(probes: Probes, trial: str) -> bool:
    cues = (data.cs.sel(trial=trial, time=0) for data in probes.values() if trial in data.trial)
    return all(on.any() for on in cues)


def _caption(probes: Probes) -> str:
    populations = {
        ", ".join(filter(None, (MODELS.get(row, row), label))): data.attrs["population"]
        for (row, label), data in probes.items()
    }
    text = "Bars are cues and ▼ is reward. Lines are medians over networks, and bands quartiles."
    return f"{text} {grouped(populations)}"

"""Probes: a column for each trial, with its stimuli above the signals."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from lstmtd_model.measures import analyses
from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import (
    FAINT,
    Sheet,
    draw_line,
    grouped,
    joined,
    mark_outcomes,
    styled,
)
from lstmtd_results.naming import noted
from lstmtd_results.thinning import extremes

Probes = Mapping[tuple[str, str], xr.Dataset]  # by the title of a model's row, if any, and a label
_MOST_TRIALS, _MOST_POINTS = 12, 2000
_TITLES = {
    "normal": "Normal",
    "omission": "Reward omitted",
    "early": "Early reward",
    "late": "Late reward",
    "unexpected": "Unexpected reward",
    "long_cs": "Long CS",
}


def summarise(probes: Probes) -> pd.DataFrame:
    """The figure's data: the median and quartiles over networks of each signal shown."""
    return _table(probes, _drawn(probes)).drop(columns="row")


def _drawn(probes: Probes) -> list[str]:
    """What one model shows is shown of every other that has it too."""
    return list(dict.fromkeys(n for data in probes.values() for n in analyses.drawn_signals(data)))


def _table(probes: Probes, signals: Sequence[str]) -> pd.DataFrame:
    tables: list[pd.DataFrame] = []
    for (row, label), data in probes.items():
        frame = data.us.to_dataframe().reset_index().rename(columns={"time": "time_s"})
        frame = frame.assign(
            cs=data.cs.max("cue").to_numpy().ravel(), networks=data.sizes["network"]
        )
        for cue in data.cue.values if data.sizes["cue"] > 1 else ():
            frame[f"cs_{cue}"] = data.cs.sel(cue=cue).to_numpy().ravel()
        for name in (
            "networks_used",
            "networks_total",
            "population",
            *data.attrs["key_parameters"].split(),
        ):
            frame[name] = data.attrs[name]
        for name, value in ("condition", label), ("model", data.attrs["model"]), ("row", row):
            frame.insert(0, name, value)
        for signal in (name for name in signals if analyses.title_of(data, name)):
            lower, median, upper = analyses.spread(data, signal).reshape(3, -1)
            tables.append(
                frame.assign(
                    signal=signal, lower_quartile=lower, median=median, upper_quartile=upper
                )
            )
    return pd.concat(tables, ignore_index=True)


@styled
def draw_probes(
    probes: Probes, trials: Sequence[str] | None = None, note: str = "", **look: Unpack[Look]
) -> Figure:
    """One model gets a row for each signal. Several get a row each, by default of dopamine."""
    sheet = Sheet(look)
    every_trial = list(dict.fromkeys(n for data in probes.values() for n in data.trial.values))
    for name in set(trials or ()) - set(every_trial):
        raise ValueError(f"No probe has the trial {name!r}, only {', '.join(every_trial[:20])}.")
    columns = list(trials or every_trial[:_MOST_TRIALS])
    probes = {key: data for key, data in probes.items() if data.trial.isin(columns).any()}
    if sheet.has_colours and not any(label for _, label in probes):
        probes = {(row, row): data for (row, _), data in probes.items()}
    titles = {
        str(name): title
        for data in probes.values()
        for name in [*data.data_vars, "ramp", *sheet.chosen_signals]
        if name not in ("cs", "us") and (title := analyses.title_of(data, str(name)))
    }
    models, usual = list(dict.fromkeys(row for row, _ in probes)), _drawn(probes)
    signals = sheet.signals(usual[:1] if len(models) > 1 else usual, titles)
    rows = [(model, signal) for model in models for signal in signals]

    table = _table(probes, signals)
    table = table[table.trial.isin(columns)]
    latest = table.time_s[(table.cs > 0) | (table.us != 0)].max()
    table = table[~(table.time_s > 1.4 * max(latest, table.time_s.max() / 2))]
    colour_of = sheet.colours(label for _, label in probes)
    stimuli = {label: data for (_, label), data in probes.items()}
    bars = sum(data.sizes["cue"] for data in stimuli.values())
    above = int(sheet.is_ours)  # the user's own axes are for signals, with the cues as a tint
    axes = sheet.grid(
        len(rows) + above, len(columns), width=3.2 if len(columns) > 2 else 4.4, height=1.75,
        sharex=True, sharey="row", height_ratios=[min(1.0, 0.12 + 0.09 * bars), *[1] * len(rows)],
    )  # fmt: skip

    for column, trial in enumerate(columns):
        axes[0, column].set_title(_TITLES.get(trial, trial))
        if above:
            _draw_stimuli(axes[0, column], stimuli, trial, colour_of)
        for ax, (model, signal) in zip(axes[above:, column], rows, strict=True):
            chosen = (table.row == model) & (table.signal == signal) & (table.trial == trial)
            _draw_lines(ax, table[chosen], colour_of, tinted=not above)
            ax.set_xlim(table.time_s.min(), table.time_s.max())
        origin = "cue onset" if _starts_with_cue(probes, trial) else "trial start"
        axes[-1, column].set_xlabel(f"Time from {origin} (s)")
    for ax, (model, signal) in zip(axes[above:, 0], rows, strict=True):
        name = textwrap.fill(titles[signal], 16)
        ax.set_ylabel(f"{model}\n{name}" if len(models) > 1 else name)
        if len(models) > 1 and len(signals) == 1 and look.get("size"):  # which may leave no room
            ax.set_ylabel(textwrap.fill(model, 14), rotation=0, ha="right", va="center")
            sheet.figure.supylabel(name, fontsize="medium")
    sheet.legend(colour_of)

    marks = "Bars are cues and ▼ is reward." if above else "Tints are cues, and dashes reward."
    if above and (table.us < 0).any():
        marks = "Bars are cues, ▼ is reward and ✖ is aversive."
    populations = {joined(*key): data.attrs["population"] for key, data in probes.items()}
    text = f"{marks} Lines are medians over networks, and bands quartiles. {grouped(populations)}"
    text += " " + noted(data.attrs["note"] for data in probes.values())
    if not trials and len(every_trial) > len(columns):
        text += f" Only the first {len(columns)} of {len(every_trial)} trials are drawn."
    return sheet.finish(f"{note} {text}")


def _draw_lines(
    ax: Axes, table: pd.DataFrame, colour_of: Mapping[str, ColorType], tinted: bool
) -> None:
    ax.axhline(0, color=FAINT, lw=0.8, zorder=0)
    tall = ax.get_xaxis_transform()
    lines = table.groupby("condition", sort=False)
    for place, (label, line) in enumerate(lines, 1):
        colour, rewards = colour_of[str(label)], line.time_s[line.us != 0]
        ax.vlines(rewards, 0, 1, transform=tall, color=FAINT, lw=0.8, ls="--", zorder=0)
        if tinted:
            ax.fill_between(
                line.time_s, line.cs, step="post", transform=tall, color=(colour, 0.07), lw=0
            )
        line = line.iloc[extremes(line["median"].to_numpy(), _MOST_POINTS)]
        band = line.lower_quartile, line.upper_quartile
        ax.fill_between(line.time_s, *band, color=colour, alpha=0.18, lw=0)
        # Earlier lines are wider, so that none is hidden where they coincide.
        width = 3.5 - 2 * place / len(lines)
        alone = draw_line(ax, line.time_s, line["median"], color=colour, lw=width)
        ax.vlines(line.time_s[alone], band[0][alone], band[1][alone], color=(colour, 0.25), lw=7)
    if not table["median"][(table.cs > 0) | (table.us != 0) | (table.time_s == 0)].notna().any():
        ax.text(0.55, 0.7, "No value here", ha="center", transform=ax.transAxes)


def _draw_stimuli(
    ax: Axes, stimuli: Mapping[str, xr.Dataset], trial: str, colour_of: Mapping[str, ColorType]
) -> None:
    names: list[str] = []
    for label, data in stimuli.items():
        step = float(data.time[1] - data.time[0])
        for cue in data.cue.values:
            if trial in data.trial:
                one, level = data.sel(trial=trial), -len(names)
                edges = np.flatnonzero(np.diff(one.cs.sel(cue=cue), prepend=0, append=0))
                spans = [(float(data.time[a]), (b - a) * step) for a, b in edges.reshape(-1, 2)]
                ax.broken_barh(spans, (level - 0.35, 0.7), color=colour_of[label], lw=0)
                first_lit = data.cue.values[one.cs.any("time").values.argmax()]
                mark_outcomes(ax, one.time, one.us * (cue == first_lit), level)
            names.append(cue if data.sizes["cue"] > 1 else "")
    ax.set_yticks(-np.arange(len(names)), names, fontsize="small")
    ax.set_ylim(0.4 - len(names), 0.6)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _starts_with_cue(probes: Probes, trial: str) -> bool:
    cues = (data.cs.sel(trial=trial, time=0) for data in probes.values() if trial in data.trial)
    return all(on.any() for on in cues)

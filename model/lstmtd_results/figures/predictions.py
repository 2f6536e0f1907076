"""Dopamine predicted for a recording."""

from itertools import cycle
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from lstmtd_results.datasets import step_columns
from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import FAINT, Sheet, draw_line, mark_outcomes, styled
from lstmtd_results.recording_schemas import Prediction
from lstmtd_results.thinning import extremes

_CLOSE_UP_TRIALS, _MOST_POINTS, _MOST_MARKERS = 6, 4000, 6
_SHADES = (FAINT, "#f0d58c", "#a9dcc9", "#e6bcd3")
_PANELS = ("dopamine", "first_trials", "by_trial")
_TITLES = {"dopamine": "Dopamine, δ", "value": "Value, V"}


@styled
def draw_prediction(prediction: Prediction, **look: Unpack[Look]) -> Figure:
    """The whole recording, its first trials up close, and each trial's responses."""
    sheet, steps = Sheet(look), pd.DataFrame(step_columns(prediction))
    trials, panels = (
        pd.DataFrame(dict(prediction.trials)),
        sheet.signals(_PANELS, [*_PANELS, "value"]),
    )
    first, second = sheet.colours(["at the cue", "at the reward"]).values()
    for (ax,), panel in zip(sheet.grid(len(panels), 1, 10, 2.1), panels, strict=True):
        ax.set_ylabel(_TITLES.get(panel, _TITLES["dopamine"]))
        if panel == "by_trial":
            _draw_trials(ax, trials, {"cue": first, "reward": second})
        elif panel == "first_trials":
            _draw_close_up(ax, steps, trials, first)
        else:
            thin = steps.iloc[extremes(steps[panel].to_numpy(), _MOST_POINTS)]
            draw_line(ax, thin["time_s"], thin[panel], color=first, lw=0.7, drawstyle="steps-post")
            state = "going on learning" if prediction.learn else "as trained"
            ax.set_title(f"Predicted {panel}: {prediction.model.title}, {state}", loc="left")
        if panel != "by_trial":
            ax.set(xlabel="Time on the recording's clock (s)", xmargin=0)
        if panel not in _TITLES:
            ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, fontsize="small")
    note = prediction.model.note(prediction.provenance.spec.model)
    return sheet.finish(f"Lines and points are medians over {prediction.population}. {note}")


def _draw_close_up(ax: Axes, steps: pd.DataFrame, trials: pd.DataFrame, colour: ColorType) -> None:
    end = trials["onset_s"].iloc[_CLOSE_UP_TRIALS] if len(trials) > _CLOSE_UP_TRIALS else np.inf
    near = steps[steps["time_s"] < end][:_MOST_POINTS]
    time, tall = near["time_s"], ax.get_xaxis_transform()
    cues = [name for name in near if str(name).startswith("cs_")] or ["cs"]
    for cue, shade in zip(cues, cycle(_SHADES), strict=False):
        label = "cue" if cue == "cs" else str(cue)[3:]
        ax.fill_between(
            time, near[cue], step="post", transform=tall, color=(shade, 0.45), lw=0, label=label
        )
    band = near["dopamine_q25"], near["dopamine_q75"]
    ax.fill_between(time, *band, step="post", color=(colour, 0.25), lw=0, label="quartiles")
    draw_line(ax, time, near["dopamine"], color=colour, lw=1.4, drawstyle="steps-post")
    mark_outcomes(ax, time, near["us"], 0.96, transform=tall)
    ax.set_title("The first trials", loc="left")
    ax.margins(y=0.15)


def _draw_trials(ax: Axes, trials: pd.DataFrame, colour_of: dict[str, ColorType]) -> None:
    """Each cue has a marker of its own."""
    cues = trials["trial_type"].str.rpartition(",")[0]
    groups = trials.groupby(cues if cues.nunique() <= _MOST_MARKERS else cues.str[:0], sort=False)
    for (cue, own), marker in zip(groups, cycle(".x+1sd"), strict=False):
        for name, colour in colour_of.items():
            if (values := own[f"dopamine_at_{name}"].astype(float)).notna().any():
                label = f"at the {name}" if groups.ngroups == 1 else f"{cue}: at the {name}"
                ax.plot(own.index + 1, values, marker, color=colour, ms=5, label=label)
    ax.axhline(0, color=FAINT, lw=0.8, zorder=0)
    ax.set_xlabel("Trial")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title("By trial", loc="left")

"""Dopamine predicted for a recording."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lstmtd_service.figures.style import FAINT, INK, caption, colours, grid, styled
from lstmtd_service.formats.thinning import extremes

_CLOSE_UP_TRIALS, _MOST_POINTS = 6, 4000


@styled
def draw_prediction(prediction: Mapping[str, Any]) -> Figure:
    """The whole recording, its first trials up close, and each trial's responses."""
    steps = pd.DataFrame(dict(prediction["steps"]), dtype=float)
    trials = pd.DataFrame(dict(prediction["trials"]))
    figure, ((whole,), (close,), (by_trial,)) = grid(3, 1, 10, 2.1)
    blue, orange = colours(range(2)).values()

    thin = steps.iloc[extremes(steps["dopamine"].to_numpy(), _MOST_POINTS)]
    whole.plot(thin["time_s"], thin["dopamine"], color=blue, lw=0.7, drawstyle="steps-post")
    state = "networks that go on learning" if prediction["learn"] else "frozen networks"
    whole.set_title(f"Dopamine predicted by {state}", loc="left")

    end = trials["onset_s"].iloc[_CLOSE_UP_TRIALS] if len(trials) > _CLOSE_UP_TRIALS else np.inf
    near = steps[steps["time_s"] < end][:_MOST_POINTS]
    time, shading = near["time_s"], {"step": "post", "lw": 0}
    tall = close.get_xaxis_transform()
    close.fill_between(
        time, near["cs"], transform=tall, color=FAINT, alpha=0.45, label="cue", **shading
    )
    band = near["dopamine_q25"], near["dopamine_q75"]
    close.fill_between(time, *band, color=blue, alpha=0.25, label="quartiles", **shading)
    close.plot(time, near["dopamine"], color=blue, lw=1.4, drawstyle="steps-post")
    paid = time[near["us"] > 0]
    close.plot(paid, [0.96] * len(paid), "v", color=INK, transform=tall, label="reward")
    close.set_title("The first trials", loc="left")
    close.margins(y=0.15)
    for ax in whole, close:
        ax.set(xlabel="Time on the recording's clock (s)", ylabel="Dopamine, δ", xmargin=0)

    numbers = np.arange(1, len(trials) + 1)
    for name, colour in ("cue", blue), ("reward", orange):
        values = trials[f"dopamine_at_{name}"].astype(float)
        by_trial.plot(numbers, values, ".", color=colour, label=f"at the {name}")
    by_trial.axhline(0, color=FAINT, lw=0.8, zorder=0)
    by_trial.set(xlabel="Trial", ylabel="Dopamine, δ")
    by_trial.set_title("By trial", loc="left")
    for ax in close, by_trial:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=3, fontsize=9)
    figure.align_ylabels()
    caption(figure, f"Lines and points are medians over {prediction['population']}.")
    return figure

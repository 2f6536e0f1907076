"""Learning curves."""

import pandas as pd
from matplotlib.figure import Figure

from lstmtd_service.figures.style import FAINT, MODELS, colours, grid, legend, styled

_TITLES = {
    "dopamine_at_cue": "Dopamine at cue",
    "dopamine_at_reward": "Dopamine at reward",
    "prediction_error": "Squared prediction error",
    "criterion": "Share meeting criterion",
}


@styled
def draw_curves(table: pd.DataFrame) -> Figure:
    """Means over networks, with a row for each model. Dotted lines part the phases of a chain."""
    models = list(table["model"].unique()) or ["lstm"]
    measures = [name for name in _TITLES if table[name].notna().any()] or list(_TITLES)
    measures = measures[:2] if len(models) > 1 else measures
    phases = sorted(set(table["phase_start"]) - {0})
    colour_of = colours(table["label"])
    figure, axes = grid(
        len(models), len(measures), height=1.8 if len(models) > 1 else 2.8, sharex=True
    )
    for row, model in zip(axes, models, strict=True):
        row[0].set_ylabel(MODELS[model] if len(table) else "")
        for ax, measure in zip(row, measures, strict=True):
            ax.axhline(0, color=FAINT, lw=0.8)
            for label, line in table[table["model"] == model].groupby("label", sort=False):
                ax.plot(line["block"], line[measure], color=colour_of[label], lw=1.2)
            for start in phases:
                ax.axvline(start + 0.5, color="gray", ls=":", lw=1)
            # A few diverging networks can carry a mean far from any reward's size.
            low, high = ax.get_ylim()
            ax.set_ylim(max(low, -2), min(high, 3))
            if not table.loc[table["model"] == model, measure].notna().any():
                ax.text(0.5, 0.7, "No values", ha="center", transform=ax.transAxes)
            elif not phases:
                ax.set_xscale("log")
                ax.xaxis.set_major_formatter("{x:g}")
                ax.xaxis.set_minor_formatter("")
    for top, bottom, measure in zip(axes[0], axes[-1], measures, strict=True):
        top.set_title(_TITLES[measure])
        bottom.set_xlabel("Block")
    figure.align_ylabels()
    legend(figure, colour_of)
    return figure

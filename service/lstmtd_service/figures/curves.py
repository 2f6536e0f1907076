"""Learning curves."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from lstmtd_service.figures.style import (
    FAINT,
    MODELS,
    caption,
    colours,
    grid,
    grouped,
    legend,
    styled,
)
from lstmtd_service.formats.datasets import ALL_TRIALS
from lstmtd_service.formats.thinning import extremes

_TITLES = {
    "dopamine_at_cue": "Dopamine at cue",
    "dopamine_at_trial_start": "Dopamine at trial start",
    "dopamine_at_reward": "Dopamine at reward",
    "prediction_error": "Squared prediction error",
    "criterion": "Share meeting criterion",
}
_MOST_LINES, _MOST_POINTS = 24, 5000


class CurveSet(NamedTuple):
    """One condition's curves, and where they go in a figure."""

    curves: Mapping[str, Any]  # in the form of `schemas.Curves`
    model: str
    label: str
    blocks_before: int = 0  # in earlier phases
    phase: str = ""
    caveat: str = ""


class _Line(NamedTuple):
    model: str
    label: str
    measure: str
    blocks: Any
    centre: Any
    band: list[Any]  # the quartiles, if there are any


@styled
def draw_curves(sets: Sequence[CurveSet]) -> Figure:
    """A row for each model. Dotted lines part the phases of a chain."""
    models = list(dict.fromkeys(item.model for item in sets))
    by_type = any(len(item.curves["trial_types"]) != 1 for item in sets)
    lines = [line for item in sets for line in _lines(item, by_type)]
    measures = [name for name in _TITLES if any(line.measure == name for line in lines)]
    if len(models) > 1:
        measures = [name for name in measures if name.startswith("dopamine")]
    measures = measures or ["dopamine_at_cue", "dopamine_at_reward"]
    labels = list(dict.fromkeys(line.label for line in lines if line.measure in measures))
    colour_of = colours(labels[:_MOST_LINES])
    phases = {item.blocks_before: item.phase for item in sets if item.blocks_before}

    height = 1.8 if len(models) > 1 else 2.8
    figure, axes = grid(len(models), len(measures), height=height, sharex=True)
    for row, model in zip(axes, models, strict=True):
        row[0].set_ylabel(MODELS[model])
        for ax, measure in zip(row, measures, strict=True):
            ax.axhline(0, color=FAINT, lw=0.8)
            own = [line for line in lines if (line.model, line.measure) == (model, measure)]
            for line in (line for line in own if line.label in colour_of):
                colour = colour_of[line.label]
                ax.plot(line.blocks, line.centre, color=colour, lw=1.2)
                if line.band:
                    ax.fill_between(line.blocks, *line.band, color=colour, alpha=0.18, lw=0)
            for start in phases:
                ax.axvline(start + 0.5, color="gray", ls=":", lw=1)
            if not own:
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

    text = _caption(sets)
    if phases:
        starts = (f"{name} after block {start:,}" for start, name in sorted(phases.items()))
        text += f" Dotted lines: {'; '.join(starts)}."
    if len(labels) > _MOST_LINES:
        text += f" Only the first {_MOST_LINES} of {len(labels)} curves are drawn."
    caption(figure, text)
    return figure


def _lines(item: CurveSet, by_type: bool) -> Iterator[_Line]:
    """With several trial types, each has its own dopamine: their mean is a response to nothing."""
    groups = [(name, dict(own)) for name, own in item.curves["trial_types"].items() if by_type]
    drawn: set[str] = set()
    for name, measures in [*groups, (ALL_TRIALS if by_type else "", dict(item.curves))]:
        label = ", ".join(filter(None, (item.label, name)))
        for measure, means in measures["mean"].items():
            spread = measure in (measures["median"] or {})
            centre = np.array(measures["median"][measure] if spread else means, float)
            if np.isfinite(centre).any() and not (measure in drawn and name == ALL_TRIALS):
                drawn.add(measure)
                kept = extremes(centre, _MOST_POINTS)
                sides = ("lower_quartile", "upper_quartile") if spread else ()
                band = [np.array(measures[side][measure], float)[kept] for side in sides]
                blocks = np.asarray(item.curves["block"])[kept] + item.blocks_before
                yield _Line(item.model, label, measure, blocks, centre[kept], band)


def _caption(sets: Sequence[CurveSet]) -> str:
    statistics = {item.curves["statistic"] for item in sets}
    text = "Lines are medians over networks, and bands quartiles"
    if "mean" in statistics:
        means = "means over networks, in bins of blocks"
        text = f"Lines are {means}" if len(statistics) == 1 else f"{text}; without a band, {means}"

    def population(item: CurveSet) -> str:
        used, total = item.curves["networks_used"], item.curves["networks_total"]
        first, last = (used[0], used[-1]) if len(used) else (0, 0)
        count = f"{first:,} of {total:,} networks"
        count += f", falling to {last:,} as they stop" if last < first else ""
        return ", ".join(filter(None, (count, item.caveat)))

    names = (", ".join(filter(None, (MODELS[s.model], s.label, s.phase))) for s in sets)
    return f"{text}. {grouped(dict(zip(names, map(population, sets), strict=True)))}"

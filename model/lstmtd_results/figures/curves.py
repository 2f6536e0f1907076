"""Learning curves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Unpack

import numpy as np
from matplotlib.figure import Figure

from lstmtd_model.arrays import Array
from lstmtd_model.specs.model import ModelInfo
from lstmtd_results.datasets import ALL_TRIALS
from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import FAINT, Sheet, grouped, joined, styled
from lstmtd_results.naming import noted
from lstmtd_results.schemas import Curves, Measures
from lstmtd_results.thinning import extremes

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

    curves: Curves
    model: ModelInfo
    label: str
    blocks_before: int = 0  # in earlier phases
    phase: str = ""
    caveat: str = ""
    phase_number: int = 1
    diverged: int = 0
    note: str = ""  # the model's
    block_s: float | None = None


class _Line(NamedTuple):
    model: str
    label: str
    measure: str
    blocks: Array
    centre: Array
    band: list[Array]  # the quartiles, if there are any


@styled
def draw_curves(sets: Sequence[CurveSet], **look: Unpack[Look]) -> Figure:
    """A row for each model. Dotted lines part the phases of a chain."""
    sheet, models = Sheet(look), list(dict.fromkeys(item.model.title for item in sets))
    if sheet.has_colours and len(models) > 1 and not any(item.label for item in sets):
        sets = [item._replace(label=item.model.title) for item in sets]
    by_type = any(len(item.curves.trial_types) != 1 for item in sets)
    lines = [line for item in sets for line in _lines(item, by_type)]
    measures = [name for name in _TITLES if any(line.measure == name for line in lines)]
    if len(models) > 1:
        measures = [name for name in measures if name.startswith("dopamine")]
    measures = sheet.signals(measures or ["dopamine_at_cue", "dopamine_at_reward"], _TITLES)
    labels = list(dict.fromkeys(line.label for line in lines if line.measure in measures))
    colour_of = sheet.colours(labels[:_MOST_LINES])
    phases = {item.blocks_before: item.phase for item in sets if item.blocks_before}

    height = 1.8 if len(models) > 1 else 2.8
    axes = sheet.grid(len(models), len(measures), height=height, sharex=True)
    for row, model in zip(axes, models, strict=True):
        row[0].set_ylabel(model)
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
        stopping = any(len(set(item.curves.networks_used)) > 1 for item in sets)
        among = "\namong those still training" if stopping and measure == "criterion" else ""
        top.set_title(_TITLES[measure] + among)
        bottom.set_xlabel("Block")
    sheet.legend(colour_of)

    text = f"{_caption(sets)} {noted(item.note for item in sets)}".strip()
    if phases:
        starts = (f"{name} after block {start:,}" for start, name in sorted(phases.items()))
        text += f" Dotted lines: {'; '.join(starts)}."
    if len(labels) > _MOST_LINES:
        text += f" Only the first {_MOST_LINES} of {len(labels)} curves are drawn."
    return sheet.finish(text)


def _lines(item: CurveSet, by_type: bool) -> Iterator[_Line]:
    """With several trial types, each has its own dopamine: their mean is a response to nothing."""
    groups: list[tuple[str, Measures]] = [*item.curves.trial_types.items()] if by_type else []
    drawn: set[str] = set()
    for name, measures in [*groups, (ALL_TRIALS if by_type else "", item.curves)]:
        label = joined(item.label, name)
        for measure, values in (measures.mean | (measures.median or {})).items():
            centre = np.array(values, float)
            if np.isfinite(centre).any() and not (measure in drawn and name == ALL_TRIALS):
                drawn.add(measure)
                kept = extremes(centre, _MOST_POINTS)
                sides = measures.lower_quartile or {}, measures.upper_quartile or {}
                band = [np.array(side[measure], float)[kept] for side in sides if measure in side]
                blocks = np.asarray(item.curves.block)[kept] + item.blocks_before
                yield _Line(item.model.title, label, measure, blocks, centre[kept], band)


def _caption(sets: Sequence[CurveSet]) -> str:
    statistics = {item.curves.statistic for item in sets}
    text = "Lines are medians over networks, and bands quartiles"
    if "mean" in statistics:
        means = "means over networks, in bins of blocks"
        text = f"Lines are {means}" if len(statistics) == 1 else f"{text}; without a band, {means}"

    def population(item: CurveSet) -> str:
        used, total = item.curves.networks_used, item.curves.networks_total
        first, last = (used[0], used[-1]) if len(used) else (0, 0)
        count = f"{first:,} of {total:,} networks"
        count += f", falling to {last:,} as they stop" if last < first else ""
        if len({own.block_s for own in sets}) > 1:  # which the shared axis would hide
            count += f", in blocks of {item.block_s:,.0f} s"
        return joined(count, f"{item.diverged:,} diverged" if item.diverged else "", item.caveat)

    names = (joined(s.model.title, s.label, s.phase) for s in sets)
    return f"{text}. {grouped(dict(zip(names, map(population, sets), strict=True)))}"

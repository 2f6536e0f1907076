"""A design as a timeline."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lstmtd_model.condition import Condition
from lstmtd_model.design import TrialKind
from lstmtd_model.sweep import MOST_DESIGNS, Point
from lstmtd_service.figures.style import INK, caption, colours, grid, styled
from lstmtd_service.naming import describe

_MOST_PANELS = MOST_DESIGNS - 1
_MOST_BARS = 50  # each is an object of its own, which makes many slow


@styled
def draw_designs(phases: list[list[Point]]) -> Figure:
    """A panel for each trial type of each task of each phase."""
    panels = []
    for number, points in enumerate(phases, 1):
        for values, condition in points:
            place = [f"Phase {number}" if len(phases) > 1 else "", describe(values)]
            for name, kind in condition.design.types.items():
                title = ": ".join(dict.fromkeys(filter(None, (*place, name))))
                panels.append((title, condition, kind))
    shown = panels[:_MOST_PANELS]
    height = 0.8 + 0.25 * max(len(condition.design.cues) for _, condition, _ in shown)
    figure, axes = grid(len(shown), 1, 7, height, sharex=True)
    for (ax,), (title, condition, kind) in zip(axes, shown, strict=True):
        design, seconds = condition.design, condition.clock.seconds
        gaps = [gap for gap, _ in design.sequence] or [design.shortest_gap, design.longest_gap]
        spread = f"gaps of {seconds(min(gaps)):g} to {seconds(max(gaps)):g} s"
        ax.set_title(f"{title}\n", loc="left", fontsize=11, linespacing=0.9)
        ax.set_title(
            f"{kind.share:.0%} of trials; {spread}", loc="right", fontsize=9, weight="normal"
        )
        _draw_kind(ax, condition, kind)
    axes[-1, 0].set_xlabel("Time in the trial (s)")
    if len(panels) > len(shown):
        caption(figure, f"There are more trial types and tasks than these first {len(shown)}.")
    return figure


def _draw_kind(ax: Any, phase: Condition, kind: TrialKind) -> None:
    """A cue is as dark as it is likely to be on, and a reward as tall as it is likely."""
    cues, step_s = phase.design.cues, phase.clock.step_s
    spans: dict[Any, float] = defaultdict(float)
    rewards: dict[int, float] = defaultdict(float)
    for trial, probability in kind.outcomes:
        for span in trial.spans:
            spans[span] += probability
        for step, _ in trial.rewards:
            rewards[step] += probability
    colour_of = colours(range(len(cues)))
    for cue, colour in colour_of.items():
        own = {(on, off): p for (which, on, off), p in spans.items() if which == cue}
        if bars := [(on * step_s, (off - on) * step_s) for on, off in own]:
            shades = [(colour, min(1, 0.1 + probability)) for probability in own.values()]
            ax.broken_barh(bars, (-cue - 0.35, 0.7), facecolors=shades, lw=0)
    floor = -len(cues) - 0.4
    ax.axhline(floor, color="gray", lw=0.5)
    times = [step * step_s for step in rewards]
    heights = 0.8 * np.array(list(rewards.values())) / max(rewards.values(), default=1)
    if len(times) <= _MOST_BARS:
        ax.bar(times, heights, step_s, floor, align="edge", color=INK, ec="white", lw=0.5)
    else:
        ax.vlines(times, floor, floor + heights, color=INK)
    names = [*cues, f"reward ({sum(rewards.values()):.2g} a trial)"]
    ax.set_yticks(range(0, -len(names), -1), names)
    ax.set_ylim(floor - 0.1, 0.5)
    ax.use_sticky_edges = False

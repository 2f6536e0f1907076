"""A design as a timeline."""

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

from lstmtd_model.condition import Condition
from lstmtd_model.design import TrialKind
from lstmtd_service.figures.style import INK, colours, grid, styled


@styled
def draw_designs(phases: list[Condition]) -> Figure:
    """A panel for each trial type of each phase."""
    panels = [
        (f"Phase {number}: " if len(phases) > 1 else "", phase, name, kind)
        for number, phase in enumerate(phases, 1)
        for name, kind in list(phase.design.types.items())[:24]
    ]
    height = 0.65 + 0.25 * max(len(phase.design.cues) for phase in phases)
    figure, axes = grid(len(panels), 1, 7, height, sharex=True)
    for (ax,), (prefix, phase, name, kind) in zip(axes, panels, strict=True):
        design, seconds = phase.design, phase.clock.seconds
        longest = design.shortest_gap + len(design.gap_probabilities) - 1
        gaps = f"gaps of {seconds(design.shortest_gap):g} to {seconds(longest):g} s"
        ax.set_title(f"{prefix}{name}", loc="left", fontsize=11)
        ax.set_title(
            f"{kind.share:.0%} of trials; {gaps}", loc="right", fontsize=9, weight="normal"
        )
        _draw_kind(ax, phase, kind)
    axes[-1, 0].set_xlabel("Time in the trial (s)")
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
    for (cue, on, off), probability in spans.items():
        bar = [(on * step_s, (off - on) * step_s)], (-cue - 0.35, 0.7)
        ax.broken_barh(*bar, color=colour_of[cue], alpha=min(1, 0.1 + probability), lw=0)
    floor = -len(cues) - 0.4
    ax.axhline(floor, color="gray", lw=0.5)
    for step, probability in rewards.items():
        height = 0.8 * probability / max(rewards.values())
        ax.bar(step * step_s, height, step_s, floor, align="edge", color=INK, ec="white", lw=0.5)
    names = [*cues, f"reward ({sum(rewards.values()):.2g} a trial)"]
    ax.set_yticks(range(0, -len(names), -1), names)
    ax.set_ylim(floor - 0.1, 0.5)
    ax.use_sticky_edges = False

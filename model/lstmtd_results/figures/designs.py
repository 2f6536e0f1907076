"""A design as a timeline."""

from collections import defaultdict
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from lstmtd_model.specs.experiment import Swept
from lstmtd_model.studies.phases import MOST_TASKS
from lstmtd_model.tasks.design import TrialOutcomes
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import AVERSIVE, INK, Sheet, styled
from lstmtd_results.naming import describe

_MOST_PANELS = MOST_TASKS - 1
_MOST_BARS = 50  # each is an object of its own, which makes many slow


@styled
def draw_designs(phases: list[list[tuple[Swept, ResolvedTask]]], **look: Unpack[Look]) -> Figure:
    """A panel for each trial type of each task of each phase."""
    sheet, panels = Sheet(look), []
    for number, points in enumerate(phases, 1):
        for values, task in points:
            place = [f"Phase {number}" if len(phases) > 1 else "", describe(values)]
            for name, kind in task.design.types.items():
                title = ": ".join(dict.fromkeys(filter(None, (*place, name))))
                panels.append((title, task, kind))
    names = sheet.signals([*dict.fromkeys(title for title, _, _ in panels)])
    shown = [panel for panel in panels if panel[0] in names][:_MOST_PANELS]
    colour_of = sheet.colours(cue for _, task, _ in shown for cue in task.design.cues)
    height = 0.8 + 0.25 * max(len(task.design.cues) for _, task, _ in shown)
    axes = sheet.grid(len(shown), 1, 7, height, sharex=True)
    for (ax,), (title, task, kind) in zip(axes, shown, strict=True):
        design, seconds = task.design, task.clock.seconds
        gaps = [gap for gap, _ in design.sequence] or [design.shortest_gap, design.longest_gap]
        spread = f"gaps of {seconds(min(gaps)):g} to {seconds(max(gaps)):g} s"
        ax.set_title(title, loc="left", pad=18)
        about = f"{kind.share:.0%} of trials; {spread}"
        if rate := task.spec.background_rewards_per_s:
            about += f", with {rate:g} rewards a second"
        if not (kind.typical.spans or kind.typical.rewards):
            about += f"; blank for {seconds(kind.typical.length):g} s"
        ax.annotate(about, (0, 1), (0, 5), "axes fraction", "offset points", fontsize="small")
        _draw_type(ax, task, kind, colour_of)
    axes[-1, 0].set_xlabel("Time in the trial (s)")
    more = f"There are more trial types and tasks than these first {len(shown)}."
    return sheet.finish(more if len(names) > len(shown) else "")


def _draw_type(
    ax: Axes, task: ResolvedTask, kind: TrialOutcomes, colour_of: dict[str, ColorType]
) -> None:
    """A cue is as dark as it is likely to be on, and a reward as tall as it is likely."""
    cues, step_s = task.design.cues, task.step_s
    spans: dict[tuple[int, int, int], float] = defaultdict(float)
    rewards: dict[tuple[int, float], float] = defaultdict(float)
    for trial, probability in kind.outcomes:
        for span in trial.spans:
            spans[span] += probability
        for reward in trial.rewards:
            rewards[reward] += probability
    for cue, colour in enumerate(map(colour_of.__getitem__, cues)):
        own = {(on, off): p for (which, on, off), p in spans.items() if which == cue}
        if bars := [(on * step_s, (off - on) * step_s) for on, off in own]:
            shades = [
                (colour, min(1, 0.1 / len(own) + probability)) for probability in own.values()
            ]
            ax.broken_barh(bars, (-cue - 0.35, 0.7), facecolors=shades, lw=0)
    floor = -len(cues) - 0.4
    ax.axhline(floor, color="gray", lw=0.5)
    times = [step * step_s for step, _ in rewards]
    colours = [INK if size > 0 else AVERSIVE for _, size in rewards]
    heights = 0.8 * np.array(list(rewards.values())) / max(rewards.values(), default=1)
    if len(times) <= _MOST_BARS:
        ax.bar(times, heights, step_s, floor, align="edge", color=colours, ec="white", lw=0.5)
    else:
        ax.vlines(times, floor, floor + heights, color=colours)
    for size, step in {size: step for step, size in sorted(rewards)}.items():
        if size != 1:
            label = f" size {size:g}".replace("-", "−") + (", aversive" if size < 0 else "")
            ax.text((step + 1) * step_s, floor + 0.15, label, fontsize="small")
    names = [*cues, f"outcome ({sum(rewards.values()):.2g} a trial)"]
    ax.set_yticks(range(0, -len(names), -1), names)
    ax.set_ylim(floor - 0.1, 0.5)
    ax.use_sticky_edges = False

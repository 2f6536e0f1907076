"""One network's recorded training signals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from lstmtd_results.figures.style import FAINT, Sheet, draw_line, mark_outcomes, styled
from lstmtd_results.schemas import Trace
from lstmtd_results.thinning import extremes


@styled
def draw_traces(traces: Sequence[Trace]) -> Figure:
    sheet = Sheet({})
    axes = sheet.grid(len(traces), 1, 10, 1.8, sharey=True)
    colour_of = sheet.colours(s.name for s in traces[0].model.signals if s.drawn and not s.axis)
    for (ax,), trace in zip(axes, traces, strict=True):
        time, tall = np.asarray(trace.time_s), ax.get_xaxis_transform()
        on = np.max(trace.cs, axis=1)
        ax.fill_between(time, on, transform=tall, step="post", color=FAINT, alpha=0.45, lw=0)
        mark_outcomes(ax, time, trace.us, 0.96, transform=tall)
        for name, colour in colour_of.items():
            kept = extremes(values := np.asarray(trace.signals[name], float), 4000)
            draw_line(ax, time[kept], values[kept], color=colour, lw=1.2, label=name)
        part = "" if trace.part == "block" else f", {trace.part} trials"
        ax.set_title(f"Network {trace.network_id}, block {trace.block}{part}", loc="left")
        ax.margins(0, 0.15)
    axes[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=5, fontsize="small")
    axes[-1, 0].set_xlabel("Time in the block (s)")
    return sheet.finish()

"""One network's recorded training signals."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from lstmtd_service.figures.style import FAINT, INK, colours, grid, styled
from lstmtd_service.formats.thinning import extremes


@styled
def draw_traces(traces: Sequence[Mapping[str, Any]]) -> Figure:
    figure, axes = grid(len(traces), 1, 10, 1.8, sharey=True)
    colour_of = colours(["dopamine", "prediction"])
    for (ax,), trace in zip(axes, traces, strict=True):
        time, tall = trace["time_s"], ax.get_xaxis_transform()
        on = trace["cs"].max(axis=1)
        ax.fill_between(time, on, transform=tall, step="post", color=FAINT, alpha=0.45, lw=0)
        paid = time[trace["us"] > 0]
        ax.plot(paid, [0.96] * len(paid), "v", color=INK, transform=tall)
        for name in (name for name in colour_of if name in trace["signals"]):
            kept = extremes(values := trace["signals"][name], 4000)
            ax.plot(time[kept], values[kept], color=colour_of[name], lw=1.2, label=name)
        part = "" if trace["part"] == "block" else f", {trace['part']} trials"
        ax.set_title(f"Network {trace['network_id']}, block {trace['block']}{part}", loc="left")
        ax.margins(0, 0.15)
    axes[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, fontsize=9)
    axes[-1, 0].set_xlabel("Time in the block (s)")
    return figure

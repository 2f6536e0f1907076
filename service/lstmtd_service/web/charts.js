// Line charts that follow their box's width and the page's colours.
import { el } from "./dom.js";

const colour = (name, alpha = "") => () => getComputedStyle(document.documentElement).getPropertyValue(name).trim() + alpha;
// A model that is driven by events has values with none beside them, which no line would show.
const alone = ({ data }, series) => {
  const values = data[series];
  const found = [...values.keys()].filter((k) => values[k] != null && values[k - 1] == null && values[k + 1] == null);
  return found.length ? found : null;
};
export const line = (name, more) => ({ stroke: colour(name), width: 2, points: { show: false, size: 7, fill: colour(name), filter: alone }, ...more });
export const UNIT_RANGE = { range: [-0.03, 1.03] };
export const FROM_ZERO = { range: (_, low, high) => uPlot.rangeNum(Math.min(low, 0), Math.max(high, 0), 0.1, true) };
export const edge = { width: 0, points: { show: false } };
export const band = (upper, lower) => ({ series: [upper, lower], fill: colour("--accent", "33") });

export function chart(title, xLabel, series, signal, { bands = [], height = 230, x = {}, y = {}, marks } = {}) {
  const box = el("div", { role: "img", ariaLabel: title });
  const axis = { stroke: colour("--dim"), grid: { stroke: colour("--rule"), width: 1 }, ticks: { show: false } };
  const plot = new uPlot(
    {
      width: 300,
      height,
      series: [{}, ...series],
      bands,
      scales: { x: { time: false, ...x }, y },
      axes: [{ ...axis, label: xLabel, labelSize: 18, size: 28, labelFont: "12px system-ui" }, { ...axis, size: 46 }],
      legend: { show: false },
      cursor: { show: false },
      hooks: { drawAxes: marks ? [(plot) => drawStimuli(plot, marks())] : [] },
    },
    [[], ...series.map(() => [])],
    box,
  );
  const observer = new ResizeObserver(() => plot.setSize({ width: box.clientWidth || 300, height }));
  observer.observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(), { signal });
  signal.addEventListener("abort", () => (observer.disconnect(), plot.destroy()));
  return { element: el("div", {}, el("h3", {}, title), box), show: (...columns) => plot.setData(columns) };
}

// The cue as a tint, and each outcome as an upright line, dashed if it is aversive.
function drawStimuli(plot, { cs = [], us = [] } = {}) {
  const { ctx, bbox, data: [times] } = plot;
  const left = (step) => Math.round(plot.valToPos(times[Math.min(step, times.length - 1)], "x", true));
  ctx.save();
  times.forEach((_, step) => {
    ctx.fillStyle = colour("--dim", "26")();
    if (cs[step]) ctx.fillRect(left(step), bbox.top, left(step + 1) - left(step), bbox.height);
    ctx.fillStyle = colour("--bad")();
    const dash = us[step] < 0 ? 5 * devicePixelRatio : bbox.height;
    for (let top = 0; us[step] && top < bbox.height; top += 2 * dash) {
      ctx.fillRect(left(step) - devicePixelRatio, bbox.top + top, 2 * devicePixelRatio, dash);
    }
  });
  ctx.restore();
}

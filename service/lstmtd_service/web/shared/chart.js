// A line chart with a legend that gives the values under the pointer. It follows its box and the colour scheme.
import { html, useEffect, useRef } from "./view.js";

const STRIP = 9; // pixels above the plot for each cue, and for the outcomes
export const MOST_LINES = 8;
const colour =
  (name, alpha = "") =>
  () =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + alpha;

// A model that is driven by events has values with none beside them, which no line would show.
function alone({ data }, series) {
  const values = data[series];
  const beside = (k, step) =>
    values[k + step] === undefined && k + step >= 0 && k + step < values.length
      ? beside(k + step, step)
      : values[k + step];
  const found = [...values.keys()].filter((k) => values[k] != null && beside(k, -1) == null && beside(k, 1) == null);
  return found.length ? found : null;
}

const shown = (_, value) => (value == null ? "–" : String(Number(value.toPrecision(value % 1 ? 3 : 12))));
const edge = { width: 0, class: "unlisted", points: { show: false } };

function optionsFor({ lines, x, y, fixedRange, cues = [] }, stimuli) {
  const [series, bands] = [[{ label: x, value: (_, value) => value ?? "–" }], []];
  lines.forEach((line, place) => {
    const name = line.faint ? "dim" : `line${place % MOST_LINES}`;
    const points = { show: false, size: 7, fill: colour(name), filter: alone };
    series.push({
      label: line.label,
      value: shown,
      stroke: colour(name),
      width: line.faint ? 1 : 2,
      dash: line.faint ? [4, 4] : [],
      points,
    });
    if (line.upper) bands.push({ series: [series.push(edge) - 1, series.push(edge) - 1], fill: colour(name, "33") });
  });
  const axis = {
    stroke: colour("dim"),
    grid: { stroke: colour("rule"), width: 1 },
    ticks: { show: false },
    labelSize: 18,
    labelFont: "12px system-ui",
  };
  // Noise about 0 must not be magnified into an effect.
  const range =
    fixedRange ?? ((_, low, high) => uPlot.rangeNum(Math.min(low ?? 0, -0.05), Math.max(high ?? 0, 0.2), 0.1, true));
  return {
    series,
    bands,
    padding: [stimuli.current ? 8 + STRIP * (1.5 + cues.length) : 10, 12, 0, 0],
    scales: { x: { time: false }, y: { range } },
    axes: [
      { ...axis, label: x, size: 28 },
      { ...axis, label: y, size: 46 },
    ],
    cursor: { y: false, points: { show: false } },
    hooks: { drawAxes: [(plot) => stimuli.current && drawStimuli(plot, stimuli.current, cues)] },
  };
}

// Each line has a `label`, `x` and `y`, and perhaps `lower` and `upper`, or is `faint`.
export function Chart(given) {
  const { title, lines, x, y, cues, height = 230 } = given;
  const [box, plot, stimuli] = [useRef(), useRef(), useRef()];
  stimuli.current = given.stimuli;
  const shape = JSON.stringify([lines.map((line) => [line.label, Boolean(line.upper)]), x, y, cues]);
  useEffect(() => {
    const size = () => ({ width: box.current?.clientWidth || 300, height });
    const own = (plot.current = new uPlot({ ...optionsFor(given, stimuli), ...size() }, null, box.current));
    const [observer, scheme] = [
      new ResizeObserver(() => own.setSize(size())),
      matchMedia("(prefers-color-scheme: dark)"),
    ];
    observer.observe(box.current);
    const redraw = () => own.redraw();
    scheme.addEventListener("change", redraw);
    return () => (observer.disconnect(), scheme.removeEventListener("change", redraw), own.destroy());
  }, [shape]);
  useEffect(() => {
    const tables = lines.map((line) => [line.x, line.y, ...(line.upper ? [line.upper, line.lower] : [])]);
    plot.current.setData(uPlot.join(tables));
  }, [shape, ...lines.flatMap((line) => [line.y, line.x])]);
  return html`<figure aria-label=${title}>
    <figcaption>${title}</figcaption>
    <div class="chart" ref=${box} />
  </figure>`;
}

// Above the plot, where they hide nothing: a bar for each cue, and ▼ or ✖ for each outcome.
function drawStimuli(plot, { cues: spans, rewards }, cues) {
  const [{ ctx, bbox }, strip] = [plot, STRIP * devicePixelRatio];
  const place = (seconds) => Math.min(plot.valToPos(seconds, "x", true), bbox.left + bbox.width);
  ctx.save();
  ctx.font = `${1.15 * strip}px system-ui`;
  ctx.textBaseline = "middle";
  for (const { cue, on_s, off_s } of spans) {
    const [left, width, top] = [place(on_s), place(off_s) - place(on_s), bbox.top - strip * (2.5 + cues.indexOf(cue))];
    ctx.fillStyle = colour("dim", "1c")();
    ctx.fillRect(left, bbox.top, width, bbox.height);
    ctx.fillStyle = colour("dim")();
    ctx.fillRect(left, top + 0.2 * strip, width, 0.6 * strip);
    ctx.textAlign = "right";
    ctx.fillText(cue, left - 0.4 * strip, top + 0.5 * strip, left - 0.4 * strip);
  }
  for (const { at_s, size } of rewards) {
    ctx.fillStyle = colour(size < 0 ? "bad" : "ink")();
    ctx.textAlign = "center";
    ctx.fillText(size < 0 ? "✖" : "▼", place(at_s), bbox.top - 0.7 * strip);
    ctx.textAlign = "left";
    if (size !== 1) ctx.fillText(size, place(at_s) + 0.7 * strip, bbox.top - 0.7 * strip);
  }
  ctx.restore();
}

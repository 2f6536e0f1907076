// The live probe: move the reward or the cue's end, and see the population answer. Nothing is stored.
import { ask } from "./api.js";
import { band, chart, edge, FROM_ZERO, line, UNIT_RANGE } from "./charts.js";
import { coalesced, el, errorLine, field, reporting, section } from "./dom.js";

export function liveProbe(path, signal) {
  const [reward, cue] = [0, 1].map(() => el("input", { type: "range", min: 0, disabled: true }));
  const [rewardText, cueText, caption, error] = [el("span", {}, "Reward"), el("span", {}, "Cue"), el("p", { className: "dim" }), errorLine()];
  const omit = el("input", { type: "checkbox" });
  let condition, stimulus, end;
  const series = [edge, edge, line("--dim", { width: 1, dash: [4, 4] }), line("--accent")];
  const shape = { bands: [band(1, 2)], marks: () => stimulus, x: { range: (_, start) => [start, end ?? 1] } };
  const [charts, grid] = [new Map(), el("div", { className: "grid" })];

  const request = () => ({
    condition: condition?.index,
    networks: condition?.diverged === condition?.networks ? "all" : null,
    store: false,
    trials: [
      "normal",
      ...(reward.disabled ? [] : [{ name: "live", cs_duration_s: Number(cue.value), us_at_s: omit.checked ? [] : [Number(reward.value)] }]),
    ],
  });
  const summarise = () => ask(`${path}/probe-summaries`, { body: request(), signal });

  // The sliders start at the trial that the networks were trained on.
  async function calibrate() {
    const { time_s: times, trials: { normal } } = await summarise();
    const step = Number((times[1] - times[0]).toFixed(6));
    const steps = (index) => Math.round(times[index] / step);
    const [first, off] = normal.cs.includes(1) ? [steps(normal.cs.indexOf(1)), steps(normal.cs.lastIndexOf(1)) + 1] : [0, 0];
    const paid = normal.us.findIndex((size) => size !== 0);
    const at = paid < 0 ? off : steps(paid);
    const max = (Math.ceil(Math.max(2.5 * at, 1.5 * off, 10)) * step).toFixed(6);
    for (const [slider, value] of [[reward, at], [cue, off - first]]) Object.assign(slider, { step, max, value: value * step, disabled: false });
    omit.checked = paid < 0;
    end = 1.15 * max;
  }

  const draw = coalesced(
    reporting(error, async () => {
      if (!condition) return;
      const calibrating = reward.disabled;
      try {
        if (calibrating) await calibrate();
      } catch (failure) {
        if (failure.status !== 409) throw failure;
        caption.textContent = "The networks will answer once they have begun to train.";
        return;
      }
      rewardText.textContent = omit.checked ? "No reward" : `Reward at ${Number(reward.value)} s`;
      cueText.textContent = `Cue lasts ${Number(cue.value)} s`;
      const { time_s: times, trials: { normal, live }, population, titles, note } = await summarise();
      if (!live) return;
      stimulus = live;
      for (const [name, title] of Object.entries(titles)) {
        const y = name === "prediction" ? UNIT_RANGE : name === "dopamine" ? FROM_ZERO : {};
        if (!charts.has(title)) charts.set(title, chart(title, "Time from trial start (s)", series, signal, { ...shape, y }));
        const own = live.signals[name];
        charts.get(title).show(times, own.upper_quartile, own.lower_quartile, normal.signals[name].median, own.median);
      }
      grid.replaceChildren(...Object.values(titles).map((title) => charts.get(title).element));
      caption.textContent = `Median and quartiles of ${population}. Dashed: a normal trial. The tint is the cue, and the upright line the ${live.us.some((size) => size < 0) ? "aversive outcome (dashed)" : "reward"}. ${note}`;
    }),
  );

  const controls = [field(rewardText, reward), field(cueText, cue), el("label", {}, omit, "Omit the reward")];
  return {
    request,
    element: section(
      "Live probe",
      el("div", { className: "grid", oninput: draw }, controls),
      error,
      grid,
      caption,
    ),
    use(current) {
      if (current.index !== condition?.index) reward.disabled = cue.disabled = true;
      condition = current;
      return draw();
    },
  };
}

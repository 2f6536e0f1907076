// One experiment: its progress, curves, maps and files.
import { ask, download, isActive, progressOf, send, showFigure } from "./api.js";
import { band, chart, edge, line, UNIT_RANGE } from "./charts.js";
import { button, coalesced, describe, downloads, el, errorLine, field, figure, options, reporting, section, select, table } from "./dom.js";
import { liveProbe } from "./probe.js";

const MOST_LISTED = 500;

export async function experimentView(signal, id) {
  const path = `experiments/${id}`;
  let experiment = await ask(path, { signal });
  const [state, outcome, error] = [el("span", { role: "status" }), el("div"), errorLine()];
  const bar = el("progress", { max: 1, ariaLabel: "Progress" });
  const chosen = select([]);
  const condition = () => Number(chosen.value);
  const [probe, curves, map] = [liveProbe(path, signal), learningCurves(path, signal), overview(experiment, path, signal)];

  const refresh = coalesced(
    reporting(error, async () => {
      experiment = await ask(path, { signal });
      const { conditions, status } = experiment;
      state.textContent = [status, experiment.error, experiment.stalled, ...experiment.notes].filter(Boolean).join(". ");
      state.className = status;
      bar.hidden = cancel.hidden = !isActive(experiment);
      resume.hidden = status !== "cancelled" && status !== "failed";
      if (chosen.length !== conditions.length) {
        const before = chosen.value || 0;
        chosen.replaceChildren(...options(conditions.map((item) => [item.index, describe(item.values)])));
        chosen.value = before;
      }
      chosen.parentElement.hidden = conditions.length === 1;
      outcome.replaceChildren(outcomeTable(conditions));
      const current = conditions.find((item) => item.index === condition());
      await Promise.all([curves.show(condition()), probe.use(current), map?.show()]);
    }),
  );
  const follow = reporting(error, async () => {
    for await (const event of progressOf(id, signal)) {
      bar.value = event.progress;
      refresh();
    }
  });
  const act = (name) => reporting(error, () => send(`${path}/${name}`, { method: "POST" }).then(() => void follow()));
  const [cancel, resume] = [button("Cancel", act("cancel")), button("Resume", act("resume"))];
  const remove = reporting(error, async () => {
    if (!confirm("Delete this experiment, with its networks and your own probes and predictions of it?")) return;
    await send(path, { method: "DELETE" });
    location.hash = "#/experiments";
  });
  cancel.hidden = resume.hidden = true;
  chosen.onchange = refresh;
  const conditionField = field("Condition", chosen);
  follow();
  return [
    el("h1", {}, experiment.name ?? experiment.id),
    el("div", { className: "row" }, state, bar, cancel, resume, conditionField),
    error,
    probe.element,
    section("Learning", outcome, curves.element),
    map?.element ?? "",
    files(path, condition, probe.request, remove),
  ];
}

function outcomeTable(conditions) {
  const of = (count, item) => (count == null ? null : `${count} of ${item.networks}`);
  const rows = conditions
    .slice(0, MOST_LISTED)
    .map((c) => [describe(c.values) || "all", of(c.learned, c), of(c.reached_criterion, c), c.median_blocks_to_criterion, c.diverged]);
  return table(["Condition", "Learned", "Met criterion", "Median blocks", "Diverged"], rows);
}

function learningCurves(path, signal) {
  const titles = {
    dopamine_at_cue: "Dopamine at the cue",
    dopamine_at_trial_start: "Dopamine at the trial's start",
    dopamine_at_reward: "Dopamine at the reward",
    criterion: "Share meeting the criterion",
  };
  const series = [edge, edge, line("--accent", { width: 1.5 })];
  const charts = Object.entries(titles).map(([name, title]) => [name, chart(title, "Block", series, signal, { height: 180, bands: [band(1, 2)], y: name === "criterion" ? UNIT_RANGE : {} })]);
  const [type, caption] = [select([], { onchange: draw }), el("p", { className: "dim" })];
  const typeField = field("Trial type", type);
  let curves;

  function draw() {
    const own = curves.trial_types[type.value] ?? curves;
    for (const [name, { show, element }] of charts) {
      const measures = name === "criterion" ? curves : own;
      const centre = measures.median?.[name] ?? measures.mean[name];
      element.hidden = !centre || (centre.length > 0 && centre.every((value) => value == null));
      if (centre) show(curves.block, measures.upper_quartile?.[name] ?? centre, measures.lower_quartile?.[name] ?? centre, centre);
    }
    const [first = 0, last = 0] = [curves.networks_used[0], curves.networks_used.at(-1)];
    const statistic = curves.statistic === "median" ? "Median and quartiles" : "Mean";
    const pooled = own === curves ? ", over all trial types" : "";
    caption.textContent = `${statistic} of ${first} of ${curves.networks_total} networks${last < first ? `, falling to ${last}` : ""}${pooled}.`;
  }

  return {
    element: el("div", {}, typeField, el("div", { className: "grid" }, charts.map(([, { element }]) => element)), caption),
    async show(condition) {
      [curves] = (await ask(`${path}/curves`, { query: { condition, each: false }, signal })).items;
      const [names, before] = [Object.keys(curves.trial_types), type.value];
      if (names.join("\n") !== [...type.options].map((option) => option.value).join("\n")) type.replaceChildren(...options(names));
      if (names.includes(before)) type.value = before;
      typeField.hidden = names.length < 2;
      draw();
    },
  };
}

// A search's capacities, or a sweep's heat map over any two of its fields.
function overview({ spec }, path, signal) {
  const swept = Object.keys(spec.sweep);
  if (!spec.search && !swept.length) return null;
  const [image, error] = [figure(spec.search ? "Success by interval" : "Heat map of success"), errorLine()];
  const axes = [select(swept), select(swept, { onchange: () => show() })];
  axes[0].onchange = axes[1].onchange;
  axes[1].selectedIndex = Math.min(1, swept.length - 1);
  const show = coalesced(
    reporting(error, () => {
      const by = [...new Set(axes.map((axis) => axis.value))];
      return showFigure(image, `${path}/${spec.search ? "capacities" : "ranking"}`, { query: spec.search ? {} : { by }, signal });
    }),
  );
  const controls = !spec.search && swept.length > 1 && el("div", { className: "fields" }, field("Rows", axes[0]), field("Columns", axes[1]));
  return { show, element: section(spec.search ? "Capacity" : "Sweep", controls, error, image) };
}

function files(path, condition, probeRequest, remove) {
  const [methods, error] = [el("div"), errorLine()];
  const results = {
    "Live probe": () => [`${path}/probes`, { body: probeRequest() }],
    "Standard probes": () => [`${path}/probes`, { body: { ...probeRequest(), trials: null } }],
    "Learning curves": () => [`${path}/curves`, { query: { condition: condition() } }],
    "Learning curves by trial type": () => [`${path}/curves`, { query: { condition: condition(), by_trial_type: true } }],
    "Trial by trial": () => [`${path}/trials`, { query: { condition: condition() } }],
    "Training signals": () => [`${path}/traces`, { query: { condition: condition() } }],
  };
  const showMethods = async () => {
    const { text, references } = await ask(`${path}/methods`);
    methods.replaceChildren(...[text, ...references].map((paragraph) => el("p", {}, paragraph)));
  };
  const actions = [
    button("Whole experiment (zip)", reporting(error, () => download("experiment.zip", `${path}/bundle`))),
    button("Methods paragraph", reporting(error, showMethods)),
    button("Delete", remove),
  ];
  return section("Take it away", downloads(results), el("div", { className: "row" }, actions), error, methods);
}

// From an uploaded event table to its predicted dopamine.
import { ask, progressOf, showFigure } from "./api.js";
import { downloads, el, errorLine, field, figure, reporting, section, select, table } from "./dom.js";

const ENDINGS = [["", "as logged"], ["delay", "with the reward (delay)"], ["trace", "after 0.2 s (trace)"], ["extended", "after the reward (extended)"]];

export function recordingView(signal) {
  const file = el("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.nwb" });
  const [mapping, result, error] = [el("div"), el("div"), errorLine()];

  file.onchange = reporting(error, async () => {
    mapping.replaceChildren();
    result.replaceChildren();
    const [body] = file.files;
    if (!body) return;
    const found = await ask("recordings/inspections", { body, query: { filename: body.name }, signal });
    const { items: models } = await ask("models", { signal });
    mapping.replaceChildren(mappingForm(found, models, (...choices) => predict(body, ...choices)));
  });

  async function predict(body, query, method, kind) {
    const recording = await ask("recordings", { body, query: { ...query, filename: body.name }, signal });
    const notes = recording.notes.map((note) => el("p", {}, note));
    const leftOut = Object.entries(recording.left_out).map(([name, count]) => `${name} (${count})`);
    if (leftOut.length) notes.push(el("p", {}, `Left out: ${leftOut.join(", ")}.`));
    if (!recording[method]) throw new Error(recording.notes.join(" "));
    const { id } = await ask("experiments", { body: { ...recording[method], model: { kind } }, signal });
    const bar = el("progress", { max: 1, ariaLabel: "Training" });
    const output = section("Predicted dopamine", notes, bar);
    result.replaceChildren(output);
    for await (const event of progressOf(id, signal)) bar.value = event.progress;

    const { status, conditions: [{ learned, networks }] } = await ask(`experiments/${id}`, { signal });
    if (status !== "succeeded") throw new Error(`Training ended as ${status}, so there is no prediction.`);
    bar.replaceWith(el("p", {}, el("a", { href: `#/experiments/${id}` }, learned == null ? `${networks} networks trained` : `${learned} of ${networks} networks learned`), "."));
    if (learned === 0) throw new Error("No network learned, so there is no prediction. Try the model Value LSTM.");
    const prediction = await ask(`recordings/${recording.id}/predictions`, { body: { experiment: id, max_points: 4 }, signal });
    const image = figure("Predicted dopamine, by time and by trial");
    output.append(image, downloads({ Prediction: () => [`predictions/${prediction.id}`] }));
    await showFigure(image, `predictions/${prediction.id}`, { signal });
  }

  const about = "A table of your cue and reward times, with a row for each event or each trial: CSV, TSV, xlsx or NWB.";
  return [el("h1", {}, "Dopamine for your own recording"), section("Your events", el("p", {}, about), field("File", file), error, mapping), result];
}

function mappingForm(found, models, predict) {
  const model = select(models.map(({ name, title }) => [name, title]));
  const roles = found.labels.map(({ name }) => select([["", "leave out"], "cue", "reward"], { ariaLabel: `Role of ${name}` }));
  const rows = found.labels.map((label, k) => [label.name, label.count, label.follows && `${label.median_lag} after ${label.follows}`, roles[k]]);
  const hint = found.unit ? `${found.unit}, as the file says` : `choose (likely ${found.likely_unit ?? "s"})`;
  const unit = select([["", hint], ["s", "seconds"], ["ms", "milliseconds"]]);
  const [paradigm, method] = [select(ENDINGS), select([["replay_spec", "the recording, replayed"], ["design_spec", "the design that it shows"]])];
  const [go, error] = [el("button", { className: "primary" }, "Train and predict"), errorLine()];
  const named = (role) => found.labels.filter((_, k) => roles[k].value === role).map(({ name }) => name);
  const onsubmit = reporting(error, async () => {
    go.disabled = true;
    const query = { cue: named("cue"), reward: named("reward"), unit: unit.value, paradigm: paradigm.value };
    await predict(query, method.value, model.value).finally(() => (go.disabled = false));
  });
  const fields = [field("Unit", unit), field("The cue ends", paradigm), field("Model", model), field("Train on", method), go];
  return el("form", { onsubmit }, table(["Label", "Count", "Usually", "Role"], rows), el("div", { className: "fields" }, fields), error);
}

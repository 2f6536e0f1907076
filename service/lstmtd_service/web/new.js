// A new experiment: its spec, timeline and cost.
import { ask, showFigure } from "./api.js";
import { coalesced, el, errorLine, field, figure, reporting, section, select } from "./dom.js";

const PARADIGMS = [["delay", "Delay conditioning"], ["trace", "Trace conditioning"], ["extended", "Extended conditioning"]];

export async function newView(signal) {
  const openapi = await (await fetch("openapi.json", { signal })).json();
  const { examples } = openapi.paths["/v1/experiments"].post.requestBody.content["application/json"];
  const more = Object.entries(examples).filter(([name]) => !PARADIGMS.some(([paradigm]) => paradigm === name));
  const start = select([...PARADIGMS, ...more.map(([name, example]) => [name, example.summary])]);
  const name = el("input", { maxLength: 200 });
  const interval = el("input", { type: "number", value: 1, min: 0, step: "any" });
  const networks = el("input", { type: "number", value: 30, min: 1 });
  const model = select((await ask("models", { signal })).items.map(({ name, title }) => [name, title]));
  const text = el("textarea", { rows: 14, spellcheck: false });
  const [timeline, cost, error] = [figure("The timeline of each trial type"), el("p", { role: "status" }), errorLine()];

  const preview = coalesced(
    reporting(error, async () => {
      cost.textContent = "";
      const body = JSON.parse(text.value);
      const estimate = await ask("estimates", { body, signal });
      const [count, steps] = [estimate.networks, estimate.network_steps].map((n) => n.toLocaleString("en"));
      cost.textContent =
        `${count} networks and at most ${steps} network-steps: about ${estimate.core_seconds} s on one core, ` +
        `and ${(estimate.stored_bytes / 1e6).toFixed(1)} MB. ${estimate.warnings.join(" ")}`;
      await showFigure(timeline, "timelines", { body, signal });
    }),
  );

  function compose() {
    const plain = PARADIGMS.some(([paradigm]) => paradigm === start.value);
    const task = { paradigm: start.value, interval_s: Number(interval.value) };
    const simple = { task, networks: Number(networks.value), model: { kind: model.value } };
    const spec = plain ? simple : examples[start.value].value;
    interval.disabled = networks.disabled = model.disabled = !plain;
    text.value = JSON.stringify({ ...spec, name: name.value || start.selectedOptions[0].text }, null, 2);
    preview();
  }

  const onsubmit = reporting(error, async () => {
    const { id, then } = await ask("experiments", { body: JSON.parse(text.value) });
    location.hash = then.length ? "#/experiments" : `#/experiments/${id}`; // the list shows a chain's every phase
  });
  text.oninput = preview;
  compose();
  const fields = [field("Task", start), field("Interval (s)", interval), field("Model", model), field("Networks", networks), field("Name", name)];
  const form = el(
    "form",
    { onsubmit },
    el("div", { className: "fields", oninput: compose }, fields),
    el("details", {}, el("summary", {}, "Edit the whole spec"), field("Spec, as JSON", text)),
    cost,
    error,
    el("button", { className: "primary" }, "Train"),
  );
  return [el("h1", {}, "New experiment"), section("What to train", form), section("A trial", timeline)];
}

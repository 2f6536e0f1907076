// The fields that an experiment varies, each with its values.
import { Checks, Problem, Select } from "../shared/controls.js";
import { More, Note } from "../shared/parts.js";
import { html } from "../shared/view.js";
import { counted } from "../shared/words.js";
import { SpecList, withValue } from "./draft.js";

const OF_PARADIGMS = ["task.paradigm", "task.interval_s", "task.cs_duration_s", "task.reward_probability"];
const OTHERS = ["task.background_rewards_per_s", "training.trials", "training.blocks", "step_s", "seed"];

export function Sweep({ phase, models, parameters }) {
  const [sweep, paths] = [phase.at("sweep"), Object.keys(phase.value.sweep ?? {})];
  const offered = [
    "model.kind",
    ...(phase.value.task?.trial_types ? [] : OF_PARADIGMS),
    ...parameters.map(({ name }) => `model.${name}`),
    ...OTHERS,
  ];
  const count = paths.reduce((product, path) => product * sweep.value[path].length, 1);

  // A field's one value moves into the sweep, and the first of its values moves back.
  function move(path, values, value) {
    phase.set(withValue(withValue(phase.value, ["sweep", path], values), path.split("."), value));
  }
  const add = (path) =>
    path && move(path, [phase.at(...path.split(".")).value ?? (path === "model.kind" ? "lstm" : [])].flat(), undefined);

  function values(path) {
    const place = sweep.at(path);
    const listed = {
      "model.kind": models.map(({ name, title }) => [name, title]),
      "task.paradigm": ["delay", "trace", "extended"].map((name) => [name, name]),
    }[path];
    if (listed)
      return html`<div>
        <${Checks} legend=${path} options=${listed} value=${place.value} onChange=${place.set} /><${Problem}
          name=${place.name}
        />
      </div>`;
    if (place.value.some((value) => typeof value === "object"))
      return html`<${Note}>${path} has ${counted(place.value.length, "value")}, which are in the text below.<//>`;
    return html`<${SpecList}
      wide
      place=${place}
      label="Values of ${path}"
      value=${place.value.length ? place.value : undefined}
      onChange=${(items) => place.set(items ?? [])}
    />`;
  }

  return html`
    <${More}
      title=${paths.length ? `Sweep: ${counted(count, "condition")}` : "Sweep: vary a field, or try several models"}
      open=${paths.length}
    >
      ${paths.map(
        (path) => html`
          <div class="row item" key=${path}>
            ${values(path)}
            <button
              type="button"
              class="quiet"
              aria-label="Stop varying ${path}"
              onClick=${() => move(path, undefined, sweep.value[path][0])}
            >
              Remove
            </button>
          </div>
        `,
      )}
      <div class="fields">
        <${Select} label="Vary a field" onChange=${add} options=${offered.filter((path) => !paths.includes(path))} />
      </div>
    <//>
  `;
}

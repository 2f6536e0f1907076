// The form of a spec: for each phase, its task, model, training and sweep.
import { asList, Check, Problem } from "../shared/controls.js";
import { More, Note, Section } from "../shared/parts.js";
import { html } from "../shared/view.js";
import { titleOf } from "../shared/words.js";
import { SpecChoice, SpecField, SpecList, SpecNumber, SpecText, Swept } from "./draft.js";
import { Sweep } from "./sweep.js";
import { Task } from "./task.js";

export function Phases({ root, models, resolved }) {
  const later = root.at("then").items;
  const kinds = root.value.sweep?.["model.kind"] ?? [
    root.value.model?.kind ?? (root.value.start_from ? resolved?.model.kind : "lstm"),
  ];
  const given = { models, kinds, cues: root.value.task?.cues };
  function add() {
    const { task = {}, training } = structuredClone((later.at(-1) ?? root).value);
    root.at("then").push({ task, training });
  }
  return html`
    <${Phase} phase=${root} title=${later.length ? "Phase 1" : "What to train"} resolved=${resolved} ...${given} />
    ${later.map((phase, k) => html`<${Phase} phase=${phase} title="Phase ${k + 2}" isLater ...${given} />`)}
    <p class="row">
      <button type="button" onClick=${add}>Add a later phase</button>
      <span class="dim">Its networks go on from those of the phase before, as in extinction.</span>
    </p>
  `;
}

function Phase({ phase, title, isLater, resolved, models, kinds, cues }) {
  const [training, parent] = [phase.at("training"), phase.value.start_from];
  const swept = Object.keys(phase.value.sweep ?? {}).map((path) => phase.at(...path.split(".")).name);
  const parameters = [
    ...new Map(
      models
        .filter((model) => kinds.includes(model.name))
        .flatMap((model) => model.parameters)
        .map((item) => [item.name, item]),
    ).values(),
  ];
  const inherits = isLater || parent;
  const usual = (value) => (inherits ? "as before" : value);

  function changeKind(kind) {
    const names = models.find((model) => model.name === kind).parameters.map(({ name }) => name);
    const shared = Object.entries(phase.value.model ?? {}).filter(([name]) => names.includes(name));
    phase.at("model").set({ kind, ...Object.fromEntries(shared) });
  }

  return html`
    <${Section} title=${title}>
      <${Swept.Provider} value=${swept}>
        ${
          parent &&
          html`
            <p>
              Its networks start from those of
              <a href="#/experiments/${parent.experiment ?? parent}">an earlier experiment</a>.${" "}
              <button type="button" class="link" onClick=${() => phase.at("start_from").set(undefined)}>
                Start from new networks
              </button>
            </p>
            <${Problem} name=${phase.at("start_from").name} />
          `
        }
        <div class="fields">
          <${SpecText} place=${phase.at("name")} label="Name" input=${{ maxlength: 200 }} />
          ${!inherits && html`<${SpecChoice} place=${phase.at("model", "kind")} value=${kinds[0]} label="Model" onChange=${changeKind} options=${models.map(({ name, title }) => [name, title])} />`}
          <${SpecNumber} place=${phase.at("networks")} label="Networks" usual=${usual(phase.value.search ? 20 : 30)} />
          <${SpecNumber} place=${training.at("trials")} label="Trials of training" usual=${resolved?.training.trials} />
          <${SpecNumber}
            place=${training.at("blocks")}
            label="Or blocks of training"
            usual=${isLater && !training.value?.trials ? "the task's default" : resolved?.training.blocks}
          />
        </div>
        <${Task}
          task=${phase.at("task")}
          resolved=${resolved?.task}
          inheritedCues=${isLater ? cues : resolved?.task.cues}
        />
        <${More}
          title="Parameters of ${kinds.map((kind) => titleOf(kind, models) ?? "the model").join(", ")}"
          open=${parameters.some(({ name }) => phase.at("model", name).value !== undefined)}
        >
          <div class="fields described">
            ${parameters.map(
              ({ name, description, json_schema, default: own }) => html`
                <${SpecField}
                  key=${name}
                  place=${phase.at("model", name)}
                  label=${name}
                  help=${description}
                  schema=${json_schema}
                  usual=${usual(resolved?.model[name] ?? (kinds.length > 1 ? null : own))}
                />
              `,
            )}
          </div>
          ${!parameters.length && html`<${Note}>There is none.<//>`}
        <//>
        <${Sweep} phase=${phase} models=${models} parameters=${parameters} />
        <${Rest} phase=${phase} usual=${usual} resolved=${resolved} canSearch=${!inherits} />
        ${isLater && html`<button type="button" onClick=${() => phase.set(undefined)}>Remove ${title.toLowerCase()}</button>`}
      <//>
    <//>
  `;
}

const showTags = (tags) =>
  Object.entries(tags)
    .map((pair) => pair.join(":"))
    .join(", ");
const parseTags = (text) =>
  Object.fromEntries(
    asList(text, (tag) =>
      /([^:]*):?(.*)/
        .exec(tag)
        .slice(1)
        .map((part) => part.trim()),
    ),
  );

function Rest({ phase, usual, resolved, canSearch }) {
  const [training, record, search] = ["training", "record", "search"].map((name) => phase.at(name));
  const choice = (first, ...others) => [[undefined, `default (${usual(first)})`], ...others];
  return html`
    <${More} title="More settings">
      <div class="fields described">
        <${SpecText}
          place=${phase.at("tags")}
          label="Tags"
          show=${showTags}
          parse=${parseTags}
          usual="subject:m12"
          help="Each is a key and a value. Separate them with commas."
        />
        <${SpecNumber} place=${phase.at("seed")} label="Seed" usual=${usual(0)} />
        <${SpecNumber}
          place=${phase.at("step_s")}
          label="Time step (s)"
          usual=${usual(resolved?.step_s)}
          help="Every time must be a whole number of steps."
        />
        <${SpecChoice}
          place=${phase.at("precision")}
          label="Precision"
          options=${choice("float32", "float32", "float64")}
        />
        <${SpecChoice}
          place=${phase.at("preset")}
          label="The LSTM paper's defaults"
          options=${choice("2014", "2014", "2010")}
        />
        <${SpecNumber}
          place=${training.at("block_s")}
          label="Length of a block (s)"
          usual=${resolved?.training.block_s}
        />
        <${SpecChoice}
          place=${training.at("stop")}
          label="Stop"
          options=${[
            [undefined, `default (at the ${search.value ? "criterion" : "end"})`],
            ["budget", "at the end"],
            ["criterion", "at the criterion"],
          ]}
        />
        <${SpecChoice}
          place=${training.at("keep")}
          label="Keep the weights"
          options=${[
            [undefined, "default (that passed)"],
            ["passed", "that last passed the test"],
            ["last", "at the end"],
          ]}
        />
        <${SpecNumber} place=${record.at("networks")} label="Networks to record" usual=${resolved?.record.networks} />
        <${SpecNumber}
          place=${record.at("each_trial")}
          label="Trials to keep one by one"
          usual=${resolved?.record.each_trial}
        />
        <${SpecNumber}
          place=${record.at("trials")}
          label="First and last trials to record"
          usual="3"
          help="With every signal, at every step."
        />
        <${SpecList} place=${record.at("blocks")} label="Whole blocks to record" />
      </div>
      ${(canSearch || search.value) && html`<${Check} label="Search for the longest interval that can be learned" value=${search.value} onChange=${(on) => search.set(on ? {} : undefined)} />`}
      ${
        search.value &&
        html`
          <div class="fields">
            <${SpecNumber} place=${search.at("repeats")} label="Repeats" usual="1" />
            <${SpecNumber} place=${search.at("increment_s")} label="Increment (s)" usual="one step" />
            <${SpecNumber} place=${search.at("failures")} label="Failures that end it" usual="5" />
            <${SpecNumber} place=${search.at("max_interval_s")} label="Longest interval (s)" />
          </div>
        `
      }
    <//>
  `;
}

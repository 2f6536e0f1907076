// A recording's predictions. Its trainings carry a tag, so the server holds all that this shows.
import { ask, askAll, isActive, refuse, send } from "../shared/api.js";
import { Check, Checks, Numeric, Problems, Select } from "../shared/controls.js";
import { asCsv, save } from "../shared/files.js";
import { useAction, useKept, useLoaded } from "../shared/hooks.js";
import { Action, Failure, Loaded, More, Note, Section, Status, Submit, useBarrier } from "../shared/parts.js";
import { Figure, Takeaway } from "../shared/results.js";
import { html, useEffect, useState } from "../shared/view.js";
import { dated, describe, LEARNED, titleOf } from "../shared/words.js";
import { startFrom, tidied } from "../specs/draft.js";

async function load(id) {
  const [trainings, predictions] = await Promise.all([
    askAll("experiments", { query: { tag: `recording:${id}` } }),
    askAll("predictions", { query: { recording: id } }),
  ]);
  return { trainings: trainings.items, predictions: predictions.items };
}

export function Predictions({ recording, models }) {
  const { id } = recording;
  const found = useLoaded(() => load(id), [id], { again: ({ trainings }) => trainings.some(isActive), everyS: 0.5 });
  // What was asked for, by experiment, until its prediction is stored.
  const [asked, setAsked] = useKept(`predictions of ${id}`, {});
  async function predict(experiment, settings) {
    await ask(`recordings/${id}/predictions`, { body: { experiment, ...settings, max_points: 4 } });
    setAsked(({ [experiment]: _, ...rest }) => rest);
    await found.reload();
  }
  async function train(spec, settings) {
    const experiment = await ask("experiments", { body: spec, query: { reuse: true } });
    setAsked((old) => ({ ...old, [experiment.id]: settings }));
    await found.reload();
  }
  const show = ({ trainings, predictions }) => html`
    ${trainings
      .filter((item) => asked[item.id] || !predictions.some(({ experiment_id }) => experiment_id === item.id))
      .map(
        (item) =>
          html`<${Training}
            key=${item.id}
            experiment=${item}
            models=${models}
            asked=${asked[item.id]}
            predict=${predict}
            reload=${found.reload}
          />`,
      )}
    ${predictions.map((item, k) => html`<${Prediction} key=${item.id} stored=${item} name=${recording.name} isLatest=${!k} reload=${found.reload} />`)}
  `;
  return html`
    <${Section} title="Predict dopamine for these events">
      <${Request} recording=${recording} models=${models} train=${train} predict=${predict} />
      <${Loaded} of=${found}>${show}<//>
    <//>
  `;
}

function Request({ recording, models, train, predict }) {
  const specs = [
    ["replay_spec", "the recording, replayed"],
    ["design_spec", "the design that it shows"],
  ].filter(([name]) => recording[name]);
  const [{ kinds, source, stored, ...settings }, setForm] = useState({
    kinds: ["value_lstm"],
    source: specs[0]?.[0] ?? "stored",
  });
  const field = (name) => ({
    name,
    value: { kinds, source, stored, ...settings }[name],
    onChange: (value) => setForm((old) => ({ ...old, [name]: value })),
  });
  const specFor = (kind) => ({
    ...tidied(recording[source]),
    name: `${recording[source].name}: ${titleOf(kind, models)}`.slice(0, 200),
    model: { kind },
    tags: { recording: recording.id },
  });
  const going = useAction(async () => {
    if (source === "stored" && !stored) throw refuse("stored", "choose an experiment");
    if (source === "stored") return predict(stored.id, { ...settings, condition: stored.condition });
    if (!kinds.length) throw refuse("", "choose one or more models");
    for (const kind of kinds) await train(specFor(kind), settings);
  });
  return html`
    <form onSubmit=${going.run}>
      <${Problems.Provider} value=${going.error?.problems ?? []}>
        <div class="fields">
          <${Select}
            label="Networks trained on"
            ...${field("source")}
            options=${[...specs, ["stored", "a stored experiment"]]}
          />
          ${source === "stored" && html`<${StoredNetworks} models=${models} ...${field("stored")} />`}
        </div>
        ${source !== "stored" && html`<${Checks} legend="Models to predict with" options=${models.map(({ name, title }) => [name, title])} ...${field("kinds")} />`}
        <${More} title="More settings">
          <div class="fields described">
            <${Numeric}
              label="Sensor's decay (s)"
              help="Adds a regressor: dopamine as that sensor would show it."
              ...${field("sensor_decay_s")}
            />
            <${Select}
              label="Networks"
              ...${field("networks")}
              options=${[[undefined, "those that learned, if at least half"], ["learned", "those that learned"], "all"]}
            />
          </div>
          <p><${Check} label="Let copies of the networks go on learning" ...${field("learn")} /></p>
          ${source !== "stored" && html`<p><button type="button" onClick=${() => startFrom(specFor(kinds[0] ?? "lstm"), recording.name)}>Edit the spec first</button></p>`}
        <//>
      <//>
      <${Submit} of=${going}>${source === "stored" ? "Predict" : "Train and predict"}<//>
    </form>
  `;
}

function StoredNetworks({ models, value, onChange }) {
  const recent = useLoaded(() => ask("experiments", { query: { status: "succeeded", limit: 200 } }), []);
  const chosen = useLoaded(async () => (value ? (await ask(`experiments/${value.id}`)).conditions : []), [value?.id]);
  const options = (recent.data?.items ?? []).map(({ id, name, created_at }) => [
    id,
    `${name ?? id}, ${dated(created_at)}`,
  ]);
  return html`
    <${Select}
      wide
      name="stored"
      label="Experiment, of the latest 200"
      value=${value?.id}
      onChange=${(id) => onChange(id && { id, condition: 0 })}
      options=${options}
    />
    ${chosen.data?.length > 1 && html`<${Select} label="Condition" value=${value.condition} onChange=${(condition) => onChange({ ...value, condition })} options=${chosen.data.map(({ index, values }) => [index, describe(values, models)])} />`}
    <${Failure} of=${recent} />
  `;
}

// A training that has no prediction yet. Once it succeeds, the one that was asked for is made.
function Training({ experiment, models, asked, predict, reload }) {
  const [{ id, status, spec, error, stalled }, barrier] = [experiment, useBarrier()];
  const conditions =
    useLoaded(async () => (status === "succeeded" ? (await ask(`experiments/${id}`)).conditions : []), [status]).data ??
    [];
  const noneLearned = conditions.length === 1 && conditions[0].learned === 0;
  const predicting = useAction((more) => predict(id, { ...asked, ...more }));
  useEffect(
    () => void (asked && conditions.length === 1 && (!noneLearned || asked.networks === "all") && predicting.run()),
    [conditions.length, Boolean(asked)],
  );
  const stopped = status === "cancelled" || status === "failed";
  return html`
    <div class="item">
      <div class="row">
        <a href="#/experiments/${id}">Training of ${titleOf(spec.model.kind, models)}</a>
        <span><${Status} of=${experiment} bar /></span>
        ${stopped && html`<span>There is no prediction.</span><${Action} run=${() => send(`experiments/${id}/resume`, { method: "POST" }).then(reload)} barrier=${barrier}>Resume<//>`}
        ${conditions
          .slice(0, 16)
          .map(
            ({ index, values }) => html`
              <button
                type="button"
                disabled=${Boolean(barrier)}
                aria-busy=${Boolean(predicting.busy)}
                onClick=${() => predicting.run({ condition: index, ...(noneLearned && { networks: "all" }) })}
              >
                ${noneLearned ? "Predict anyway" : "Predict"}${conditions.length > 1 && `: ${describe(values, models)}`}
              </button>
            `,
          )}
        <${Failure} of=${predicting} />
      </div>
      ${[error, stalled].filter(Boolean).map((text) => html`<p class="error">${text}</p>`)}
      ${
        noneLearned &&
        html`<p class="error">
            No network learned, so a prediction would mean little. The Value LSTM copes with more tasks.
          </p>
          <${Note}>${LEARNED}<//>`
      }
    </div>
  `;
}

function Prediction({ stored, name, isLatest, reload }) {
  const [path, barrier] = [`predictions/${stored.id}`, useBarrier(stored.owner)];
  const loaded = useLoaded(() => ask(path, { query: { max_points: 4 } }), []);
  const [open, setOpen] = useState(isLatest);
  function show({ model, population, learn, experiment_id, trials, regressor, sensor_decay_s }) {
    const fileName = [name.replace(/\.\w+$/, ""), model.title, learn && "learning"];
    return html`
      <details class="item" open=${open} onToggle=${({ target }) => setOpen(target.open)}>
        <summary>
          Prediction by ${model.title}${learn && ", going on learning"}: ${population}, ${dated(stored.created_at)}
        </summary>
        ${
          open &&
          html`
            <${Figure} path=${path} alt="Dopamine that ${model.title} predicts, by time and by trial" />
            <${Takeaway} name=${[...fileName, "prediction"]} path=${path} />
            <div class="row">
              <button onClick=${() => save(asCsv(trials), [...fileName, "trials"], "csv")}>
                Save each trial's responses
              </button>
              ${regressor && html`<button onClick=${() => save(asCsv(regressor), [...fileName, `regressor ${sensor_decay_s} s`], "csv")}>Save the regressor</button>`}
              <a href="#/experiments/${experiment_id}">Its training</a>
              <${Action}
                run=${() => send(path, { method: "DELETE" }).then(reload)}
                barrier=${barrier}
                confirmation="Delete this prediction?"
                >Delete the prediction<//
              >
            </div>
          `
        }
      </details>
    `;
  }
  return html`<${Loaded} of=${loaded}>${show}<//>`;
}

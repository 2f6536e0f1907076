// A new experiment: one spec, as a form and as text, with its timeline and its cost.
import { allModels, ask, randomKey, refuse, remembered } from "../shared/api.js";
import { Field, FilePicker, Problems, Select } from "../shared/controls.js";
import { copyOf, save } from "../shared/files.js";
import { keep, useAction, useKept, useLoaded, useSettled } from "../shared/hooks.js";
import { Failure, Loaded, More, Note, Notes, Section, Submit, Title } from "../shared/parts.js";
import { Figure } from "../shared/results.js";
import { go } from "../shared/router.js";
import { html, useErrorBoundary, useEffect, useMemo } from "../shared/view.js";
import { counted, lasting, sized } from "../shared/words.js";
import { asText, DRAFT, FIRST, isTable, Place, replaced } from "./draft.js";
import { Phases } from "./phases.js";

function parsed(text) {
  try {
    const spec = JSON.parse(text);
    if (isTable(spec)) return { spec };
  } catch (error) {
    const [, line] = /line (\d+)/.exec(error.message) ?? [];
    if (line) return { error: refuse("text", `it is not valid JSON, at or just before line ${line}`) };
  }
  return { error: refuse("text", "it must be valid JSON, between { and }") };
}

// A file's `probe` is no part of the experiment. It says which trials to show afterwards.
const toSubmit = ({ probe, ...spec }) => spec;

export function NewExperiment() {
  const [draft, setDraft] = useKept(DRAFT, FIRST);
  const { spec, error } = useMemo(() => parsed(draft.text), [draft.text]);
  const settled = useSettled(draft.text);
  const body = useMemo(() => parsed(settled).spec && toSubmit(parsed(settled).spec), [settled]);
  const estimate = useLoaded(async () => body && { body, ...(await ask("estimates", { body })) }, [body], {
    kept: true,
  });
  const models = useLoaded(allModels, []);
  // Sending the same text again, after an answer was lost, finds the first experiment.
  const once = useMemo(randomKey, [draft.text]);
  const training = useAction(async () => {
    if (error) throw error;
    const { id, then } = await ask("experiments", { body: toSubmit(spec), once });
    const last = then.at(-1)?.[0].id ?? id;
    if (spec.probe?.trials) for (const item of then.at(-1) ?? [{ id }]) keep(`trials of ${item.id}`, spec.probe.trials);
    go(`experiments/${last}`);
  });
  const setText = (text) => setDraft({ text });
  const fault = error ?? estimate.error;
  const alreadySaid = training.error?.message === fault?.message;
  return html`
    <${Title}>New experiment<//>
    <${Sources} draft=${draft} setDraft=${setDraft} />
    <${Problems.Provider} value=${fault?.problems ?? []}>
      <form class="split" onSubmit=${training.run}>
        <div>
          <${Loaded} of=${models}>
            ${(models) => html`<${Form} text=${draft.text} root=${spec && new Place(spec, (next) => setText(asText(next)))} models=${models} resolved=${estimate.data?.spec} />`}
          <//>
          <${Section}>
            <${More} title="The same spec, as text" open=${error}>
              <${Field} label="Spec, as JSON" name="text">
                ${(tie) => html`<textarea ...${tie} rows="18" spellcheck=${false} value=${draft.text} onInput=${({ target }) => setText(target.value)} />`}
              <//>
              <button type="button" onClick=${() => save(draft.text, [spec?.name ?? "experiment", "spec"], "json")}>
                Save as a file
              </button>
            <//>
          <//>
        </div>
        <section class="beside">
          <h2>What it will train</h2>
          ${!alreadySaid && html`<${Failure} of=${{ error: fault }} />`}
          ${!fault && estimate.data && html`<${Preview} estimate=${estimate.data} />`}
          <${Submit} of=${training}>Train<//>
        </section>
      </form>
    <//>
  `;
}

function Preview({ estimate }) {
  const { then, search } = estimate.body;
  const parts = then?.length ? ", counting each phase anew" : ` in ${counted(estimate.conditions, "condition")}`;
  return html`
    <${Figure} kept path="timelines" body=${estimate.body} alt="The timeline of each trial type" />
    <p role="status">
      ${search && "At most "}${counted(estimate.networks, "network")}${estimate.conditions > 1 && parts}. That takes
      ${lasting(estimate.core_seconds)} on one core, and stores ${sized(estimate.stored_bytes)}.
    </p>
    <${Notes} of=${estimate.warnings} />
  `;
}

// The text can hold any shape at all, which the form may be unable to show.
function Form({ text, root, ...given }) {
  const [fault, retry] = useErrorBoundary();
  useEffect(() => void (fault && retry()), [text]);
  if (root && !fault) return html`<${Phases} root=${root} ...${given} />`;
  return html`<${Section}><${Note}>The form will be back once the text below is a spec that it can show.<//><//>`;
}

function Sources({ draft, setDraft }) {
  const examples = useLoaded(() => remembered("examples"), []);
  const options = (examples.data?.items ?? []).map((item) => [
    item,
    item.filename.replace(/(.*)\.\w+$/, (_, stem) => (item.spec.name ? `${item.spec.name} (${stem})` : stem)),
  ]);
  const opening = useAction(async ([file]) => {
    const { spec, filename } = await ask("specs", { body: await copyOf(file), query: { filename: file.name } });
    setDraft(replaced(spec, filename));
  });
  const use = (item) => item && setDraft(replaced(item.spec, item.filename));
  return html`
    <${Section}>
      <div class="row takeaway">
        <${Select}
          label="Start from an example"
          value=${options.find(([item]) => item.filename === draft.source)?.[0]}
          onChange=${use}
          options=${options}
        />
        <${FilePicker}
          wide=${false}
          label="Or open a spec (TOML, YAML or JSON)"
          onPick=${opening.run}
          input=${{ accept: ".toml,.yaml,.yml,.json" }}
        />
        <button type="button" onClick=${() => setDraft(replaced(JSON.parse(FIRST.text), "the defaults"))}>
          Start afresh
        </button>
        <${Failure} of=${opening} />
      </div>
      ${
        draft.before &&
        html`<p role="status">
          The spec is now that of ${draft.source}.
          <button type="button" class="link" onClick=${() => setDraft({ text: draft.before })}>Undo</button>
        </p>`
      }
    <//>
  `;
}

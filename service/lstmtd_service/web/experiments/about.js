// An experiment's spec, timeline, parent and files.
import { ask, askAll, send } from "../shared/api.js";
import { save } from "../shared/files.js";
import { useLoaded } from "../shared/hooks.js";
import { Action, Loaded, More, Note, Section, Table, useBarrier } from "../shared/parts.js";
import { Figure, Takeaway } from "../shared/results.js";
import { address } from "../shared/router.js";
import { html } from "../shared/view.js";
import { dated } from "../shared/words.js";
import { asText, tidied } from "../specs/draft.js";
import { parentOf, versionOf } from "./study.js";

export function About({ study, group, fileName }) {
  const { path, experiment, condition } = group;
  const from = parentOf(experiment);
  const parent = study.find(({ id }) => id === from?.experiment);
  const detail = useLoaded(() => ask(`${path}/conditions/${condition.index}`), []);
  const methods = useLoaded(() => ask(`${path}/methods`), [], { version: experiment.status });
  const bundle = async () => save(await send(`${path}/bundle`), [fileName[0], "bundle"], "zip");
  const networks = async () =>
    save(
      JSON.stringify((await askAll(`${path}/networks`, { query: { condition: condition.index, limit: 1000 } })).items),
      [...fileName, "networks"],
      "json",
    );
  return html`
    <${Section} title="What was trained">
      ${from && html`<p>Its networks started from those of ${parent ? html`<a href=${address(`experiments/${parent.id}`, { condition: from.condition })}>${parent.name ?? parent.id}</a>` : "an experiment that has been deleted"}.</p>`}
      <${Loaded} of=${detail}>
        ${({ spec, model }) => html`
          <p>${model.description}.</p>
          <${Figure}
            path="timelines"
            body=${{ task: spec.task, step_s: spec.step_s, model: { kind: "presence" }, networks: 1 }}
            alt="The timeline of each trial type"
          />
        `}
      <//>
      <${More} title="The whole spec, with its defaults"><pre tabindex="0">${asText(tidied(experiment.spec))}</pre><//>
      <div class="row">
        <button onClick=${() => save(asText(tidied(experiment.spec)), [fileName[0], "spec"], "json")}>
          Save the spec
        </button>
        <${Action} run=${networks}>Save the list of networks<//>
        <${Action}
          run=${bundle}
          barrier=${experiment.status !== "succeeded" && "Only an experiment that has succeeded can be bundled."}
          >Save the whole experiment (zip)<//
        >
      </div>
    <//>
    <${Section} title="Methods, for a paper">
      <${Loaded} of=${methods}
        >${({ text, references }) => [text, ...references].map((paragraph) => html`<p>${paragraph}</p>`)}<//
      >
    <//>
    <${Section} title="Training signals">
      <${Note}>Every signal at every step of the first and the last trials, for each recorded network.<//>
      <${Takeaway}
        name=${[...fileName, "training signals"]}
        path="${path}/traces"
        query=${{ condition: condition.index }}
      />
    <//>
    <${StoredProbes} group=${group} name=${fileName[0]} />
  `;
}

function StoredProbes({ group, name }) {
  const probes = useLoaded(() => askAll("probes", { query: { experiment: group.experiment.id }, most: 50 }), [], {
    version: versionOf(group),
  });
  if (!probes.data?.items.length) return null;
  const row = ({ id, owner, created_at }) => [
    id,
    `${owner}, ${dated(created_at)}`,
    html`<${Takeaway} name=${[name, `probe ${id}`]} path="probes/${id}" />`,
    html`<${Remove} owner=${owner} run=${() => send(`probes/${id}`, { method: "DELETE" }).then(probes.reload)} />`,
  ];
  return html`<${Section} title="The latest stored probes, of any condition"
    ><${Table} label="Probes" headings=${["Made by", "", ""]} rows=${probes.data.items.map(row)}
  /><//>`;
}

const Remove = ({ owner, run }) =>
  html`<${Action} run=${run} barrier=${useBarrier(owner)} confirmation="Delete this probe, and your links to it?"
    >Delete<//
  >`;

// One experiment, within its study.
import { allModels, ask, isActive } from "../shared/api.js";
import { Select } from "../shared/controls.js";
import { useLoaded } from "../shared/hooks.js";
import { Action, Failure, Loaded, Note, Status, Title } from "../shared/parts.js";
import { address, choose, go } from "../shared/router.js";
import { html } from "../shared/view.js";
import { WorkState } from "../shared/work.js";
import { copy, trainFurther } from "../specs/copies.js";
import { About } from "./about.js";
import { Learning } from "./learning.js";
import { LiveProbe } from "./probe.js";
import { SideBySide } from "./side-by-side.js";
import { groupsOf, lineageOf, pathOf } from "./study.js";

const MOST_OFFERED = 200;

async function loadStudy(id) {
  const { items } = await ask(`experiments/${id}/study`);
  return items.some((item) => item.id === id) ? items : [...items, await ask(`experiments/${id}`)];
}

export function ExperimentPage({ id, query }) {
  const study = useLoaded(() => loadStudy(id), [id], { again: (items) => items.some(isActive), everyS: 0.5 });
  const models = useLoaded(allModels, []);
  if (study.error?.status === 404)
    return html`<${Title}>There is no such experiment<//><${Note}>It may have been deleted.<//>`;
  return html`
    <${Loaded} of=${study}
      >${(items) => models.data && html`<${Page} study=${items} id=${id} query=${query} models=${models.data} reload=${study.reload} />`}<//
    >
    ${!study.error && html`<${Failure} of=${models} />`}
  `;
}

function Page({ study, id, query, models, reload }) {
  const experiment = study.find((item) => item.id === id);
  const groups = groupsOf(study, experiment.phase, models);
  const group =
    groups.find(({ key }) => key === `${id}.${query.condition}`) ??
    groups.find((item) => item.experiment === experiment);
  const tabs = {
    ...(groups.length > 1 && { all: ["Side by side", SideBySide] }),
    probe: ["Live probe", LiveProbe],
    learning: ["Learning", Learning],
    spec: ["Spec and files", About],
  };
  const tab = query.tab in tabs ? query.tab : Object.keys(tabs)[0];
  const name = experiment.name ?? lineageOf(group, study)[0].experiment.name ?? experiment.id;
  const given = { study, groups, group, query, fileName: [name, groups.length > 1 && group.label] };

  const open = (other) =>
    other.experiment === experiment
      ? choose({ condition: other.condition.index })
      : go(other.path, { condition: other.condition.index, tab });
  const offered = groups.length > MOST_OFFERED ? [group] : groups;
  const help = groups.length > MOST_OFFERED && "Choose another from the table under “Side by side”.";
  return html`
    <${Title}>${name}<//>
    <${WorkState}
      work=${experiment}
      path="experiments/${id}"
      reload=${reload}
      warning="Delete this experiment, with its networks and your own probes and predictions of it?"
    >
      <${Action}
        run=${() =>
          copy(
            pathOf(group, study).map((step) => step.experiment),
            name,
          )}
        >Start a copy<//
      >
      ${!experiment.spec.search && html`<${Action} run=${() => trainFurther(group, name)}>Train further${groups.length > 1 && `: ${group.label}`}<//>`}
    <//>
    <${PhaseLinks} study=${study} group=${group} tab=${query.tab} />
    <nav class="tabs" aria-label="Views">
      ${Object.entries(tabs).map(([key, [title]]) => html`<a href=${address(`experiments/${id}`, { ...query, tab: key })} aria-current=${key === tab ? "page" : undefined}>${title}</a>`)}
    </nav>
    ${tab !== "all" && groups.length > 1 && html`<div class="fields"><${Select} wide label="Condition" help=${help} value=${group} onChange=${open} options=${offered.map((item) => [item, item.label])} /></div>`}
    <${tabs[tab][1]} key=${tab === "all" ? tab : group.key} ...${given} />
  `;
}

// Each link leads to the same group's networks in that phase.
function PhaseLinks({ study, group, tab }) {
  const phases = [...Map.groupBy(study, (item) => item.phase)].sort(([a], [b]) => a - b);
  if (phases.length < 2) return null;
  function link([phase, members]) {
    const own = pathOf(group, study).find((step) => step.experiment.phase === phase) ?? {
      experiment: members[0],
      condition: members[0].conditions[0],
    };
    const href = address(`experiments/${own.experiment.id}`, { condition: own.condition.index, tab });
    return html`
      <li>
        <a href=${href} aria-current=${phase === group.experiment.phase ? "step" : undefined}
          >Phase ${phase}${own.experiment.name && `: ${own.experiment.name}`}</a
        >
        ${" "}<${Status} of=${members.find((item) => item.status !== "succeeded") ?? members[0]} />
      </li>
    `;
  }
  return html`<ol class="phases" aria-label="Phases of the study">
    ${phases.map(link)}
  </ol>`;
}

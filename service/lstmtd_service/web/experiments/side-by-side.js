// The groups of a phase: their table, their probes and curves together, and a sweep's map.
import { ask, askAll, Refusal } from "../shared/api.js";
import { Chart, MOST_LINES } from "../shared/chart.js";
import { Select, toggled } from "../shared/controls.js";
import { asCsv, save } from "../shared/files.js";
import { recall, useLoaded } from "../shared/hooks.js";
import { Loaded, Note, Notes, Section, Status, Table } from "../shared/parts.js";
import { Figure, Takeaway } from "../shared/results.js";
import { address, choose } from "../shared/router.js";
import { html } from "../shared/view.js";
import { describe, LEARNED } from "../shared/words.js";
import { Curves, OUTCOMES, outcomesOf } from "./learning.js";
import { loadChoices, optionsOf, requestFor, UNTRAINED } from "./probe.js";
import { byMerit, versionOf } from "./study.js";

const PAGE = 25;

export function SideBySide({ study, groups, group, query, fileName }) {
  // A search is for its longest interval, not its easiest.
  const isSearch = Boolean(group.experiment.spec.search);
  const { ordered, best } = isSearch ? { ordered: groups, best: new Set() } : byMerit(groups);
  const listed = groups.length > MOST_LINES ? ordered : groups;
  const keys = query.show?.split(" ") ?? listed.slice(0, MOST_LINES).map(({ key }) => key);
  const shown = groups.filter(({ key }) => keys.includes(key));
  const page = Math.min(Number(query.page) || 0, Math.floor((groups.length - 1) / PAGE));
  const several = groups.some(({ experiment }) => experiment !== group.experiment);

  function row(item) {
    const { key, label, path, experiment, condition } = item;
    const toggle = (on) => choose({ show: toggled(keys, key, on).join(" ") || "none" });
    return [
      key,
      html`<input
        type="checkbox"
        aria-label="Draw ${label}"
        checked=${keys.includes(key)}
        disabled=${!keys.includes(key) && shown.length === MOST_LINES}
        onChange=${({ target }) => toggle(target.checked)}
      />`,
      html`<a href=${address(path, { condition: condition.index, tab: "probe" })}>${label}</a
        >${best.has(item) && html` <strong class="best">★ best</strong>`}`,
      ...outcomesOf(condition),
      ...(several ? [html`<${Status} of=${experiment} />`] : []),
    ];
  }

  const turn = (by) => () => choose({ page: page + by });
  return html`
    ${isSearch && html`<${Capacities} experiment=${group.experiment} name=${fileName[0]} />`}
    <${Section} title="Conditions">
      <${Table}
        label="Conditions"
        headings=${["Draw", "Condition", ...OUTCOMES, ...(several ? ["Status"] : [])]}
        rows=${listed.slice(page * PAGE, (page + 1) * PAGE).map(row)}
      />
      ${
        groups.length > PAGE &&
        html`
          <p class="row">
            <button disabled=${!page} onClick=${turn(-1)}>Previous</button>
            <span role="status"
              >${page * PAGE + 1} to ${Math.min((page + 1) * PAGE, groups.length)} of
              ${groups.length.toLocaleString("en")}${!isSearch && ", best first"}</span
            >
            <button disabled=${(page + 1) * PAGE >= groups.length} onClick=${turn(1)}>Next</button>
            <button disabled=${(page + 1) * PAGE >= groups.length} onClick=${turn(groups.length)}>Last</button>
          </p>
        `
      }
      <${Note}>
        ${LEARNED}
        ${best.size > 0 && html` The best has the largest share that met the criterion, and then the fewest blocks to it, among those that have finished. That says nothing of which is most like dopamine; the <a href="#/scorecards">scorecard</a> does.`}
      <//>
    <//>
    ${
      shown.length
        ? html`
            <${Section} title="Dopamine on a test trial"
              ><${Probes} fileName=${fileName[0]} groups=${shown} chosen=${query.trial}
            /><//>
            <${Section} title="Learning"
              ><${Curves} groups=${shown} study=${study} type=${query.type} />
              ${!several && groups.length <= 16 && html`<${Takeaway} name=${[fileName[0], "learning curves of all conditions"]} path="${group.path}/curves" query=${{ each: false }} />`}<//
            >
          `
        : html`<${Note}>Tick up to ${MOST_LINES} conditions to draw them together.<//>`
    }
    ${!isSearch && html`<${SweepMap} group=${group} query=${query} name=${fileName[0]} />`}
  `;
}

function Probes({ fileName, groups, chosen }) {
  const keys = groups.map(({ key }) => key);
  const choices = useLoaded(() => Promise.all(groups.map(loadChoices)), keys);
  const own = recall(`trials of ${groups[0].experiment.id}`, []).filter((trial) => trial.name);
  function show(each) {
    const named = [
      ...new Map([...each.flatMap(({ trials }) => trials), ...own].map((trial) => [trial.name, trial])).values(),
    ];
    const name = (named.find((trial) => trial.name === chosen) ?? named[0]).name;
    return html`
      <div class="fields">
        <${Select} label="Trial" value=${name} onChange=${(trial) => choose({ trial })} options=${optionsOf(named)} />
      </div>
      <${Responses}
        fileName=${fileName}
        groups=${groups}
        choices=${each}
        name=${name}
        custom=${own.find((trial) => trial.name === name)}
      />
    `;
  }
  return html`<${Loaded} of=${choices}>${show}<//>`;
}

function Responses({ fileName, groups, choices, name, custom }) {
  // A group that cannot answer keeps its place in the legend, and a note says why.
  async function answer(group, k) {
    const { label } = group;
    const trial = choices[k].trials.find((item) => item.name === name);
    if (!trial && !custom) return { label, x: [], y: [], note: `${label} has no such trial.` };
    try {
      const {
        time_s: x,
        trials,
        population,
        note,
      } = await ask(`${group.path}/probe-summaries`, {
        body: { ...requestFor(group, [custom ?? name]), signals: ["dopamine"] },
      });
      const stimuli = custom ? undefined : { cues: trial.cues, rewards: trial.rewards };
      return {
        label,
        x,
        y: trials[name].signals.dopamine.median,
        stimuli,
        note: `${label}: the median of ${population}. ${note}`,
      };
    } catch (error) {
      if (!(error instanceof Refusal) || error.passing) throw error;
      return { label, x: [], y: [], note: `${label}: ${error.kind === "unfinished" ? UNTRAINED : error.message}` };
    }
  }
  const answers = useLoaded(() => Promise.all(groups.map(answer)), [name, ...groups.map(({ key }) => key)], {
    version: groups.map(versionOf).join(),
  });
  function show(lines) {
    const drawn = lines.filter(({ x }) => x.length);
    const alike = new Set(drawn.map(({ stimuli }) => JSON.stringify(stimuli))).size === 1;
    const stimuli = alike ? drawn[0].stimuli : undefined;
    const columns = {
      condition: drawn.flatMap(({ label, x }) => x.map(() => label)),
      time_s: drawn.flatMap(({ x }) => x),
      dopamine: drawn.flatMap(({ y }) => y),
    };
    return html`
      ${drawn.length > 0 && html`<${Chart} title="Dopamine on the trial ${name}" lines=${lines} x="Time in the trial (s)" y="full rewards" height=${320} stimuli=${stimuli} cues=${stimuli && choices[0].cues} />`}
      <${Notes}
        of=${[...lines.map(({ note }) => note), ...(alike || !drawn.length ? [] : ["No cue or reward is marked, since their times differ between the conditions."])]}
      />
      <button disabled=${!drawn.length} onClick=${() => save(asCsv(columns), [fileName, `dopamine on ${name}`], "csv")}>
        Save these lines
      </button>
    `;
  }
  return html`<${Loaded} of=${answers}>${show}<//>`;
}

const SAVED_AS = ["png", "svg", "json"];
const countFinished = ({ conditions }) => conditions.filter((item) => item.finished === item.networks).length;

function Capacities({ experiment, name }) {
  const [path, version] = [
    `experiments/${experiment.id}/capacities`,
    `${countFinished(experiment)} ${experiment.status}`,
  ];
  const found = useLoaded(() => askAll(path), [], { version });
  const row = ({ values, capacity_s, ended_by }, k) => [
    k,
    describe(values, []) || "The search",
    capacity_s ? `${ended_by === "failures" ? "" : "at least "}${capacity_s} s` : ended_by ? "none" : "none yet",
  ];
  return html`
    <${Section} title="Capacity">
      <${Loaded} of=${found}
        >${({ items }) => html`<${Table} label="Capacities" headings=${["Series", "Longest interval that met the criterion"]} rows=${items.map(row)} />`}<//
      >
      <${Figure} path=${path} version=${version} alt="Success by interval" />
      <${Takeaway} name=${[name, "capacity"]} path=${path} only=${SAVED_AS} />
    <//>
  `;
}

// A heat map over any two of a sweep's fields.
function SweepMap({ group: { path, experiment }, query, name }) {
  const [{ spec, conditions }, version] = [experiment, countFinished(experiment)];
  const swept = Object.keys(spec.sweep);
  if (!swept.length || conditions.filter((item) => item.reached_criterion != null).length < 2) return null;
  const [rows, columns] = [query.rows ?? swept[0], query.columns ?? swept[1] ?? swept[0]];
  const by = [...new Set([rows, columns])];
  return html`
    <${Section} title="Sweep">
      ${
        swept.length > 1 &&
        html`
          <div class="fields">
            <${Select} label="Rows" value=${rows} onChange=${(rows) => choose({ rows })} options=${swept} />
            <${Select} label="Columns" value=${columns} onChange=${(columns) => choose({ columns })} options=${swept} />
          </div>
        `
      }
      <${Figure} path="${path}/ranking" query=${{ by }} version=${version} alt="Heat map of success" />
      <${Takeaway}
        name=${[name, `sweep by ${by.join(" and ")}`]}
        path="${path}/ranking"
        query=${{ by }}
        only=${SAVED_AS}
      />
    <//>
  `;
}

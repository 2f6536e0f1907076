// Comparisons, scorecards and reproductions: each is a long job that ends in a report.
import { ask, askAll, isActive, send } from "../shared/api.js";
import { save } from "../shared/files.js";
import { useLoaded } from "../shared/hooks.js";
import { Action, Loaded, Note, Section, Status, Table, Title } from "../shared/parts.js";
import { Share, useObjectUrl } from "../shared/results.js";
import { html } from "../shared/view.js";
import { capital, dated } from "../shared/words.js";
import { WorkState } from "../shared/work.js";

const TABLES = {
  fits: "fits",
  ranking: "ranking",
  similarity: "similarity",
  courses: "mean trials",
  trials: "responses",
};

export function JobList({ section }) {
  const list = useLoaded(() => askAll(section, { query: { limit: 200 } }), [section], { again: () => true, everyS: 2 });
  const row = (job) => [
    job.id,
    html`<a href="#/${section}/${job.id}">${job.name ?? job.id}</a>`,
    html`<${Status} of=${job} />`,
    job.owner,
    dated(job.created_at),
  ];
  const show = ({ items }) =>
    items.length > 0 &&
    html`<${Section} title="Stored ${section}"
      ><${Table} label=${capital(section)} headings=${["Name", "Status", "Owner", "Asked for"]} rows=${items.map(row)}
    /><//>`;
  return html`<${Loaded} of=${list}>${show}<//>`;
}

export function JobPage({ section, id }) {
  const [path, kind] = [`${section}/${id}`, section.slice(0, -1)];
  const job = useLoaded(() => ask(path), [path], { again: isActive });
  if (job.error?.status === 404)
    return html`<${Title}>There is no such ${kind}<//><${Note}>It may have been deleted.<//>`;
  const show = (work) => html`
    <${Title}>${capital(kind)}${work.name && `: ${work.name}`}<//>
    <${WorkState} work=${work} path=${path} reload=${job.reload} warning="Delete this ${kind}, and any links to it?" />
    ${isActive(work) && html`<${Note}>It goes on if you leave this page.<//>`}
    ${work.status === "succeeded" && html`<${Report} path=${path} name=${[work.name, kind]} hasTables=${kind === "comparison"} />`}
  `;
  return html`<${Loaded} of=${job}>${show}<//>`;
}

// It may run no script, whatever text it holds.
const Frame = ({ page }) =>
  html`<iframe class="report" title="The report" sandbox="allow-same-origin" src=${useObjectUrl(page)} />`;

function Report({ path, name, hasTables }) {
  const report = useLoaded(() => send(`${path}/report`), [path]);
  const saving = (part, what, ending) => async () => save(await send(`${path}/${part}`), [...name, what], ending);
  const show = (page) => html`
    <div class="row takeaway">
      <button onClick=${() => save(page, name, "html")}>Save the report</button>
      ${
        hasTables
          ? Object.entries(TABLES).map(
              ([table, what]) => html`<${Action} run=${saving(`tables/${table}`, what, "csv")}>Save the ${what}<//>`,
            )
          : html`<${Action} run=${saving("numbers", "numbers", "json")}>Save its numbers<//>`
      }
      <${Share} path=${() => `${path}/report`}>Share the report<//>
    </div>
    <${Frame} page=${page} />
  `;
  return html`<${Loaded} of=${report}>${show}<//>`;
}

// Stored experiments. The filters are in the address, and the list keeps itself up to date.
import { ask, askAll, isActive, refuse } from "../shared/api.js";
import { FilePicker, Problems, Select, Text } from "../shared/controls.js";
import { useAction, useLoaded, useSettled } from "../shared/hooks.js";
import { Failure, Loaded, More, Note, Section, Status, Table, Title, useBarrier } from "../shared/parts.js";
import { choose, go } from "../shared/router.js";
import { html } from "../shared/view.js";
import { counted, dated } from "../shared/words.js";
import { parentOf } from "./study.js";

const PAGE = 50;

export function ExperimentList({ query }) {
  const settled = useSettled(JSON.stringify(query));
  const list = useLoaded(() => load(JSON.parse(settled)), [settled], { again: () => true, everyS: 2, kept: true });
  const filter = (name) => ({ name, value: query[name], onChange: (value) => choose({ [name]: value, count: null }) });
  return html`
    <${Title}>Experiments<//>
    <${Section}>
      <${Problems.Provider} value=${list.error?.problems ?? []}>
        <div class="fields" role="search">
          <${Text} label="Name" ...${filter("name")} input=${{ type: "search", maxlength: 200 }} />
          <${Select}
            label="Status"
            ...${filter("status")}
            options=${[[undefined, "any"], "queued", "running", "succeeded", "failed", "cancelled"]}
          />
          <${Text} label="Tag" usual="subject:m12" ...${filter("tag")} />
          <${Text} label="Owner" ...${filter("owner")} />
          <${Text} label="Since" ...${filter("since")} input=${{ type: "date" }} />
        </div>
      <//>
      ${
        !list.error?.problems.length &&
        html`
          <${Loaded} of=${list}>
            ${({ items, next }) => html`
              ${items.length ? html`<${Table} label="Experiments" headings=${["Name", "Status", "Owner", "Tags", "Submitted"]} rows=${studies(items).map(row)} />` : html`<${Note}>No experiment matches.<//>`}
              ${next && html`<p><button onClick=${() => choose({ count: items.length + PAGE })}>Show more</button></p>`}
            `}
          <//>
        `
      }
    <//>
    <${Import} />
  `;
}

function load({ name, status, tag, owner, since, count = PAGE }) {
  const start = since && new Date(`${since}T00:00`);
  if (since && isNaN(start)) throw refuse("since", "must be a date");
  const query = {
    name: name?.trim(),
    status,
    tag: tag?.trim(),
    owner: owner?.trim(),
    created_after: since && start.toISOString(),
  };
  return askAll("experiments", { query: { ...query, limit: Math.min(count, 1000) }, most: Number(count) });
}

// Each experiment goes with its earliest ancestor among them.
function studies(items) {
  const byId = new Map(items.map((item) => [item.id, item]));
  const rootOf = (item) => (byId.has(parentOf(item)?.experiment) ? rootOf(byId.get(parentOf(item).experiment)) : item);
  return [...Map.groupBy(items, rootOf)];
}

function row([first, members]) {
  const phases = new Set(members.map((item) => item.phase)).size;
  const progress = members.reduce((sum, item) => sum + item.progress, 0) / members.length;
  const { status } =
    members.find((item) => item.status === "running") ??
    members.find(isActive) ??
    members.find((item) => item.status !== "succeeded") ??
    first;
  const about =
    phases > 1 ? `a study of ${counted(phases, "phase")}` : first.phase > 1 && `phase ${first.phase} of a study`;
  return [
    first.id,
    html`<a href="#/experiments/${first.id}">${first.name ?? first.id}</a
      >${about && html` <span class="dim">${about}</span>`}`,
    html`<${Status} of=${{ status, progress }} />`,
    first.owner,
    Object.entries(first.spec.tags)
      .map((pair) => pair.join(":"))
      .join(", "),
    dated(first.created_at),
  ];
}

function Import() {
  const importing = useAction(async ([file]) => go(`experiments/${(await ask("bundles", { body: file })).id}`));
  return html`
    <${Section}>
      <${More} title="Import an experiment from another server">
        <${FilePicker}
          label="Its bundle (zip)"
          help=${useBarrier()}
          onPick=${importing.run}
          input=${{ accept: ".zip", disabled: Boolean(useBarrier()) }}
        />
        ${importing.busy && html`<p role="status">Importing…</p>`}
        <${Failure} of=${importing} />
      <//>
    <//>
  `;
}

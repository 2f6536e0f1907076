// The links that open a result without a key.
import { askAll, send } from "./shared/api.js";
import { useLoaded } from "./shared/hooks.js";
import { Action, Loaded, Note, Section, Table, Title, useBarrier } from "./shared/parts.js";
import { html } from "./shared/view.js";
import { dated } from "./shared/words.js";

// With the latest experiments and results, by id, to say what each link is of.
async function load() {
  const lists = ["experiments", "probes", "predictions"].map((path) => askAll(path, { most: 200 }));
  const [links, ...others] = await Promise.all([askAll("links"), ...lists]);
  return { ...links, sources: new Map(others.flatMap(({ items }) => items.map((item) => [item.id, item]))) };
}

export function LinkList() {
  const [links, barrier] = [useLoaded(load, [], { again: () => true, everyS: 5 }), useBarrier()];
  const row = ({ id, url, path, owner, expires_at }) => {
    const revoke = () => send(`links/${id}`, { method: "DELETE" }).then(links.reload);
    const what = path.replace("/v1/", "");
    const { experiment_id: source = /^experiments\/(\w+)/.exec(what)?.[1] } =
      links.data.sources.get(what.split(/[/?]/)[1]) ?? {};
    return [
      id,
      html`<a href=${url}>${what}</a>`,
      source && html`<a href="#/experiments/${source}">${links.data.sources.get(source)?.name ?? source}</a>`,
      owner,
      dated(expires_at),
      html`<${Action} run=${revoke} barrier=${barrier} label="Revoke ${what}">Revoke<//>`,
    ];
  };
  return html`
    <${Title}>Shared links<//>
    <${Section}>
      <${Loaded} of=${links}>
        ${({ items }) =>
          items.length
            ? html`<${Table}
                label="Links"
                headings=${["Opens", "Of the experiment", "Made by", "Until", ""]}
                rows=${items.map(row)}
              />`
            : html`<${Note}>There is none. “Share the figure”, under any figure, makes one.<//>`}
      <//>
    <//>
  `;
}

// The links that open a result without a key.
import { askAll, send } from "./shared/api.js";
import { useLoaded } from "./shared/hooks.js";
import { Action, Loaded, Note, Section, Table, Title, useBarrier } from "./shared/parts.js";
import { html } from "./shared/view.js";
import { dated } from "./shared/words.js";

export function LinkList() {
  const [links, barrier] = [useLoaded(() => askAll("links"), [], { again: () => true, everyS: 5 }), useBarrier()];
  const row = ({ id, url, path, owner, expires_at }) => {
    const revoke = () => send(`links/${id}`, { method: "DELETE" }).then(links.reload);
    const what = path.replace("/v1/", "");
    return [
      id,
      html`<a href=${url}>${what}</a>`,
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
            ? html`<${Table} label="Links" headings=${["Opens", "Made by", "Until", ""]} rows=${items.map(row)} />`
            : html`<${Note}>There is none. “Share the figure”, under any figure, makes one.<//>`}
      <//>
    <//>
  `;
}

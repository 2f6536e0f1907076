// Stored recordings.
import { askAll } from "../shared/api.js";
import { useLoaded } from "../shared/hooks.js";
import { Loaded, Note, Section, Table, Title } from "../shared/parts.js";
import { choose } from "../shared/router.js";
import { html } from "../shared/view.js";
import { dated } from "../shared/words.js";
import { NewRecording } from "./reading.js";

export function RecordingList({ query: { count = 50 } }) {
  const list = useLoaded(() => askAll("recordings", { most: Number(count) }), [count], {
    again: () => true,
    everyS: 3,
    kept: true,
  });
  const row = ({ id, name, owner, created_at }) => [
    id,
    html`<a href="#/recordings/${id}">${name}</a>`,
    owner,
    dated(created_at),
  ];
  return html`
    <${Title}>Recordings<//>
    <${NewRecording} />
    <${Section} title="Stored recordings">
      <${Loaded} of=${list}>
        ${({ items, next }) => html`
          ${items.length ? html`<${Table} label="Recordings" headings=${["File", "Owner", "Added"]} rows=${items.map(row)} />` : html`<${Note}>There is none yet.<//>`}
          ${next && html`<p><button onClick=${() => choose({ count: items.length + 50 })}>Show more</button></p>`}
        `}
      <//>
    <//>
  `;
}

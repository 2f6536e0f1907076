// Pieces of pages: sections, tables, messages, and buttons that do something.
import { isActive } from "./api.js";
import { Holder } from "./controls.js";
import { useAction } from "./hooks.js";
import { html, useContext, useEffect, useRef } from "./view.js";
import { capital, labelOf, reworded } from "./words.js";

export function Title({ children }) {
  const heading = useRef();
  useEffect(() => heading.current.focus({ preventScroll: true }), []);
  useEffect(() => void (document.title = `${heading.current.textContent} – lstmtd`));
  return html`<h1 ref=${heading} tabindex="-1">${children}</h1>`;
}

export const Section = ({ title, children }) => html`<section>${title && html`<h2>${title}</h2>`}${children}</section>`;
export const Note = ({ children }) => html`<p class="dim">${children}</p>`;
export const Notes = ({ of }) =>
  of?.length > 0 &&
  html`<ul class="dim">
    ${of.map((note) => html`<li>${reworded(note)}</li>`)}
  </ul>`;

// `open` opens it, but only the user closes it.
export function More({ title, open, children }) {
  const details = useRef();
  useEffect(() => void (open && (details.current.open = true)), [Boolean(open)]);
  return html`<details ref=${details}>
    <summary>${title}</summary>
    ${children}
  </details>`;
}

export const Table = ({ label, headings, rows }) => html`
  <div class="scroll" tabindex="0" role="region" aria-label=${label}>
    <table>
      <thead>
        <tr>
          ${headings.map((text) => html`<th scope="col">${text}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          ([key, ...cells]) =>
            html`<tr key=${key}>
              ${cells.map((cell) => html`<td>${cell ?? "–"}</td>`)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>
`;

// then[0].task.trial_types[1].cues[0].off_s reads "Phase 2, trial type 2, cue 1, off (s)".
function placeOf(field) {
  const parts = field.split(/\.(?=[a-z])/).filter((part, k, all) => part !== "task" || k === all.length - 1);
  const named = parts.map((part) => {
    const [, name, index] = /^(\w+)\[(\d+)\]/.exec(part) ?? [];
    if (name === "then") return `phase ${Number(index) + 2}`;
    return name
      ? `${labelOf(name.replace(/s$/, "")).toLowerCase()} ${Number(index) + 1}`
      : /^[a-z_]+$/.test(part)
        ? labelOf(part).toLowerCase()
        : part;
  });
  return named.join(", ");
}

// Of a load or an action.
export function Failure({ of: { error, dismiss } }) {
  if (!error) return null;
  const lines = error.problems.map(({ field, message }) => (field ? `${placeOf(field)}: ${message}` : message));
  return html`
    <div class="failure" role="alert">
      <div>
        ${(lines.length ? lines : [error.message]).map((line) => html`<p>${reworded(capital(line))}</p>`)}
        ${error.passing && !dismiss && html`<p>The page keeps trying.</p>`}
      </div>
      ${dismiss && html`<button type="button" class="quiet" onClick=${dismiss}>Dismiss</button>`}
    </div>
  `;
}

// `children` is a function of the data.
export const Loaded = ({ of, children }) => html`
  <${Failure} of=${of} />
  ${of.data === undefined ? !of.error && html`<p class="dim" role="status">Loading…</p>` : children(of.data)}
`;

// Why the key may not make things or, with an `owner`, change that owner's; or else nothing.
export function useBarrier(owner) {
  const holder = useContext(Holder);
  if (holder.scope === "read") return "Your key may only read.";
  return owner && holder.scope !== "admin" && holder.owner !== owner
    ? `Only ${owner} or an admin may change this.`
    : "";
}

// A busy button is not disabled, since that would take the keyboard's focus away.
export function Action({ run, label, primary, barrier, confirmation, children }) {
  const action = useAction(run);
  const onClick = () => (!confirmation || confirm(confirmation)) && action.run();
  return html`
    <button
      type="button"
      class=${primary && "primary"}
      aria-label=${label}
      aria-busy=${Boolean(action.busy)}
      disabled=${Boolean(barrier)}
      title=${barrier || undefined}
      onClick=${onClick}
    >
      ${children}
    </button>
    <${Failure} of=${action} />
  `;
}

export function Submit({ of, disabled, children }) {
  const barrier = useBarrier();
  return html`
    <div class="row">
      <button class="primary" aria-busy=${Boolean(of.busy)} disabled=${disabled || Boolean(barrier)}>
        ${children}
      </button>
      ${barrier && html`<span class="dim">${barrier}</span>`}
      <${Failure} of=${of} />
    </div>
  `;
}

export function Status({ of: work, bar }) {
  const share = `${Math.floor(100 * work.progress)}%`;
  const text =
    { succeeded: "succeeded", queued: "queued", running: `running, ${share}` }[work.status] ??
    `${work.status} at ${share}`;
  return html`
    <span class=${work.status} role=${bar && "status"}>${text}</span>
    ${bar && isActive(work) && html` <progress max="1" value=${work.progress} aria-label="Progress" />`}
  `;
}

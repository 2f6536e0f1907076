// The state of an experiment or a job, with the buttons that change it.
import { isActive, send } from "./api.js";
import { Action, Notes, Status, useBarrier } from "./parts.js";
import { go } from "./router.js";
import { html } from "./view.js";
import { capital, dated } from "./words.js";

export function WorkState({ work, path, reload, warning, children }) {
  const barrier = useBarrier(work.owner);
  const post = (name) => () => send(`${path}/${name}`, { method: "POST" }).then(reload);
  const remove = () => send(path, { method: "DELETE" }).then(() => go(path.split("/")[0]));
  const stopped = work.status === "cancelled" || work.status === "failed";
  return html`
    <div class="row">
      <span><${Status} of=${work} bar /></span>
      <span class="dim">${work.owner}, ${dated(work.created_at)}</span>
      ${isActive(work) && html`<${Action} key="cancel" run=${post("cancel")} barrier=${barrier}>Cancel<//>`}
      ${stopped && html`<${Action} key="resume" run=${post("resume")} barrier=${barrier}>Resume<//>`} ${children}
      <${Action} key="delete" run=${remove} barrier=${barrier} confirmation=${warning}>Delete<//>
    </div>
    ${[work.error, work.stalled].filter(Boolean).map((text) => html`<p class="error" role="alert">${capital(text)}</p>`)}
    <${Notes} of=${work.notes} />
  `;
}

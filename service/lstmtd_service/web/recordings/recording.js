// One recording: how it was read, its predictions and its traces.
import { allModels, ask, send } from "../shared/api.js";
import { useLoaded } from "../shared/hooks.js";
import { Action, Loaded, Note, Notes, Section, Title, useBarrier } from "../shared/parts.js";
import { go } from "../shared/router.js";
import { html } from "../shared/view.js";
import { counted } from "../shared/words.js";
import { Predictions } from "./predictions.js";
import { Traces } from "./traces.js";

export function RecordingPage({ id }) {
  const loaded = useLoaded(() => Promise.all([ask(`recordings/${id}`), allModels()]), [id]);
  if (loaded.error?.status === 404)
    return html`<${Title}>There is no such recording<//><${Note}>It may have been deleted.<//>`;
  return html`<${Loaded} of=${loaded}
    >${([recording, models]) => html`<${Page} recording=${recording} models=${models} />`}<//
  >`;
}

function Page(given) {
  const { id, name, owner, events, notes, left_out } = given.recording;
  const cues = Object.entries(events.cues).map(
    ([cue, spans]) => `${counted(spans.length, "onset")} of the cue “${cue}”`,
  );
  const leftOut = Object.entries(left_out).map(([label, count]) => `${label} (${count})`);
  const remove = () => send(`recordings/${id}`, { method: "DELETE" }).then(() => go("recordings"));
  return html`
    <${Title}>${name}<//>
    <${Section} title="What was read">
      <p>${cues.join(", ")} and ${counted(events.rewards.length, "outcome")}.</p>
      <${Notes} of=${[...notes, ...(leftOut.length ? [`Left out: ${leftOut.join(", ")}.`] : [])]} />
      <div class="row">
        <${Action}
          run=${remove}
          barrier=${useBarrier(owner)}
          confirmation="Delete this recording, with its traces and your own predictions of it?"
          >Delete the recording<//
        >
      </div>
    <//>
    <${Predictions} ...${given} />
    <${Traces} ...${given} />
  `;
}

// Shows the page that the address names, once there is a key.
import { ExperimentPage } from "./experiments/experiment.js";
import { ExperimentList } from "./experiments/list.js";
import { LinkList } from "./links.js";
import { NewComparison } from "./recordings/comparison.js";
import { RecordingList } from "./recordings/list.js";
import { RecordingPage } from "./recordings/recording.js";
import { JobList, JobPage } from "./reports/jobs.js";
import { ReportList } from "./reports/list.js";
import { ask, refuse, storedKey, storeKey } from "./shared/api.js";
import { Holder, Text } from "./shared/controls.js";
import { keepFocusNear } from "./shared/focus.js";
import { useAction, useLoaded } from "./shared/hooks.js";
import { Failure, Loaded, Section, Title } from "./shared/parts.js";
import { useRoute } from "./shared/router.js";
import { html, render, useEffect, useState } from "./shared/view.js";
import { NewExperiment } from "./specs/new.js";

const Comparisons = () => html`<${Title}>Comparisons<//><${JobList} section="comparisons" /><${NewComparison} />`;

// Each has its name in the menu, its list, and the page of one item.
const SECTIONS = {
  new: ["New", NewExperiment],
  experiments: ["Experiments", ExperimentList, ExperimentPage],
  recordings: ["Recordings", RecordingList, RecordingPage],
  comparisons: ["Comparisons", Comparisons, JobPage],
  scorecards: ["Scorecard", ReportList, JobPage],
  reproductions: [null, ReportList, JobPage],
  links: ["Links", LinkList],
};

function KeyPage({ onKey, refused }) {
  const [key, setKey] = useState();
  const trying = useAction(async () => {
    if (!/^[ -~]+$/.test(key?.trim() ?? "")) throw refuse("", "a key is one line of plain text; copy it again");
    await ask("key", { key: key.trim() });
    onKey(key.trim());
  });
  return html`
    <${Title}>Models of conditioning and dopamine<//>
    <${Section} title="Your key">
      ${refused && html`<p class="error" role="alert">The server no longer takes the key that this browser had.</p>`}
      <p>
        Ask the server's admin for one. On your own machine, it is in the file that “lstmtd serve” names as it starts.
        This browser will remember it.
      </p>
      <form class="row takeaway" onSubmit=${trying.run}>
        <${Text}
          label="API key"
          value=${key}
          onChange=${setKey}
          input=${{ type: "password", autocomplete: "current-password" }}
        />
        <button class="primary">Continue</button>
        <${Failure} of=${trying} />
      </form>
    <//>
  `;
}

function App() {
  const route = useRoute();
  const [{ key, refused }, setAccess] = useState({ key: storedKey() });
  const changeKey = (key, refused) => (storeKey(key), setAccess({ key, refused }));
  const holder = useLoaded(async () => (key ? ask("key") : null), [key]);
  useEffect(() => addEventListener("unauthorized", () => changeKey(null, true)), []);
  const Page = SECTIONS[route.section]?.[route.id ? 2 : 1] ?? (() => html`<${Title}>There is no such page<//>`);
  const links = Object.entries(SECTIONS).filter(([, [name]]) => name);
  return html`
    <header>
      <strong><img src="static/icon.svg" alt="" width="22" height="22" /> lstmtd</strong>
      <nav aria-label="Main">
        ${links.map(([section, [name]]) => html`<a href="#/${section}" aria-current=${section === route.section ? "page" : undefined}>${name}</a>`)}
        <a href="docs">API</a>
        ${holder.data && html`<button class="quiet" onClick=${() => changeKey(null)}>Forget key (${holder.data.owner}${holder.data.scope === "read" && ", read only"})</button>`}
      </nav>
    </header>
    <main>
      ${
        key
          ? html`<${Loaded} of=${holder}
              >${(own) => html`<${Holder.Provider} value=${own}><${Page} key="${route.section}/${route.id}" ...${route} /><//>`}<//
            >`
          : html`<${KeyPage} onKey=${changeKey} refused=${refused} />`
      }
    </main>
  `;
}

keepFocusNear(document.getElementById("page"));
render(html`<${App} />`, document.getElementById("page"));

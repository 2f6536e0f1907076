// Asking for the scorecard, and for the reproduction of the paper.
import { allModels, ask, refuse } from "../shared/api.js";
import { Check, Checks, List, Numeric, Problems } from "../shared/controls.js";
import { useAction, useLoaded } from "../shared/hooks.js";
import { Loaded, Section, Submit, Title } from "../shared/parts.js";
import { go } from "../shared/router.js";
import { html, useState } from "../shared/view.js";
import { JobList } from "./jobs.js";

export function ReportList() {
  const models = useLoaded(allModels, []);
  return html`
    <${Title}>Scorecard<//>
    <${Section} title="Score models against twenty findings on dopamine">
      <p>
        Each model is trained on each finding's design, with its default parameters. All of them take a few minutes.
      </p>
      <${Loaded} of=${models}>
        ${(all) => html`
          <${Request} section="scorecards" usual=${{ models: all.map(({ name }) => name) }} action="Score">
            ${(field) => html`
              <${Checks}
                legend="Models to score"
                options=${all.map(({ name, title }) => [name, title])}
                ...${field("models")}
              />
              <div class="fields described">
                <${List} label="Findings, from 1 to 20" usual="all" ...${field("findings")} />
                <${Numeric} label="Networks" usual="16" ...${field("networks")} />
                <${Numeric} label="Seed" usual="0" ...${field("seed")} />
              </div>
            `}
          <//>
        `}
      <//>
    <//>
    <${JobList} section="scorecards" />
    <${Section} title="Test the claims of the LSTM's paper">
      <p>This repeats the experiments of Rivest, Kalaska & Bengio (2014), and sets our numbers beside theirs.</p>
      <${Request} section="reproductions" usual=${{}} action="Reproduce">
        ${(field) => html`
          <div class="fields described"><${List} label="Claims, from 1 to 8" usual="all" ...${field("claims")} /></div>
          <p><${Check} label="Run claim 7's whole grid, which takes far longer" ...${field("full")} /></p>
        `}
      <//>
    <//>
    <${JobList} section="reproductions" />
  `;
}

function Request({ section, usual, action, children }) {
  const [form, setForm] = useState(usual);
  const field = (name) => ({ name, value: form[name], onChange: (value) => setForm({ ...form, [name]: value }) });
  const going = useAction(async () => {
    if (form.models?.length === 0) throw refuse("", "choose one or more models");
    go(`${section}/${(await ask(section, { body: form })).id}`);
  });
  return html`
    <form onSubmit=${going.run}>
      <${Problems.Provider} value=${going.error?.problems ?? []}>${children(field)}<//>
      <${Submit} of=${going}>${action}<//>
    </form>
  `;
}

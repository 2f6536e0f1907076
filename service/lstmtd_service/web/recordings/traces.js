// A recording's signals, and a comparison of models on one of them.
import { ask, send } from "../shared/api.js";
import { FilePicker, Problems } from "../shared/controls.js";
import { copyOf } from "../shared/files.js";
import { useAction, useLoaded } from "../shared/hooks.js";
import { Action, Failure, Loaded, More, Note, Notes, Section, Table, useBarrier } from "../shared/parts.js";
import { html, useState } from "../shared/view.js";
import { rounded } from "../shared/words.js";
import { CompareForm } from "./comparison.js";
import { Options, TRACE } from "./options.js";

export function Traces({ recording, models }) {
  const [path, barrier] = [`recordings/${recording.id}/traces`, useBarrier(recording.owner)];
  const traces = useLoaded(async () => (await ask(path)).items, [path]);
  const [[file, setFile], [options, setOptions], [chosen, setChosen]] = [useState(), useState({}), useState()];
  const adding = useAction(async (picked) => {
    const body = Array.isArray(picked) ? await copyOf(picked[0]) : file;
    setFile(body);
    setChosen((await ask(path, { body, query: { ...options, filename: body.name } })).id);
    setFile(undefined);
    await traces.reload();
  });

  function show(items) {
    const trace = items.find(({ id }) => id === chosen) ?? items[0];
    if (!trace) return null;
    const row = ({ id, name, samples, start_s, end_s }) => [
      id,
      html`<label class="check"
        ><input type="radio" name="trace" checked=${id === trace.id} onChange=${() => setChosen(id)} />${name}</label
      >`,
      samples.toLocaleString("en"),
      `${rounded(start_s)} to ${rounded(end_s)} s`,
      html`<${Action}
        run=${() => send(`${path}/${id}`, { method: "DELETE" }).then(traces.reload)}
        barrier=${barrier}
        label="Delete ${name}"
        confirmation="Delete this trace?"
        >Delete<//
      >`,
    ];
    const animal = trace.name.replace(/\.\w+$/, "");
    const sessions = async () => ({
      name: animal,
      sessions: [{ animal, day: "1", recording: recording.id, trace: trace.id }],
    });
    return html`
      <${Table} label="Traces" headings=${["Trace", "Samples", "Runs from", ""]} rows=${items.map(row)} />
      <${Notes} of=${trace.notes} />
      <${CompareForm} models=${models} sessions=${sessions} />
    `;
  }

  return html`
    <${Section} title="Compare models on your own signal">
      <form onSubmit=${adding.run}>
        <${FilePicker}
          label="File of a trace"
          help=${barrier || "Photometry that is corrected for bleaching, as CSV, xlsx or NWB."}
          onPick=${adding.run}
          input=${{ disabled: Boolean(barrier) }}
        />
        ${adding.busy && html`<p role="status">Reading…</p>`}
        <${Failure} of=${adding} />
        <${Problems.Provider} value=${adding.error?.problems ?? []}>
          <${More} title="Options for reading the trace" open=${file}
            ><${Options} route=${TRACE} value=${options} onChange=${setOptions}
          /><//>
        <//>
        ${file && !adding.busy && html`<p><button class="primary">Read ${file.name} again</button></p>`}
      </form>
      <${Loaded} of=${traces}>${show}<//>
      <${Note}
        >Finished comparisons, and those of several animals and days, are under
        <a href="#/comparisons">Comparisons</a>.<//
      >
    <//>
  `;
}

// Asking for a comparison: of a manifest's files, or of recordings that are stored.
import { allModels, ask, askAll, Refusal, refuse, send } from "../shared/api.js";
import { asList, Check, Checks, FilePicker, Numeric, Problems, Select, Text } from "../shared/controls.js";
import { asOneFile, copyOf } from "../shared/files.js";
import { useAction, useKept, useLoaded } from "../shared/hooks.js";
import { Failure, Loaded, More, Note, Section, Submit, Table } from "../shared/parts.js";
import { go } from "../shared/router.js";
import { html, useState } from "../shared/view.js";
import { counted, dated } from "../shared/words.js";
import { EVENTS, Options, TRACE } from "./options.js";
import { ROLES, USUAL } from "./reading.js";

const parseGrid = (text) =>
  Object.fromEntries(
    text
      .split(";")
      .filter((part) => part.trim())
      .map((part) => part.split("="))
      .map(([name, values = ""]) => [name.trim(), asList(values)]),
  );
const showGrid = (grid) =>
  Object.entries(grid)
    .map(([name, values]) => `${name} = ${values.join(", ")}`)
    .join("; ");

// `sessions` gives the rest of the request, and may first have to upload files.
export function CompareForm({ models, sessions, children }) {
  const [form, setForm] = useKept("comparison", { models: models.map(({ name }) => name) });
  const field = (name) => ({ name, value: form[name], onChange: (value) => setForm({ ...form, [name]: value }) });
  const going = useAction(async () =>
    go(`comparisons/${(await ask("comparisons", { body: { ...form, ...(await sessions()) } })).id}`),
  );
  return html`
    <form onSubmit=${going.run}>
      <${Problems.Provider} value=${going.error?.problems ?? []}>
        ${children}
        <${Checks}
          legend="Models to compare"
          options=${models.map(({ name, title }) => [name, title])}
          ...${field("models")}
        />
        <p><${Check} label="There was no training before the first day" ...${field("naive")} /></p>
        <${More} title="More settings of the comparison">
          <div class="fields described">
            <${Text}
              wide
              label="Parameters to choose among"
              usual="gamma = 0.9, 0.98; csc.alpha_td = 0.01, 0.1"
              help="By default, each model's discount and learning rate."
              parse=${parseGrid}
              show=${showGrid}
              ...${field("parameters")}
            />
            <${Numeric} label="Sensor's decay (s)" usual="fitted" ...${field("sensor_decay_s")} />
            <${Numeric} label="Time step (s)" usual="a tenth of the interval" ...${field("step_s")} />
            <${Numeric} label="Seed" usual="0" ...${field("seed")} />
          </div>
          <p><${Check} label="Rank even traces that look inverted or misaligned" ...${field("trust_traces")} /></p>
        <//>
      <//>
      <${Submit} of=${going}>Compare<//>
    </form>
  `;
}

export function NewComparison() {
  const [models, [source, setSource]] = [useLoaded(allModels, []), useKept("source of sessions", "manifest")];
  return html`
    <${Section} title="Compare models on several animals or days">
      <div class="fields">
        <${Select}
          wide
          label="Take the days from"
          value=${source}
          onChange=${setSource}
          options=${[
            ["manifest", "a manifest and its files"],
            ["stored", "stored recordings"],
          ]}
        />
      </div>
      <${Loaded} of=${models}
        >${(all) => html`<${source === "manifest" ? FromManifest : FromStored} models=${all} />`}<//
      >
    <//>
  `;
}

const pathOf = (file) => file.webkitRelativePath || file.name;

// The files that a manifest's path names: one, or those of a folder. Files that were chosen singly have no folders.
function filesAt(path, manifest, files) {
  const wanted = decodeURIComponent(
    new URL(path.split("/").map(encodeURIComponent).join("/"), `file:///${encodeURI(pathOf(manifest))}`).pathname,
  )
    .slice(1)
    .replace(/\/$/, "");
  const inFolder = (file) => pathOf(file) === `${wanted}/${file.name}` && /\.(csv|tsv|txt|xlsx)$/i.test(file.name);
  const found = files.filter((file) => pathOf(file) === wanted || inFolder(file));
  if (!found.length)
    throw new Refusal(
      `The manifest names ${path}, which is not among the files that you chose. Choose the folder that holds them all.`,
    );
  return found;
}

function FromManifest({ models }) {
  const [[files, setFiles], [chosen, setChosen], [done, setDone]] = [useState([]), useState(), useState()];
  const [[ofEvents, setOfEvents], [ofTraces, setOfTraces]] = [
    useKept("options of events", {}),
    useKept("options of traces", {}),
  ];
  const manifest = files.find((file) => pathOf(file) === chosen);
  const read = async () =>
    (await ask("comparisons/manifests", { body: await copyOf(manifest), query: { filename: manifest.name } })).items;
  const rows = useLoaded(async () => (manifest ? read() : []), [chosen, manifest?.lastModified]);

  async function upload({ animal, day, events, trace, options }) {
    const own = (isOfTrace) =>
      Object.entries(options)
        .filter(([name]) => name.startsWith("trace_") === isOfTrace)
        .map(([name, value]) => [name.replace("trace_", ""), value]);
    let path = events;
    try {
      const body = await asOneFile(filesAt(events, manifest, files), events.split("/").findLast(Boolean));
      const { id } = await ask("recordings", {
        body,
        query: { ...ofEvents, ...Object.fromEntries(own(false)), animal, day, partial: true, filename: body.name },
      });
      if (!(path = trace)) return { animal, day, recording: id };
      const signal = await copyOf(filesAt(trace, manifest, files)[0]);
      const query = { ...ofTraces, ...Object.fromEntries(own(true)), filename: signal.name };
      return { animal, day, recording: id, trace: (await ask(`recordings/${id}/traces`, { body: signal, query })).id };
    } catch (error) {
      for (const problem of error.problems ?? []) problem.message += ` (in ${path}, for ${animal} on day ${day})`;
      throw error;
    }
  }

  async function sessions() {
    if (!rows.data?.length) throw refuse("", "choose the files, and then the manifest among them");
    const made = [];
    try {
      for (const row of rows.data) {
        setDone(made.length);
        made.push(await upload(row));
      }
    } catch (error) {
      // Half of a study is of no use, and would be there twice after the next try.
      await Promise.allSettled(made.map(({ recording }) => send(`recordings/${recording}`, { method: "DELETE" })));
      throw error;
    } finally {
      setDone(undefined);
    }
    return { name: manifest.name.replace(/\.\w+$/, ""), sessions: made };
  }

  const tables = files
    .map(pathOf)
    .filter((path) => /\.(csv|tsv|txt|xlsx)$/i.test(path))
    .sort((a, b) => a.split("/").length - b.split("/").length || a.localeCompare(b));
  const days = [...Map.groupBy(rows.data ?? [], ({ animal }) => animal)].map(([animal, own]) => [
    animal,
    animal,
    own.map(({ day, trace }) => (trace ? day : `${day} (no trace)`)).join(", "),
  ]);
  return html`
    <${CompareForm} models=${models} sessions=${sessions}>
      <${Note}
        >A manifest is a table with the columns animal, day, events and trace. The last two name files, from the
        manifest's own folder.<//
      >
      <div class="row takeaway">
        <${FilePicker}
          wide=${false}
          label="The folder that holds them"
          onPick=${setFiles}
          input=${{ webkitdirectory: true }}
        />
        <${FilePicker} wide=${false} label="Or all the files" onPick=${setFiles} input=${{ multiple: true }} />
        ${files.length > 0 && html`<${Select} label="The manifest, among ${counted(files.length, "file")}" value=${manifest && chosen} onChange=${setChosen} options=${tables} />`}
      </div>
      <${Failure} of=${rows} />
      ${days.length > 0 && html`<${Table} label="Days" headings=${["Animal", "Days, in order"]} rows=${days} />`}
      <${Options} route=${EVENTS} value=${ofEvents} onChange=${setOfEvents} only=${[...ROLES, ...USUAL]} />
      <${More} title="More options for reading events"
        ><${Options} route=${EVENTS} value=${ofEvents} onChange=${setOfEvents} except=${[...ROLES, ...USUAL, "step_s"]}
      /><//>
      <${More} title="Options for reading traces"
        ><${Options} route=${TRACE} value=${ofTraces} onChange=${setOfTraces}
      /><//>
      ${done != null && html`<p role="status">Reading day ${done + 1} of ${rows.data.length}… <progress max=${rows.data.length} value=${done} aria-label="Reading" /></p>`}
    <//>
  `;
}

function FromStored({ models }) {
  const recordings = useLoaded(async () => (await askAll("recordings", { query: { limit: 1000 } })).items, []);
  const [rows, setRows] = useKept("sessions", [{ day: "1" }]);
  const options = (recordings.data ?? []).map(({ id, name, created_at }) => [id, `${name}, ${dated(created_at)}`]);
  const add = () => setRows([...rows, { animal: rows.at(-1)?.animal, day: String(Number(rows.at(-1)?.day) + 1 || 1) }]);
  return html`
    <${CompareForm} models=${models} sessions=${async () => ({ sessions: rows })}>
      <${Note}>Give each animal's days in the order in which they came.<//>
      <${Failure} of=${recordings} />
      ${rows.map((row, k) => html`<${Day} row=${row} place=${k} options=${options} onChange=${(own) => setRows(own ? rows.with(k, own) : rows.toSpliced(k, 1))} />`)}
      <p><button type="button" onClick=${add}>Add a day</button></p>
    <//>
  `;
}

function Day({ row, place, options, onChange }) {
  const tracesOf = async (recording) => (recording ? (await ask(`recordings/${recording}/traces`)).items : []);
  const traces = useLoaded(() => tracesOf(row.recording), [row.recording]);
  const field = (name) => ({
    name: `sessions[${place}].${name}`,
    value: row[name],
    onChange: (value) => onChange({ ...row, [name]: value }),
  });
  const choosing = useAction(async (recording) =>
    onChange({ ...row, recording, trace: (await tracesOf(recording))[0]?.id }),
  );
  return html`
    <div class="item" role="group" aria-label="Session ${place + 1}">
      <div class="fields">
        <${Text} label="Animal" ...${field("animal")} />
        <${Text} label="Day" ...${field("day")} />
        <${Select} label="Recording" ...${field("recording")} onChange=${choosing.run} options=${options} />
        <${Select}
          label="Trace"
          ...${field("trace")}
          options=${[[undefined, "none"], ...(traces.data ?? []).map(({ id, name }) => [id, name])]}
        />
      </div>
      <${Failure} of=${choosing} />
      <button type="button" class="quiet" onClick=${() => onChange(undefined)}>Remove session ${place + 1}</button>
    </div>
  `;
}

// From a file of events to a stored recording.
import { ask, randomKey, refuse } from "../shared/api.js";
import { Check, FilePicker, Problems, Select } from "../shared/controls.js";
import { asOneFile } from "../shared/files.js";
import { useAction, useLoaded, useSettled } from "../shared/hooks.js";
import { Failure, Loaded, More, Note, Notes, Section, Submit, Table } from "../shared/parts.js";
import { go } from "../shared/router.js";
import { html, useEffect, useMemo, useState } from "../shared/view.js";
import { counted } from "../shared/words.js";
import { EVENTS, LAYOUT, Options, optionsOf } from "./options.js";

export const ROLES = ["cue", "reward", "aversive", "cue_offset"];
export const USUAL = ["unit", "paradigm", "cue_duration_s"];
export const FORMATS = "CSV, TSV, xlsx, NWB, Med-PC, pyControl, BORIS or TTL levels.";

// A file that was chosen but not stored, with its options. It outlasts a visit to another page.
let unstored;

export function NewRecording() {
  const [chosen, setChosen] = useState(unstored);
  const picking = useAction(async (files) => setChosen({ file: await asOneFile(files), key: randomKey() }));
  return html`
    <${Section} title="Add a recording">
      <${FilePicker}
        label="File of events"
        help="${FORMATS} If each event has its own file, choose them all."
        onPick=${picking.run}
        input=${{ multiple: true }}
      />
      <${Failure} of=${picking} />
      ${chosen && html`<${Reading} key=${chosen.key} chosen=${chosen} />`}
    <//>
  `;
}

function Reading({ chosen }) {
  const { file } = chosen;
  const [options, setOptions] = useState(chosen.options ?? {});
  useEffect(() => void (unstored = { ...chosen, options }), [options]);
  const settled = useSettled(options);
  const inspection = useLoaded(() => inspect(file, settled), [settled], { kept: true });
  const [guessed, setGuessed] = useState(Boolean(chosen.options?.cue));
  // Only the roles are filled in from the guesses. A wrong unit or cue length would not show, so those are asked for.
  useEffect(() => {
    if (!inspection.data || guessed) return;
    setGuessed(true);
    setOptions({
      ...Object.fromEntries(Object.entries(inspection.data.suggested).filter(([name]) => ROLES.includes(name))),
      ...options,
    });
  }, [inspection.data]);
  const once = useMemo(randomKey, [options]);
  const storing = useAction(async () => {
    if (options.cue_offset?.some(Boolean) && options.cue.some((_, k) => !options.cue_offset[k]))
      throw refuse("", "say what ends each cue, or leave that open for all");
    const { id } = await ask("recordings", { body: file, query: { ...options, filename: file.name }, once });
    unstored = undefined;
    go(`recordings/${id}`);
  });
  const problems = (storing.error ?? inspection.error)?.problems ?? [];
  const given = { route: EVENTS, value: options, onChange: setOptions, columns: inspection.data?.columns };
  const asksForMore = problems.some(
    ({ field }) => /^[a-z_]+$/.test(field) && ![...ROLES, ...USUAL, "file"].includes(field),
  );
  return html`
    <form onSubmit=${storing.run}>
      <h3>${file.name}</h3>
      <${Problems.Provider} value=${problems}>
        <${Loaded} of=${inspection}
          >${(found) => html`<${Labels} found=${found} options=${options} setOptions=${setOptions} />`}<//
        >
        <${Options} ...${given} only=${USUAL} />
        <${More} title="More options for reading" open=${asksForMore}
          ><${Options} ...${given} except=${[...ROLES, ...USUAL]}
        /><//>
        <p>
          <${Check}
            label="It is one of several days, and may lack a cue or all rewards"
            value=${options.partial}
            onChange=${(partial) => setOptions({ ...options, partial })}
          />
        </p>
      <//>
      <${Submit} of=${storing}>Store the recording<//>
    </form>
  `;
}

async function inspect(file, options) {
  const layout = (await optionsOf(LAYOUT)).map(({ name }) => [name, options[name]]);
  return ask("recordings/inspections", { body: file, query: { ...Object.fromEntries(layout), filename: file.name } });
}

function Labels({ found, options, setOptions }) {
  const { cue: cues = [], cue_offset: ends = [] } = options;
  const roleOf = (name) => ROLES.slice(0, 3).find((role) => options[role]?.includes(name));
  function setRole(name, chosen) {
    const lists = ROLES.slice(0, 3).map((role) => [
      role,
      [...(options[role] ?? []).filter((other) => other !== name), ...(role === chosen ? [name] : [])],
    ]);
    const next = Object.fromEntries(lists);
    setOptions({ ...options, ...next, cue_offset: next.cue.map((cue) => ends[cues.indexOf(cue)]) });
  }
  const setEnd = (name, end) =>
    setOptions({ ...options, cue_offset: cues.map((cue, k) => (cue === name ? end : ends[k])) });
  const names = found.labels.map(({ name }) => name);
  const row = ({ name, count, follows, median_lag, has_offsets }) => [
    name,
    name,
    html`<${Select}
      label="Role of ${name}"
      value=${roleOf(name)}
      onChange=${(role) => setRole(name, role)}
      options=${[[undefined, "leave out"], "cue", "reward", "aversive"]}
    />`,
    roleOf(name) === "cue"
      ? html`<${Select}
          label="What ends ${name}"
          value=${ends[cues.indexOf(name)]}
          onChange=${(end) => setEnd(name, end)}
          options=${[[undefined, has_offsets ? "as logged" : "as set below"], ...names.filter((other) => other !== name)]}
        />`
      : "",
    count.toLocaleString("en"),
    follows && `${median_lag} ${found.unit ?? ""} after ${follows}`,
  ];
  const { unit, tick_s, where } = found.suggested;
  const hints = [
    unit && `The unit is probably ${unit}.`,
    tick_s && `A tick is probably ${tick_s} s.`,
    where && `To choose one, set \`where\` to ${where.join(", ")}.`,
  ];
  return html`
    <${Note}>${counted(found.rows, "row")}. Format: ${found.format}. Check each label's role.<//>
    <div class="unlabelled">
      <${Table}
        label="Labels"
        headings=${["Label", "Role", "Ended by", "Count", "Usually"]}
        rows=${found.labels.map(row)}
      />
    </div>
    <${Notes} of=${[...found.notes, ...hints.filter(Boolean)]} />
  `;
}

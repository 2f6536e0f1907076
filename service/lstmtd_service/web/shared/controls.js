// Labelled controls, which show the problems that a server or the page finds with them.
import { reworded } from "./words.js";
import { createContext, html, useContext, useId, useState } from "./view.js";

export const Problems = createContext([]);
export const Holder = createContext({});

// A problem belongs to the control with its field's name, or to the one that holds that field.
function useProblem(name) {
  const own = ({ field }) => name && (field === name || field.startsWith(`${name}[`));
  return useContext(Problems).find(own)?.message;
}

export function Problem({ name }) {
  const message = useContext(Problems).find(({ field }) => field === name)?.message;
  return message && html`<p class="error">${reworded(message)}</p>`;
}

// `children` is a function, from the properties that tie a control to its label and notes.
export function Field({ label, name, help, wide, children }) {
  const [id, problem] = [useId(), useProblem(name)];
  return html`
    <div class="field ${wide ? "wide" : ""}">
      <label for=${id}>${label}</label>
      ${children({ id, "aria-invalid": Boolean(problem), "aria-describedby": `${id}-notes` })}
      <div id="${id}-notes">
        ${problem && html`<small class="error">${reworded(problem)}</small>`}
        ${help && html`<small>${reworded(help)}</small>`}
      </div>
    </div>
  `;
}

// While it is being typed in, it shows what was typed, and not how that reads back.
export function Text({ value, onChange, parse = (text) => text, show = String, input, ...field }) {
  const [typed, setTyped] = useState(null);
  const shown =
    typed && JSON.stringify(typed.value) === JSON.stringify(value) ? typed.text : value == null ? "" : show(value);
  function onInput({ target: { value: text } }) {
    const value = text.trim() ? parse(text) : undefined;
    setTyped({ text, value });
    onChange(value);
  }
  return html`<${Field} ...${field}>
    ${(tie) => html`<input ...${tie} ...${input} value=${shown} placeholder=${field.usual} onInput=${onInput} onBlur=${() => setTyped(null)} />`}
  <//>`;
}

// What is no number stays as it was typed, so that it is refused and never replaced.
export function asNumber(text) {
  const plain = /^[1-9]\d{0,2},\d{3}$/.test(text.trim()) ? NaN : Number(text.replace(",", "."));
  return Number.isFinite(plain) ? plain : text;
}

export const Numeric = (given) =>
  html`<${Text} parse=${asNumber} show=${(v) => (typeof v === "string" ? v : JSON.stringify(v))} ...${given} />`;

const asValue = (text) => ({ true: true, false: false })[text] ?? asNumber(text);
export const asList = (text, each = asValue) =>
  text
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean)
    .map((part) => each(part));

export const List = ({ each, ...given }) =>
  html`<${Text}
    parse=${(text) => asList(text, each)}
    show=${(items) => [items].flat().join(", ")}
    help="Separate them with commas."
    ...${given}
  />`;

// `options` are values, or [value, text]. A value that is none of them is shown too.
export function Select({ value, onChange, options, disabled, ...field }) {
  const pairs = options.map((item) => (Array.isArray(item) ? item : [item, String(item)]));
  if (!pairs.some(([own]) => own === value))
    pairs.unshift([value, value == null ? "Choose…" : JSON.stringify(value).replace(/^"|"$/g, "")]);
  const chosen = pairs.findIndex(([own]) => own === value);
  return html`<${Field} ...${field}>
    ${(tie) => html`
      <select
        ...${tie}
        disabled=${disabled}
        value=${String(chosen)}
        onChange=${({ target }) => onChange(pairs[target.value][0])}
      >
        ${pairs.map(([, text], place) => html`<option value=${String(place)}>${text}</option>`)}
      </select>
    `}
  <//>`;
}

export const Check = ({ label, value, onChange, disabled }) => html`
  <label class="check">
    <input
      type="checkbox"
      checked=${Boolean(value)}
      disabled=${disabled}
      onChange=${({ target }) => onChange(target.checked)}
    />${label}
  </label>
`;

export const toggled = (items, item, on) => (on ? [...items, item] : items.filter((other) => other !== item));

export const Checks = ({ legend, options, value, onChange }) => html`
  <fieldset class="row">
    <legend>${legend}</legend>
    ${options.map(([item, label]) => html`<${Check} label=${label} value=${value.includes(item)} onChange=${(on) => onChange(toggled(value, item, on))} />`)}
  </fieldset>
`;

// Emptying it lets the same file be chosen again, once it is corrected.
export function FilePicker({ onPick, input, ...field }) {
  function onChange({ target }) {
    const files = [...target.files];
    target.value = "";
    if (files.length) onPick(files);
  }
  return html`<${Field} wide ...${field}
    >${(tie) => html`<input type="file" ...${tie} ...${input} onChange=${onChange} />`}<//
  >`;
}

// The control that suits a JSON schema. Left empty, it takes the default.
export function BySchema({ schema, usual, ...given }) {
  const forms = schema.anyOf ?? [schema];
  const [listed, type] = [forms.flatMap((form) => form.enum ?? []), forms[0].type];
  const words = [
    ...new Map(listed.map((item) => [String(item), typeof item === "number" ? String(item) : item])).values(),
  ];
  const options =
    type === "boolean"
      ? [
          [true, "yes"],
          [false, "no"],
        ]
      : words;
  const hint = usual == null ? undefined : String({ true: "yes", false: "no" }[usual] ?? usual);
  if (options.length)
    return html`<${Select} ...${given} options=${[[undefined, hint ? `default (${hint})` : "default"], ...options]} />`;
  if (type === "array")
    return html`<${List} ...${given} each=${forms[0].items?.type === "string" ? String : undefined} />`;
  return html`<${type === "string" ? Text : Numeric} ...${given} usual=${hint} />`;
}

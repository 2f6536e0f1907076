// The one spec of the page New. Its text is what is kept, and the form edits that text.
import { BySchema, List, Numeric, Select, Text } from "../shared/controls.js";
import { keep, recall } from "../shared/hooks.js";
import { go } from "../shared/router.js";
import { createContext, html, useContext } from "../shared/view.js";

export const DRAFT = "draft";
export const asText = (spec) => JSON.stringify(spec, null, 2);
export const FIRST = { text: asText({ task: { paradigm: "delay" } }) };

// The draft that it replaces can be brought back.
export const replaced = (spec, source) => (old) => ({ text: asText(spec), source, before: old.text });

export function startFrom(spec, source) {
  keep(DRAFT, replaced(spec, source)(recall(DRAFT, FIRST)));
  go("new");
}

// Without what is null or empty, which says no more than leaving it out.
export function tidied(value) {
  if (Array.isArray(value)) return value.map(tidied);
  if (!isTable(value)) return value;
  const says = (item) => item != null && !(typeof item === "object" && !Object.keys(item).length);
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, item]) => [key, tidied(item)])
      .filter(([, item]) => says(item)),
  );
}

export const isTable = (value) => value?.constructor === Object;

// A copy with a value at this path. Undefined removes what is there.
export function withValue(node, [key, ...rest], value) {
  if (key === undefined) return value;
  const inner = withValue(node?.[key], rest, value);
  if (typeof key === "number")
    return inner === undefined && !rest.length
      ? node.toSpliced(key, 1)
      : Object.assign([...(node ?? [])], { [key]: inner ?? null });
  const table = { ...node, [key]: inner };
  if (inner === undefined) delete table[key];
  return table;
}

// A place in the spec. Its `name` is the one that the server's problems use.
export class Place {
  constructor(spec, onChange, path = []) {
    Object.assign(this, { spec, onChange, path });
  }
  at = (...keys) => new Place(this.spec, this.onChange, [...this.path, ...keys]);
  set = (value) => this.onChange(withValue(this.spec, this.path, value));
  merge = (changes) => this.set({ ...this.value, ...changes });
  push = (item) => this.set([...(this.value ?? []), item]);
  get value() {
    return this.path.reduce((node, key) => node?.[key], this.spec) ?? undefined;
  }
  get items() {
    return (this.value ?? []).map((_, index) => this.at(index));
  }
  get name() {
    return this.path
      .map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`))
      .join("")
      .slice(1);
  }
}

// The names of the places that a sweep gives values to.
export const Swept = createContext([]);

const bound = (Control) =>
  function Bound({ place, ...given }) {
    if (useContext(Swept).includes(place.name))
      return html`<${Select} label=${given.label} disabled value="" options=${[["", "varied by the sweep"]]} />`;
    return html`<${Control} name=${place.name} value=${place.value} onChange=${place.set} ...${given} />`;
  };

export const [SpecText, SpecNumber, SpecList, SpecChoice, SpecField] = [Text, Numeric, List, Select, BySchema].map(
  bound,
);

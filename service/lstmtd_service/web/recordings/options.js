// The options for reading a file, as the server's own description lists them.
import { remembered } from "../shared/api.js";
import { BySchema, Select } from "../shared/controls.js";
import { useLoaded } from "../shared/hooks.js";
import { Loaded } from "../shared/parts.js";
import { html } from "../shared/view.js";
import { labelOf } from "../shared/words.js";

export const [EVENTS, LAYOUT, TRACE] = ["/v1/recordings", "/v1/recordings/inspections", "/v1/recordings/{id}/traces"];
const NOT_OFFERED = ["filename", "animal", "day", "partial"];

export async function optionsOf(route) {
  const { parameters } = (await remembered("/openapi.json")).paths[route].post;
  return parameters.filter((item) => item.in === "query" && !NOT_OFFERED.includes(item.name));
}

// With `columns`, an option that names a column offers those.
export function Options({ route, value, onChange, only, except = [], columns }) {
  const options = useLoaded(() => optionsOf(route), [route]);
  function control({ name, description, schema }) {
    const given = {
      name,
      label: labelOf(name),
      help: description,
      value: value[name],
      onChange: (own) => onChange({ ...value, [name]: own }),
    };
    if (columns && name.endsWith("_column") && schema.type !== "array")
      return html`<${Select} ...${given} options=${[[undefined, "default"], ...columns]} />`;
    return html`<${BySchema} ...${given} schema=${schema} />`;
  }
  const wanted = ({ name }) => (only ? only.includes(name) : !except.includes(name));
  return html`<${Loaded} of=${options}
    >${(all) => html`<div class="fields described">${all.filter(wanted).map(control)}</div>`}<//
  >`;
}

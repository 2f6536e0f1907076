// The server's figures, and saving and sharing any result.
import { ask, askAll, send } from "./api.js";
import { Field, Select, Text } from "./controls.js";
import { save } from "./files.js";
import { useAction, useLoaded } from "./hooks.js";
import { Action, Failure, Loaded, useBarrier } from "./parts.js";
import { html, useEffect, useMemo, useState } from "./view.js";
import { dated } from "./words.js";

const FORMATS = [
  ["csv", "CSV"],
  ["netcdf", "NetCDF"],
  ["nwb", "NWB"],
  ["json", "JSON"],
  ["svg", "SVG figure"],
  ["png", "PNG figure"],
];

export function useObjectUrl(blob) {
  const url = useMemo(() => URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return url;
}

const Picture = ({ blob, alt, stale }) =>
  html`<img class="figure ${stale ? "stale" : ""}" alt=${alt} src=${useObjectUrl(blob)} />`;

// `waiting` is said in place of the server's refusal while training has not got far enough.
export function Figure({ path, query, body, alt, version, kept, waiting = "There is nothing to draw yet." }) {
  const image = useLoaded(() => send(path, { body, query: { ...query, format: "png" } }), [path, query, body], {
    version,
    kept,
  });
  if (image.error?.kind === "unfinished") return html`<p class="dim">${waiting}</p>`;
  return html`<${Loaded} of=${image}
    >${(blob) => html`<${Picture} blob=${blob} alt=${alt} stale=${!image.current} />`}<//
  >`;
}

// `name` is a list of what the file shows. `shared` gives the path of a stored copy, for a result that has a body.
export function Takeaway({ name, path, query, body, shared, only }) {
  const formats = FORMATS.filter(([format]) => !only || only.includes(format));
  const [format, setFormat] = useState(formats[0][0]);
  const [species, setSpecies] = useState();
  async function download() {
    const request = { body, query: { ...query, format, species: format === "nwb" ? species : undefined } };
    const content =
      format === "json" && !body ? JSON.stringify(await askAll(path, request)) : await send(path, request);
    save(content, name, format.replace("netcdf", "nc"));
  }
  const figure = async () => `${shared ? await shared() : path}?${searchOf({ ...query, format: "png" })}`;
  return html`
    <div class="row takeaway" role="group" aria-label="Save or share: ${name.at(-1)}">
      <${Select} label="Format" value=${format} onChange=${setFormat} options=${formats} />
      ${format === "nwb" && html`<${Text} label="Species, for DANDI" usual="Mus musculus" value=${species} onChange=${setSpecies} />`}
      <${Action} run=${download}>Download<//>
      <${Share} key=${JSON.stringify([path, query, body])} path=${figure} />
    </div>
  `;
}

const searchOf = (query) =>
  new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((item) => [name, item])),
  );

export function Share({ path, children = "Share the figure" }) {
  const barrier = useBarrier();
  const sharing = useAction(async () => ask("links", { body: { path: `/v1/${await path()}` } }));
  const link = sharing.result;
  if (!link) {
    return html`
      <button
        type="button"
        disabled=${Boolean(barrier)}
        title=${barrier || undefined}
        aria-busy=${Boolean(sharing.busy)}
        onClick=${sharing.run}
      >
        ${children}
      </button>
      <${Failure} of=${sharing} />
    `;
  }
  return html`
    <${Field} wide label="Anyone with this link can open it, until ${dated(link.expires_at)}">
      ${(tie) => html`<input ...${tie} readonly value=${new URL(link.url, location).href} ref=${(input) => input && !input.dataset.seen && ((input.dataset.seen = 1), input.focus(), input.select())} />`}
    <//>
    <${Action} run=${() => send(`links/${link.id}`, { method: "DELETE" }).then(sharing.dismiss)}>Revoke the link<//>
  `;
}

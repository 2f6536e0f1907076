// Builds elements. Strings always become text nodes, so users' text is never markup.
import { download } from "./api.js";

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const field = (label, control) => el("label", {}, label, control);
export const button = (text, onclick, className = "") => el("button", { type: "button", onclick, className }, text);
export const section = (title, ...children) => el("section", {}, el("h2", {}, title), ...children);
export const figure = (alt) => el("img", { className: "figure", alt, hidden: true });
export const errorLine = () => el("p", { className: "error", role: "alert" });

export const options = (entries) =>
  entries.map((entry) => [entry].flat()).map(([value, text = value]) => el("option", { value }, String(text)));
export const select = (entries, properties) => el("select", properties, options(entries));

export function table(headings, rows) {
  const head = el("tr", {}, headings.map((text) => el("th", {}, text)));
  const body = rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell ?? "–"))));
  return el("div", { className: "scroll", tabIndex: 0 }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

// Runs an action, and shows its failure on a line of the page.
export const reporting = (line, action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await action();
    line.textContent = "";
  } catch (error) {
    if (error.name !== "AbortError") line.textContent = error.message;
  }
};

// However fast it is called, one call runs at a time, and the last is never dropped.
export function coalesced(action) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await action();
    }
    running = false;
  };
}

const FORMATS = [["csv", "CSV"], ["netcdf", "NetCDF"], ["nwb", "NWB"], ["json", "JSON"], ["svg", "SVG figure"], ["png", "PNG figure"]];

// `results` maps each name to a function that gives its path and options.
export function downloads(results) {
  const [what, format, error] = [select(Object.keys(results)), select(FORMATS), errorLine()];
  const save = () => {
    const [path, request = {}] = results[what.value]();
    const name = `${what.value.toLowerCase().replaceAll(" ", "-")}.${format.value.replace("netcdf", "nc")}`;
    return download(name, path, { ...request, query: { ...request.query, format: format.value } });
  };
  const controls = [field("Result", what), field("Format", format), button("Download", reporting(error, save))];
  return el("div", {}, el("div", { className: "fields" }, controls), error);
}

export const describe = (values) =>
  Object.entries(values)
    .map(([path, value]) => {
      const text = value?.[0]?.name ? value.map((type) => type.name).join(" / ") : JSON.stringify(value);
      const label = typeof value === "string" ? value : `${path.split(".").pop()} = ${text}`;
      return label + path.replace(/^phase(\d+)\..*|.*/, (_, phase) => (phase ? ` in phase ${phase}` : ""));
    })
    .join(", ");

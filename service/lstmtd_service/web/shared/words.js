// Numbers, times and conditions, in the page's own words.
export const counted = (count, thing, things = `${thing}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? thing : things}`;
export const rounded = (value, digits = 6) => Number(value.toPrecision(digits));
export const dated = (text) => new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function lasting(seconds) {
  if (seconds < 1) return "under a second";
  const [size, unit] = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ].find(([size]) => seconds >= 1.5 * size) ?? [1, "second"];
  return `about ${counted(Math.round(seconds / size), unit)}`;
}

export const sized = (bytes) =>
  bytes < 1e6 ? "under 1 MB" : bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${rounded(bytes / 1e9, 2)} GB`;

// A field's name as a label: cue_duration_s is "Cue duration (s)".
export const labelOf = (name) =>
  capital(
    name
      .replace(/_per_s$/, " per second")
      .replace(/_s$/, " (s)")
      .replace(/_hz$/, " (Hz)")
      .replaceAll("_", " "),
  );

// The server puts its options between backticks.
export const reworded = (text) => text.replace(/`([a-z_]+)`/g, (_, name) => `“${labelOf(name)}”`).replaceAll("`", "");

export function describe(values, models = []) {
  const parts = Object.entries(values).map(([path, value]) => {
    const [name, phase] = [path.split(".").pop(), /^phase(\d+)\./.exec(path)?.[1]];
    let text = `${name} = ${typeof value === "string" ? value : JSON.stringify(value)}`;
    if (value?.[0]?.name) text = value.map((type) => type.name).join(" / ");
    if (name === "paradigm") text = value;
    if (name === "kind") text = titleOf(value, models);
    return phase ? `${text} in phase ${phase}` : text;
  });
  return parts.join(", ");
}

export const titleOf = (kind, models = []) => models.find((model) => model.name === kind)?.title ?? kind;
export const unitOf = (signal) =>
  !signal || signal.unit === "1" ? "no unit" : signal.unit === "reward" ? "full rewards" : signal.unit;

export const LEARNED =
  "“Learned” counts networks that, with learning switched off, predicted the reward rightly on a fresh block of trials. " +
  "“Met criterion” counts those that predicted every step rightly for 30 s on end, with a reward in that time, at some point in training. " +
  "Models that make no such prediction have neither.";

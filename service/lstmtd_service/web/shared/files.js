// The user's own files, in and out.
import { Refusal } from "./api.js";

// A browser's handle on a file goes bad once the file is edited, so its bytes are copied at once.
export async function copyOf(file) {
  try {
    return new File([await file.arrayBuffer()], file.name);
  } catch {
    throw new Refusal(`${file.name} could not be read. If it has changed or moved, choose it again.`);
  }
}

// Several files of one recording travel as a zip.
export async function asOneFile(files, name = "events") {
  const copies = await Promise.all(files.map(copyOf));
  if (copies.length === 1) return copies[0];
  const members = await Promise.all(
    copies.map(async (file, k) => [`${k}/${file.name}`, new Uint8Array(await file.arrayBuffer())]),
  );
  return new File([fflate.zipSync(Object.fromEntries(members), { level: 0 })], `${name}.zip`);
}

export function save(content, nameParts, ending) {
  const parts = nameParts.filter(Boolean).map((part) =>
    String(part)
      .replace(/[^\p{L}\p{N}.+=_-]+/gu, "-")
      .replace(/^[-.]+|-+$/g, "")
      .slice(0, 70),
  );
  const href = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  Object.assign(document.createElement("a"), {
    href,
    download: `${parts.filter(Boolean).join("_")}.${ending}`,
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Text that starts like a formula gets a quote, so that no spreadsheet runs it.
export function asCsv(columns) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"` : (value ?? "");
  const known = Object.entries(columns).filter(([, values]) => values);
  return [known.map(([name]) => name), ...known[0][1].map((_, row) => known.map(([, values]) => cell(values[row])))]
    .map((cells) => `${cells.join(",")}\n`)
    .join("");
}

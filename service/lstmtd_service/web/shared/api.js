// The public API. Addresses are relative, so the page works under any prefix.
const KEY = `lstmtd key for ${location.pathname}`;
const SILENT = "The server does not answer. It may be restarting, or your connection may be down.";

export const storedKey = () => localStorage.getItem(KEY);
export const storeKey = (key) => (key ? localStorage.setItem(KEY, key) : localStorage.removeItem(KEY));
export const isActive = (work) => work?.status === "queued" || work?.status === "running";

// `problems` are { field, message }. One that is `passing` may go away by itself.
export class Refusal extends Error {
  constructor(message, { status, type = "", problems = [], passing = false } = {}) {
    super(message);
    Object.assign(this, { status, kind: type.split(":").pop(), problems, passing });
  }
}

export const refuse = (field, message) => new Refusal(message, { problems: [{ field, message }] });

export async function send(path, { method, body, query = {}, once, key = storedKey() } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "" && value != null));
  const headers = { Authorization: `Bearer ${key}`, ...(once && { "Idempotency-Key": once }) };
  const request = {
    method: method ?? (body ? "POST" : "GET"),
    headers,
    body: body instanceof Blob ? body : JSON.stringify(body),
  };
  let response, content;
  try {
    response = await fetch(`${path.startsWith("/") ? "." : "v1/"}${path}?${search}`, request);
    content = await response.blob();
  } catch {
    throw new Refusal(SILENT, { passing: true });
  }
  if (response.ok) return content;
  const { status } = response;
  if (status === 401 && key === storedKey()) dispatchEvent(new Event("unauthorized"));
  const problem = response.headers.get("Content-Type")?.includes("problem+json")
    ? JSON.parse(await content.text())
    : {};
  const detail = problem.detail ?? (status === 413 ? "The file is larger than this server takes." : SILENT);
  throw new Refusal(detail, {
    status,
    type: problem.type,
    problems: problem.errors,
    passing: status === 429 || status > 500,
  });
}

export const ask = async (path, options) => JSON.parse(await (await send(path, options)).text());

// A list's pages as one, up to so many items.
export async function askAll(path, { query, most = Infinity } = {}) {
  const all = await ask(path, { query });
  while (all.next && all.items.length < most) {
    const page = await ask(path, {
      query: { ...query, cursor: new URL(all.next, location).searchParams.get("cursor") },
    });
    Object.assign(all, { items: all.items.concat(page.items), next: page.next });
  }
  return all;
}

// What does not change while the page is open is asked for once.
const known = new Map();
export async function remembered(path) {
  if (!known.has(path)) known.set(path, await ask(path));
  return known.get(path);
}

export const allModels = async () => (await ask("models")).items;
export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The public API. Addresses are relative, so the page works under any prefix.
const KEY = `lstmtd key for ${location.pathname}`;

export const storedKey = () => localStorage.getItem(KEY);
export const storeKey = (key) => (key ? localStorage.setItem(KEY, key) : localStorage.removeItem(KEY));

export async function send(path, { method, body, query = {}, signal, key = storedKey() } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "" && value != null));
  const response = await fetch(`v1/${path}?${search}`, {
    method: method ?? (body ? "POST" : "GET"),
    headers: { Authorization: `Bearer ${key}` },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal,
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `${response.status} ${response.statusText}` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export const ask = async (path, options) => (await send(path, options)).json();

export const isActive = ({ status }) => status === "queued" || status === "running";

// EventSource cannot send a key, so the stream is read by hand.
export async function* progressOf(id, signal) {
  while (!signal.aborted) {
    try {
      const response = await send(`experiments/${id}/events`, { signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let text = "", chunk; !(chunk = await reader.read()).done; ) {
        const events = (text + chunk.value).split("\n\n");
        text = events.pop();
        if (!events.length) continue;
        const latest = JSON.parse(events.at(-1).split("\ndata: ")[1]);
        yield latest;
        if (!isActive(latest)) return;
      }
    } catch (error) {
      if (signal.aborted || error.status < 429) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export async function showFigure(image, path, options = {}) {
  const response = await send(path, { ...options, query: { ...options.query, format: "svg" } });
  const old = image.src;
  image.src = URL.createObjectURL(await response.blob());
  image.hidden = false;
  URL.revokeObjectURL(old);
}

export async function download(name, path, options) {
  const href = URL.createObjectURL(await (await send(path, options)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Chooses the view that the address names, once there is a key.
import { send, storedKey, storeKey } from "./api.js";
import { browseView } from "./browse.js";
import { el, errorLine, field, reporting, section } from "./dom.js";
import { experimentView } from "./experiment.js";
import { newView } from "./new.js";
import { recordingView } from "./recording.js";

const main = document.querySelector("main");
const forget = document.querySelector("#forget");
let leaving = new AbortController();

function keyView() {
  const key = el("input", { type: "password", required: true, autocomplete: "current-password" });
  const error = errorLine();
  const onsubmit = reporting(error, async () => {
    await send("experiments", { query: { limit: 1 }, key: key.value.trim() });
    storeKey(key.value.trim());
    show();
  });
  const controls = el("div", { className: "fields" }, field("API key", key), el("button", { className: "primary" }, "Continue"));
  return [
    el("h1", {}, "Conditioning and dopamine in an LSTM + TD model"),
    section(
      "Your key",
      el("p", {}, "Ask the server's admin for one. On your own machine, it is in the file that “lstmtd serve” names as it starts. This browser will remember it."),
      el("form", { onsubmit }, controls, error),
    ),
  ];
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, name = "new", id] = location.hash.split("/");
  const views = { experiments: id ? experimentView : browseView, recording: recordingView };
  let content;
  try {
    content = storedKey() ? await (views[name] ?? newView)(signal, encodeURIComponent(id)) : keyView();
  } catch (error) {
    content = error.status === 401 ? keyView() : [el("h1", {}, error.message)];
  }
  if (signal.aborted) return;
  main.replaceChildren(...content);
  forget.hidden = !storedKey();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  Object.assign(main.querySelector("h1"), { tabIndex: -1 }).focus();
}

forget.onclick = () => (storeKey(null), show());
addEventListener("hashchange", show);
show();

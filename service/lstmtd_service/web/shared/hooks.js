// State that comes from the server, from an action, or from the browser's storage.
import { Refusal } from "./api.js";
import { useEffect, useRef, useState } from "./view.js";

// A fault of our own is thrown again, for the console, and shown in plain words.
function asRefusal(error) {
  if (error instanceof Refusal) return error;
  reportError(error);
  return new Refusal("Something went wrong in this page. Reloading may help.");
}

// What `load` gives for these `inputs`. One request runs at a time, and the latest is never dropped.
// An answer is never shown for other inputs, unless it carries its own labels and so may be `kept` meanwhile.
// It is loaded again when `version` changes, while `again(data)` holds, and after a passing failure.
export function useLoaded(load, inputs, { version, again, everyS = 1, kept = false } = {}) {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const own = useRef({}).current;
  Object.assign(own, { load, key, again, everyS });

  async function reload() {
    clearTimeout(own.timer);
    own.wanted = true;
    if (own.running) return;
    own.running = true;
    while (own.wanted && !own.gone) {
      own.wanted = false;
      const [key, started] = [own.key, performance.now()];
      let repeat;
      try {
        const data = await own.load();
        setState({ key, data });
        repeat = own.again?.(data);
      } catch (failure) {
        const error = asRefusal(failure);
        setState((old) => ({ key, error, data: error.passing && old.key === key ? old.data : undefined }));
        repeat = error.passing;
      }
      const pause = Math.max(1000 * own.everyS, Math.min(3 * (performance.now() - started), 10_000));
      if (repeat && !own.wanted && !own.gone) own.timer = setTimeout(reload, pause);
    }
    own.running = false;
  }

  useEffect(() => void reload(), [key, version]);
  useEffect(() => () => ((own.gone = true), clearTimeout(own.timer)), []);
  const current = state.key === key;
  return {
    data: current || kept ? state.data : undefined,
    error: current || kept ? state.error : undefined,
    current,
    reload,
  };
}

// It cannot run twice at once. Its error stays until it is dismissed, or the action is tried again.
export function useAction(act) {
  const [state, setState] = useState({});
  const running = useRef(false);
  async function run(...given) {
    if (given[0] instanceof SubmitEvent) given[0].preventDefault();
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      setState({ result: await act(...given) });
    } catch (error) {
      setState({ error: asRefusal(error) });
    }
    running.current = false;
  }
  return { ...state, run, dismiss: () => setState({}) };
}

// These survive Back and a reload, and belong to one tab.
const slot = (name) => `lstmtd ${name} for ${location.pathname}`;
export const recall = (name, usual) => JSON.parse(sessionStorage.getItem(slot(name))) ?? usual;
export const keep = (name, value) => sessionStorage.setItem(slot(name), JSON.stringify(value));

export function useKept(name, usual) {
  const [value, setValue] = useState(() => recall(name, usual));
  const latest = useRef(value);
  function change(next) {
    latest.current = typeof next === "function" ? next(latest.current) : next;
    setValue(latest.current);
    keep(name, latest.current);
  }
  return [value, change];
}

export function useSettled(value, delayMs = 250) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

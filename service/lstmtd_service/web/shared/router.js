// The address holds the page and its choices, as in #/experiments/ID?tab=learning.
import { useEffect, useState } from "./view.js";

function current() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [section, id] = path.split("/");
  return {
    section: section || "new",
    id: id && encodeURIComponent(id),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function address(path, query = {}) {
  const search = String(
    new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")),
  );
  return `#/${path}${search && `?${search}`}`;
}

export const go = (path, query) => (location.hash = address(path, query));

// Changes the choices without a new step of history.
export function choose(changes) {
  const path = location.hash.replace(/^#\/?/, "").split("?")[0];
  history.replaceState(history.state, "", address(path, { ...current().query, ...changes }));
  dispatchEvent(new Event("choices"));
}

// A page that is come back to scrolls to where it was, as soon as it has grown that long.
function restoreScroll() {
  const top = history.state?.top ?? 0;
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) observer.disconnect();
  });
  observer.observe(document.body);
  const stop = () => observer.disconnect();
  for (const name of ["wheel", "keydown", "pointerdown", "hashchange"]) addEventListener(name, stop, { once: true });
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    history.scrollRestoration = "manual";
    const note = () => history.replaceState({ top: scrollY }, "");
    for (const name of ["click", "scrollend"]) addEventListener(name, note, true);
    addEventListener("choices", () => setRoute(current()));
    addEventListener("hashchange", () => setRoute(current()));
  }, []);
  useEffect(restoreScroll, [route.section, route.id]);
  return route;
}

// Preact and htm. In their templates a string always becomes a text node, so users' text is never markup.
const [build, spaced] = [htm.bind(preact.h), new WeakMap()];

// htm drops every line break, but one within a sentence is a space.
function withSpaces(text, place, all) {
  const [first, last] = [place ? "$" : ">", place < all.length - 1 ? "$" : "<"];
  return text.replace(/\s*\n\s*/g, (gap, at) => {
    const around = (text[at - 1] ?? first) + (text[at + gap.length] ?? last);
    return ["><", ">$", "$<"].includes(around) ? gap : " ";
  });
}

export function html(texts, ...values) {
  if (!spaced.has(texts)) spaced.set(texts, texts.map(withSpaces));
  return build(spaced.get(texts), ...values);
}

export const { createContext, render } = preact;
export const { useContext, useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } =
  preactHooks;

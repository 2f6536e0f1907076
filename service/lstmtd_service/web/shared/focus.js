// A control that is removed hands the keyboard's focus to what held it, and not back to the top of the page.
export function keepFocusNear(root) {
  let around = [];
  root.addEventListener("focusin", (event) => (around = event.composedPath()));
  new MutationObserver(() => {
    if (around[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const holder = around.find((element) => element.isConnected);
    if (holder.tabIndex < 0) holder.tabIndex = -1;
    holder.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}

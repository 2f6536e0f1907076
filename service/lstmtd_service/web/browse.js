// Stored experiments, filtered.
import { ask, isActive } from "./api.js";
import { button, coalesced, el, errorLine, field, reporting, select, table } from "./dom.js";

export async function browseView(signal) {
  const status = select([["", "any"], "queued", "running", "succeeded", "failed", "cancelled"]);
  const [tag, owner, since] = [el("input", { placeholder: "subject:m12" }), el("input"), el("input", { type: "date" })];
  const [list, error] = [el("div"), errorLine()];
  const more = button("Show more", reporting(error, () => load(cursor)));
  let items = [];
  let cursor;

  async function load(from) {
    const created_after = since.value && new Date(`${since.value}T00:00`).toISOString();
    const query = { status: status.value, tag: tag.value.trim(), owner: owner.value.trim(), created_after, cursor: from };
    const page = await ask("experiments", { query, signal });
    items = [...(from ? items : []), ...page.items];
    cursor = page.next && new URL(page.next, location).searchParams.get("cursor");
    more.hidden = !cursor;
    const rows = items.map((item) => [
      el("a", { href: `#/experiments/${item.id}` }, item.name ?? item.id),
      el("span", { className: item.status }, isActive(item) ? `${item.status}, ${Math.floor(100 * item.progress)}%` : item.status),
      item.owner,
      Object.entries(item.spec.tags).map((pair) => pair.join(":")).join(", "),
      new Date(item.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    ]);
    list.replaceChildren(rows.length ? table(["Name", "Status", "Owner", "Tags", "Submitted"], rows) : "No experiment matches.");
  }

  await load();
  const oninput = coalesced(reporting(error, () => load()));
  const filters = [field("Status", status), field("Tag", tag), field("Owner", owner), field("Since", since)];
  return [el("h1", {}, "Experiments"), el("section", {}, el("div", { className: "fields", oninput }, filters), error, list, more)];
}

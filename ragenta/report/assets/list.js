// The list of questions: search, filters and order.

const PAGE_SIZE = 100;
const last = (value) => value ?? Number.MAX_VALUE;
const ORDERS = {
  input: (a, b) => a.position - b.position,
  confidence: (a, b) => last(a.confidence) - last(b.confidence),
  support: (a, b) => last(a.support) - last(b.support),
  score: (a, b) => last(a.score) - last(b.score),
  tokens: (a, b) => b.tokens - a.tokens,
};
// Only the matches from `start` to `end` are in the page.
const list = { run: null, key: null, matches: [], start: 0, end: 0, openId: null };

// "Zurich" finds "Zürich", and a keyboard's quotes and hyphens find a typesetter's.
const searchable = (text) =>
  text.replace(/['‘’‚ʼ`´′"“”„«»″]/g, "").normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\p{Pd}−]/gu, "-").toLowerCase();

function passes(row, filter) {
  return filter === "all" || row.flags.includes(filter) || row.lost === filter;
}

function showFilters(chosen) {
  const { counts } = REPORT.runs[list.run];
  const names = { all: "All", ...Object.fromEntries(Object.entries(FLAGS).map(([flag, [, name]]) => [flag, name])) };
  delete names.right;
  if (!counts.right && !counts.wrong) delete names.wrong;
  if (REPORT.losses[chosen]) names[chosen] = REPORT.losses[chosen][0];
  const focused = byId("filters").contains(document.activeElement);
  const button = ([filter, name]) => {
    const click = () => refine({ filter: filter === "all" ? null : filter });
    const attributes = { disabled: !counts[filter] && "", "aria-pressed": String(filter === chosen), click };
    return html("button", attributes, name, " ", html("span", {}, count(counts[filter] ?? 0)));
  };
  show(byId("filters"), Object.entries(names).map(button));
  if (focused) byId("filters").querySelector("[aria-pressed=true]")?.focus();
}

function rowView(row) {
  const badges = flagBadges(row);
  return html(
    "li",
    {},
    html(
      "a",
      { href: link({ id: row.id, baseline: null }), "data-id": row.id },
      row.cell && note(row.cell.within),
      html("span", { class: "asked", dir: "auto" }, row.question),
      html("span", { class: "said", dir: "auto" }, row.value !== "" && [html("strong", {}, row.value), " · "], row.answer),
      badges.length > 0 && html("span", { class: "badges" }, badges),
    ),
  );
}

// Adds rows above and below those that are there.
function extend(above, below) {
  const [start, end] = [Math.max(0, list.start - above), Math.min(list.matches.length, list.end + below)];
  byId("rows").prepend(...list.matches.slice(start, list.start).map(rowView));
  byId("rows").append(...list.matches.slice(list.end, end).map(rowView));
  Object.assign(list, { start, end });
  byId("earlier").hidden = start === 0;
  byId("more").hidden = end === list.matches.length;
}

function showPageFrom(start) {
  show(byId("rows"));
  list.start = list.end = start;
  extend(0, PAGE_SIZE);
}

const openRow = () => byId("rows").querySelector("[aria-current]");

// Marks the open question's row, and puts it in the page first, however far down it is.
function markOpenRow() {
  const at = list.matches.findIndex((row) => row.id === list.openId);
  if (at >= 0 && (at < list.start || at >= list.end)) showPageFrom(Math.max(0, at - PAGE_SIZE / 2));
  for (const row of byId("rows").querySelectorAll("a")) mark(row, "aria-current", row.dataset.id === list.openId);
}

// Does nothing while the run, the search, the filter and the order stay the same.
function showMatches(run, { q = "", filter, order }) {
  const { rows, counts } = REPORT.runs[run];
  const key = JSON.stringify([run, q, filter, order]);
  if (key === list.key) return;
  Object.assign(list, { run, key });
  if (!Object.hasOwn(counts, filter)) filter = "all";
  if (!Object.hasOwn(ORDERS, order)) order = "input";
  if (byId("search").value !== q) byId("search").value = q;
  byId("order").value = order;
  byId("order").querySelector("[value=confidence]").disabled = !rows.some((row) => present(row.confidence));
  showFilters(filter);

  const wanted = searchable(q).split(/\s+/).filter(Boolean);
  const holds = (row, word) => (row.text ??= searchable(`${row.id} ${row.question} ${row.answer} ${row.value}`)).includes(word);
  list.matches = rows.filter((row) => passes(row, filter) && wanted.every((word) => holds(row, word))).sort(ORDERS[order]);
  show(byId("found"), list.matches.length ? `${count(list.matches.length)} of ${count(rows.length)} questions` : "No question matches.");
  showPageFrom(0);
  byId("rows").parentElement.scrollTop = 0;
}

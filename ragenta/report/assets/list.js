// The list of questions: search, filters and order.

const PAGE_SIZE = 100;
const last = (value) => value ?? Number.MAX_VALUE;
const ORDERS = {
  input: (a, b) => a.position - b.position,
  support: (a, b) => last(a.support) - last(b.support),
  score: (a, b) => last(a.score) - last(b.score),
  tokens: (a, b) => b.tokens - a.tokens,
};
const list = { run: null, filter: "all", matches: [], openId: null };

// "Zurich" finds "Zürich".
const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function passes(row, filter) {
  return filter === "all" || row.flags.includes(filter) || row.lost === filter;
}

function showFilters() {
  const { counts } = REPORT.runs[list.run];
  const names = { all: "All", ...Object.fromEntries(Object.entries(FLAGS).map(([flag, [, name]]) => [flag, name])) };
  delete names.right;
  if (!counts.right && !counts.wrong) delete names.wrong;
  if (REPORT.losses[list.filter]) names[list.filter] = REPORT.losses[list.filter][0];
  const button = ([filter, name]) => {
    const click = () => {
      list.filter = filter;
      showMatches();
      openFirstMatch();
    };
    return html("button", { value: filter, disabled: !counts[filter] && "", click }, name, " ", html("span", {}, count(counts[filter] ?? 0)));
  };
  show(byId("filters"), Object.entries(names).map(button));
}

function rowView(row) {
  return html(
    "li",
    {},
    html(
      "a",
      { href: link({ view: "questions", run: list.run, id: row.id }), "data-id": row.id },
      html("span", { class: "asked", dir: "auto" }, row.question),
      html("span", { class: "said", dir: "auto" }, row.answer),
      row.flags.length > 0 && html("span", { class: "badges" }, flagBadges(row)),
    ),
  );
}

function showMore() {
  const rows = byId("rows");
  rows.append(...list.matches.slice(rows.children.length, rows.children.length + PAGE_SIZE).map(rowView));
  byId("more").hidden = rows.children.length >= list.matches.length;
  markOpenRow();
}

function markOpenRow() {
  for (const row of byId("rows").querySelectorAll("a")) mark(row, "aria-current", row.dataset.id === list.openId);
}

function showMatches() {
  const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
  const holds = (row, word) => (row.text ??= searchable(`${row.id} ${row.question} ${row.answer}`)).includes(word);
  const { rows } = REPORT.runs[list.run];
  list.matches = rows.filter((row) => passes(row, list.filter) && words.every((word) => holds(row, word)));
  list.matches.sort(ORDERS[byId("order").value]);
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === list.filter);
  show(byId("found"), list.matches.length ? `${count(list.matches.length)} of ${count(rows.length)} questions` : "No question matches.");
  show(byId("rows"));
  showMore();
  byId("rows").parentElement.scrollTop = 0;
}

function step(by) {
  const at = list.matches.findIndex((row) => row.id === list.openId) + by;
  if (!list.matches[at]) return;
  while (at >= byId("rows").children.length) showMore();
  const row = byId("rows").children[at].firstChild;
  row.focus();
  location.replace(row.href);
  list.openId = row.dataset.id;
}

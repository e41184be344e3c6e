// A run with --each: a row for each document, a column for each question.

const GRID_PAGE = 50;
// Beyond so many different values, a column's filter offers only "Answered".
const MOST_VALUES = 12;
const grid = { run: null, key: null, columns: [], rows: [], matches: [], shown: 0 };
const collator = new Intl.Collator(undefined, { numeric: true });

function cellText(cell) {
  if (!cell) return "Not listed";
  if (cell.status === "failed") return "Failed";
  if (cell.status === "abstained") return cell.reason === "unsupported" ? "Unsupported" : "Not stated";
  return cell.value || cell.answer;
}

const isAnswered = (cell) => cell?.status === "answered";
const isUnsure = (cell) => isAnswered(cell) && (cell.flags.includes("weak") || (cell.confidence ?? 1) < REPORT.unsure_below);
const cellTone = (cell) => (cell?.status === "failed" ? "bad" : isUnsure(cell) ? "warn" : isAnswered(cell) ? "" : "plain");
const CELL_FILTERS = {
  answered: ["Answered", isAnswered],
  unsure: ["Unsure", isUnsure],
  abstained: ["Not answered", (cell) => cell?.status === "abstained"],
  failed: ["Failed", (cell) => cell?.status === "failed"],
  wrong: ["Wrong", (cell) => cell?.flags.includes("wrong")],
};

function passesCell(cell, filter) {
  if (filter.startsWith("=")) return isAnswered(cell) && cellText(cell) === filter.slice(1);
  return !Object.hasOwn(CELL_FILTERS, filter) || CELL_FILTERS[filter][1](cell);
}

function readGrid(run) {
  const { rows, width } = REPORT.runs[run];
  const [columns, lines] = [Array(width).fill(null), new Map()];
  for (const row of rows) {
    columns[row.position % width] ??= { id: row.cell.question_id, question: row.question };
    if (!lines.has(row.cell.within)) lines.set(row.cell.within, { name: row.cell.within, cells: Array(width).fill(null) });
    lines.get(row.cell.within).cells[row.position % width] = row;
  }
  Object.assign(grid, { run, columns, rows: [...lines.values()] });
  show(byId("grid-head"), html("th", { scope: "col" }, sortButton("name", REPORT.runs[run].each)), columns.map(columnHead));
}

function sortButton(by, ...label) {
  const click = () => go({ sort: here().sort === by ? `-${by}` : by });
  return html("button", { "data-sort": by, tabindex: -1, dir: "auto", click }, html("span", {}, label));
}

function columnHead(column, at) {
  const cells = grid.rows.map((row) => row.cells[at]);
  const values = [...new Set(cells.filter((cell) => isAnswered(cell) && cell.value).map(cellText))].sort(collator.compare);
  const offered = [
    ...(values.length <= MOST_VALUES ? values.map((value) => [`=${value}`, value]) : []),
    ...Object.entries(CELL_FILTERS).map(([filter, [name]]) => [filter, name]),
  ];
  const option = ([filter, name]) => {
    const found = cells.filter((cell) => passesCell(cell, filter)).length;
    return found > 0 && html("option", { value: filter }, `${name} (${count(found)})`);
  };
  const change = ({ target }) => go({ [`c${at}`]: target.value || null });
  return html(
    "th",
    { scope: "col", title: column?.question },
    sortButton(String(at), note(column?.id), " ", column?.question),
    html("select", { "aria-label": `Filter ${column?.id}`, tabindex: -1, change }, html("option", { value: "" }, "All"), offered.map(option)),
  );
}

// Cells without an answer go last, in either direction.
function compareCells(a, b, sign) {
  if (!isAnswered(a) || !isAnswered(b)) return isAnswered(b) - isAnswered(a);
  const [x, y] = [a.cell.number, b.cell.number];
  if (present(x) !== present(y)) return present(y) - present(x);
  return sign * (present(x) ? x - y : collator.compare(cellText(a), cellText(b)));
}

function cellView(cell) {
  const marks = [isUnsure(cell) && badge("warn", "Unsure"), isAnswered(cell) && cell.flags.includes("wrong") && badge("bad", "Wrong")];
  const attributes = { tabindex: -1, dir: "auto", "data-id": cell?.id, click: cell && (() => openCell(cell)) };
  return html("td", { class: cellTone(cell) }, html("button", attributes, html("span", {}, cellText(cell)), marks));
}

function showMoreRows() {
  const rowView = ({ name, cells }) => html("tr", {}, html("th", { scope: "row", dir: "auto" }, name), cells.map(cellView));
  byId("grid-rows").append(...grid.matches.slice(grid.shown, (grid.shown += GRID_PAGE)).map(rowView));
  byId("grid-more").hidden = grid.shown >= grid.matches.length;
}

function showGrid(run) {
  const { find = "", sort = "", ...address } = here();
  if (run !== grid.run) readGrid(run);
  const filters = grid.columns.map((_, at) => address[`c${at}`] ?? "");
  const key = JSON.stringify([run, find, sort, filters]);
  if (key === grid.key) return;
  const [by, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const wanted = searchable(find).split(/\s+/).filter(Boolean);
  const text = (row) => (row.text ??= searchable([row.name, ...row.cells.filter(isAnswered).map(cellText)].join(" ")));
  const matches = grid.rows.filter(
    (row) => filters.every((filter, at) => passesCell(row.cells[at], filter)) && wanted.every((word) => text(row).includes(word)),
  );
  if (by === "name") matches.sort((a, b) => sign * collator.compare(a.name, b.name));
  else if (/^\d+$/.test(by)) matches.sort((a, b) => compareCells(a.cells[by], b.cells[by], sign));
  Object.assign(grid, { key, matches, shown: 0 });

  if (byId("grid-search").value !== find) byId("grid-search").value = find;
  byId("grid-head").querySelectorAll("select").forEach((select, at) => {
    select.value = filters[at];
    select.classList.toggle("on", filters[at] !== "");
  });
  for (const button of byId("grid-head").querySelectorAll("button")) {
    button.parentElement.ariaSort = button.dataset.sort !== by ? null : sign > 0 ? "ascending" : "descending";
  }
  show(byId("grid-found"), `${count(matches.length)} of ${count(grid.rows.length)} ${REPORT.runs[run].each.toLowerCase()}s`);
  show(byId("grid-rows"));
  showMoreRows();
  if (!tabStop()) (byId("grid-rows").querySelector("button") ?? byId("grid-head").querySelector("button")).tabIndex = 0;
}

// The table is one stop for Tab, and the arrow keys move inside it.
const tabStop = () => byId("grid-table").querySelector("[tabindex='0']");

function moveInGrid(event) {
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], PageUp: [0, -10], PageDown: [0, 10] }[event.key] ?? [];
  if (across === undefined || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("option")) return;
  event.preventDefault();
  const cell = event.target.closest("th, td");
  // Line 0 has the buttons that sort, line 1 the filters, and the documents follow.
  const from = cell.parentElement.rowIndex + Number(cell.matches("td") || event.target.matches("select"));
  const line = Math.max(0, Math.min(from + down, grid.matches.length + 1));
  if (line - 1 > grid.shown) showMoreRows();
  const cells = byId("grid-table").rows[Math.max(0, line - 1)].cells;
  const column = Math.max(line ? 1 : 0, Math.min(cell.cellIndex + across, cells.length - 1));
  const next = cells[column].querySelector(line === 1 ? "select" : "button");
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// The dialog borrows the panel that shows a question beside the list.
async function openCell(cell) {
  const details = await readDetails(grid.run, cell);
  show(byId("question"), questionView(cell, details));
  byId("cell").append(byId("question"));
  byId("cell").showModal();
  byId("cell").scrollTop = 0;
}

if (byId("grid")) {
  byId("grid-search").addEventListener("input", ({ target }) => go({ find: target.value || null }));
  byId("grid-more").addEventListener("click", showMoreRows);
  byId("grid-table").addEventListener("keydown", moveInGrid);
  byId("grid-table").addEventListener("focusin", ({ target }) => {
    tabStop()?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  });
  byId("cell").addEventListener("click", ({ target }) => target.matches("#cell, #cell-close") && byId("cell").close());
  byId("cell").addEventListener("close", () => byId("cell").open || document.querySelector(".explorer").append(byId("question")));
  addEventListener("hashchange", () => byId("cell").close());
}

// Shows what the address says. Every control changes the address, and nothing else.

const REPORT = JSON.parse(byId("report").textContent);
const VIEWS = [...document.querySelectorAll("nav a")].map((tab) => tab.dataset.view);
// As in questions.css. There the list and the question take each other's place.
const narrow = matchMedia("(max-width: 820px)");

const rewrite = (changes) => history.replaceState(null, "", link(changes));

// Without a new step for Back.
function go(changes) {
  rewrite(changes);
  route();
}

// A change to the list opens its first match, where there is room for both.
function refine(changes) {
  rewrite({ ...changes, id: null });
  list.openId = null;
  route();
}

let opening = 0;
async function showQuestion(row, id) {
  const turn = ++opening;
  const details = row && (await readDetails(list.run, row));
  if (turn !== opening) return;
  const absent = id === undefined ? "No question to show." : `Question ${id} is not listed in this report.`;
  const back = html("a", { class: "back", href: link({ id: null }) }, "← All questions");
  show(byId("question"), back, row ? questionView(row, details) : html("p", { class: "muted" }, absent));
}

function showQuestions(run, arrived) {
  const [named, before] = [here().id, list.openId];
  const matches = (id) => list.matches.some((row) => row.id === id);
  const find = (id) => REPORT.runs[run].rows.find((row) => row.id === id);
  showMatches(run, here());
  // A question that the address names is in the list, whatever else it says.
  if (find(named) && !matches(named)) {
    rewrite({ q: null, filter: null });
    showMatches(run, here());
  }
  const id = named ?? (matches(before) ? before : list.matches[0]?.id);
  if (!narrow.matches) rewrite({ id });
  list.openId = id;
  markOpenRow();
  byId("questions").classList.toggle("opened", named !== undefined);
  const shown = showQuestion(find(id), id);
  if (named !== undefined) shown.then(() => scrollToQuestion(arrived && id !== before));
  else if (narrow.matches && id === before) openRow()?.focus();
}

function scrollToQuestion(linked) {
  const panel = byId("question");
  if (narrow.matches) panel.focus({ preventScroll: true });
  if (narrow.matches || panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
  else if (linked) document.querySelector("nav").scrollIntoView();
  const [row, box] = [openRow(), byId("rows").parentElement];
  if (!row || narrow.matches) return;
  const { top, bottom } = row.getBoundingClientRect();
  const edges = box.getBoundingClientRect();
  if (top < edges.top || bottom > Math.min(edges.bottom, innerHeight)) box.scrollTop += top - edges.top - box.clientHeight / 4;
}

function showBaseline() {
  const choice = byId("baseline");
  const offered = [...choice.options].map((option) => option.value);
  // The page's own links name no baseline, and leave it as it is.
  if (offered.includes(here().baseline)) choice.value = here().baseline;
  rewrite({ baseline: choice.selectedIndex > 0 && choice.value });
  for (const part of document.querySelectorAll("[data-baseline]")) part.hidden = part.dataset.baseline !== choice.value;
}

function route() {
  const view = VIEWS.includes(here().view) ? here().view : VIEWS[0];
  const run = Math.max(0, REPORT.runs.findIndex((_, number) => String(number) === here().run));
  const arrived = byId("questions").hidden;
  for (const part of document.querySelectorAll("[data-views]")) {
    part.hidden = !part.dataset.views.split(" ").includes(view) || Number(part.dataset.run ?? run) !== run;
  }
  if (byId("run")) byId("run").value = run;
  if (byId("baseline")) showBaseline();
  if (view === "grid") showGrid(run);
  if (view === "questions") showQuestions(run, arrived);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = link({ view: tab.dataset.view });
    mark(tab, "aria-current", tab.dataset.view === view);
  }
}

function step(by) {
  const next = list.matches[list.matches.findIndex((row) => row.id === list.openId) + by];
  if (!next) return;
  go({ id: next.id });
  openRow().focus();
}

function enterQuestion() {
  if (!openRow()) return;
  if (narrow.matches) location.hash = link({ id: list.openId });
  else byId("question").focus({ preventScroll: true });
}

function leaveQuestion() {
  if (narrow.matches) location.hash = link({ id: null });
  else openRow()?.focus();
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("questions").hidden) return;
  if (event.target.matches("select")) return;
  const beside = byId("rows").contains(event.target) && !narrow.matches;
  const inSearch = { Enter: enterQuestion, ArrowDown: () => openRow()?.focus() };
  const elsewhere = {
    "/": () => {
      if (narrow.matches) go({ id: null });
      byId("search").focus();
      byId("search").select();
    },
    j: () => step(1),
    k: () => step(-1),
    ArrowDown: beside && (() => step(1)),
    ArrowUp: beside && (() => step(-1)),
    Enter: beside && event.target === openRow() && enterQuestion,
    Escape: leaveQuestion,
  };
  const action = (event.target === byId("search") ? inSearch : elsewhere)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

byId("search").addEventListener("input", ({ target }) => refine({ q: target.value || null }));
byId("order").addEventListener("change", ({ target }) => refine({ order: target.value !== "input" && target.value }));
byId("earlier").addEventListener("click", () => extend(PAGE_SIZE, 0));
byId("more").addEventListener("click", () => extend(0, PAGE_SIZE));
byId("run")?.addEventListener("change", ({ target }) => (location.hash = link({ run: target.value })));
byId("baseline")?.addEventListener("change", ({ target }) => go({ baseline: target.value }));
narrow.addEventListener("change", route);
addEventListener("keydown", shortcut);
addEventListener("hashchange", route);
route();

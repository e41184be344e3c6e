// The address after # says what is shown, so that Back works and a question can be linked to.

const REPORT = JSON.parse(byId("report").textContent);
const VIEWS = [...document.querySelectorAll("nav a")].map((tab) => tab.dataset.view);

let opening = 0;
async function openQuestion(id) {
  const turn = ++opening;
  const row = REPORT.runs[list.run].rows.find((each) => each.id === id);
  list.openId = id;
  markOpenRow();
  const details = row && (await readDetails(list.run, row));
  if (turn !== opening) return;
  const absent = id === undefined ? "No question to show." : `Question ${id} is not listed in this report.`;
  show(byId("question"), row ? questionView(list.run, row, details) : html("p", { class: "muted" }, absent));
}

function openFirstMatch() {
  history.replaceState(null, "", link({ view: "questions", run: list.run }));
  openQuestion(list.matches[0]?.id);
}

async function showQuestions(run, place) {
  const filter = place.get("filter");
  if (run !== list.run || filter) {
    list.run = run;
    list.filter = filter ?? (REPORT.runs[run].counts[list.filter] ? list.filter : "all");
    if (filter) byId("search").value = "";
    showFilters();
    showMatches();
  }
  const [id, before] = [place.get("id"), list.openId];
  const stays = list.matches.some((row) => row.id === before);
  byId("questions").classList.toggle("opened", id !== null && REPORT.runs[run].rows.some((row) => row.id === id));
  await openQuestion(id ?? (stays ? before : list.matches[0]?.id));

  // On a narrow screen the list and the question take each other's place, and the focus follows.
  const panel = byId("question");
  const alone = !byId("rows").offsetParent;
  if (alone) panel.focus({ preventScroll: true });
  if (alone || (id !== null && panel.getBoundingClientRect().top < 0)) panel.scrollIntoView();
  if (!panel.offsetParent && stays) byId("rows").querySelector("[aria-current]")?.focus();
}

function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.includes(place.get("view")) ? place.get("view") : VIEWS[0];
  const run = Math.max(0, REPORT.runs.findIndex((_, number) => String(number) === place.get("run")));
  for (const tab of document.querySelectorAll("nav a")) {
    tab.href = link({ view: tab.dataset.view, run });
    mark(tab, "aria-current", tab.dataset.view === view);
  }
  for (const part of document.querySelectorAll("[data-views]")) {
    part.hidden = !part.dataset.views.split(" ").includes(view) || Number(part.dataset.run ?? run) !== run;
  }
  if (byId("run")) byId("run").value = run;
  if (view === "questions") showQuestions(run, place);
}

function refine() {
  showMatches();
  openFirstMatch();
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("questions").hidden) return;
  if (event.target.matches("input, select")) return;
  const inList = byId("rows").contains(event.target);
  const action = {
    "/": () => byId("search").focus(),
    j: () => step(1),
    k: () => step(-1),
    ArrowDown: inList && byId("question").offsetParent && (() => step(1)),
    ArrowUp: inList && byId("question").offsetParent && (() => step(-1)),
    Enter: inList && event.target.hasAttribute("aria-current") && byId("question").offsetParent && (() => byId("question").focus()),
    Escape: () => {
      location.hash = link({ view: "questions", run: list.run });
      byId("rows").querySelector("[aria-current]")?.focus();
    },
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

byId("search").addEventListener("input", refine);
byId("order").addEventListener("change", refine);
byId("more").addEventListener("click", showMore);
byId("run")?.addEventListener("change", (event) => {
  const place = new URLSearchParams(location.hash.slice(1));
  place.set("run", event.target.value);
  location.hash = link(place);
});
addEventListener("keydown", shortcut);
addEventListener("hashchange", route);
route();

// One question: its answer and evidence, then how the answer came about.

const COVERAGE = {
  fully: ["good", "Answered"],
  partially: ["warn", "In part"],
  not: ["bad", "Not answered"],
};
const GAVE_UP = { follow_ups: "follow-ups", judged_passages: "judging some passages" };

// Details stay compressed until they are opened, so that a large report opens at once.
async function unpack(kind, runNumber, row) {
  const packed = byId(`${kind}-${runNumber}-${row.position}`);
  if (!packed) return null;
  const bytes = Uint8Array.from(atob(packed.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function readDetails(runNumber, row) {
  const details = await unpack("details", runNumber, row);
  const texts = new Map(Object.entries((await unpack("dropped", runNumber, row)) ?? {}));
  for (const each of details?.passages ?? []) texts.set(each.passage_id, each.passage);
  for (const each of details?.candidates ?? []) each.text = texts.get(each.passage_id);
  return details;
}

const section = (title, hint, ...body) => html("section", {}, html("h3", {}, title, hint && note(hint)), body);
const folded = (title, ...body) => html("details", {}, html("summary", {}, title), body);
const notice = (tone, title, ...text) => html("div", { class: `notice ${tone}` }, html("strong", {}, title), " ", ...text);
const preformatted = (text) => html("pre", { tabindex: 0 }, text);
const valueView = (row) => row.value !== "" && html("p", { class: "value", dir: "auto" }, row.value);
const supportTone = ({ support }) => (!present(support) ? "plain" : support < REPORT.weak_below ? "warn" : "good");

function showEvidence(panel, claim, passages) {
  const verdict = present(claim.support)
    ? badge(supportTone(claim), `Support ${score(claim.support)}`)
    : badge("plain", "Not verified");
  show(
    panel,
    html("h3", {}, "Evidence", verdict),
    claim.citations.map((number) => passageView(passages[number - 1], number, claim.evidence)),
    !claim.citations.length && html("p", { class: "muted" }, "This sentence cites no passage."),
  );
  // A long passage scrolls by itself: bring its evidence into view without moving the page.
  requestAnimationFrame(() => {
    for (const text of panel.querySelectorAll(".prose")) {
      const first = text.querySelector("mark");
      if (first) text.scrollTop = (first.closest(".table") ?? first).offsetTop - 56;
    }
  });
}

function answerView(row, { prose, claims, passages, working }) {
  const evidence = html("section", { id: "evidence", "aria-live": "polite" });
  const choose = (number) => {
    sentences.forEach((each, at) => each.setAttribute("aria-pressed", at === number));
    showEvidence(evidence, claims[number], passages);
  };
  const reveal = (number) => {
    choose(number);
    evidence.scrollIntoView({ block: "nearest" });
  };
  const sentences = claims.map((claim, number) => {
    const keydown = (event) => {
      const next = { Enter: number, " ": number, ArrowRight: number + 1, ArrowLeft: number - 1 }[event.key];
      if (!sentences[next] || event.altKey) return;
      event.preventDefault();
      sentences[next].focus();
      reveal(next);
    };
    return html(
      "span",
      { class: `sentence ${supportTone(claim)}`, role: "button", tabindex: 0, click: () => reveal(number), keydown },
      textView(claim.text),
      html("sup", {}, claim.citations.map((cited) => `[${cited}]`)),
    );
  });
  const cited = claims.some((claim) => claim.citations.length);
  if (cited) choose(0);
  const plain = () => textView(prose.map((piece) => (typeof piece === "string" ? piece : claims[piece].text)).join(""));
  const text = cited ? prose.map((piece) => (typeof piece === "string" ? textView(piece) : sentences[piece])) : plain();
  return [
    prose.length > 0 &&
      section(
        "Answer",
        cited && claims.length > 1 && "Choose a sentence to see its evidence",
        valueView(row),
        html("div", { class: "answer prose", dir: "auto" }, text),
        working && html("p", { class: "working" }, note("Working"), html("code", {}, working)),
      ),
    cited && evidence,
  ];
}

function verdictView(row, { gold_answers, gold_documents, error, gave_up }) {
  // A failure has its own notice.
  const loss = row.status !== "failed" && REPORT.losses[row.lost];
  const reason = REASONS[row.reason];
  const line = (name, values) => values.length > 0 && html("div", {}, `${name}: ${values.slice(0, 10).join(" · ")}`);
  const gold = line("Gold answer", gold_answers);
  return [
    error && notice("bad", "Failed.", error),
    reason && notice("warn", `${reason[0]}.`, reason[1]),
    loss && notice("bad", `${loss[0]}.`, loss[1], gold, line("Gold documents", gold_documents)),
    !loss && gold && html("div", { class: "muted" }, gold),
    gave_up.length > 0 && notice("warn", "Cut short.", `To meet the deadline it left out ${gave_up.map((work) => GAVE_UP[work]).join(" and ")}.`),
  ];
}

function droppedView({ dropped }) {
  const item = ({ step, reason, text }) =>
    html("li", {}, html("div", { class: "prose", dir: "auto" }, textView(text)), note(`At ${words(step)}: ${words(reason)}`));
  return dropped.length > 0 && section("Dropped sentences", "Not part of the answer", html("ul", { class: "dropped" }, dropped.map(item)));
}

function roundsView({ candidates, follow_ups, gold_documents }) {
  const rounds = new Set([0, ...follow_ups.map((each) => each.round), ...candidates.map((each) => each.round)]);
  return [...rounds].map((round) => {
    const own = candidates.filter((each) => each.round === round);
    const asked = follow_ups.filter((each) => each.round === round);
    if (!own.length && !asked.length) return null;
    const kept = own.filter((each) => each.kept).length;
    return section(
      round ? `Follow-up ${round}` : "Candidate passages",
      `${kept} of ${own.length} kept`,
      asked.map((each) => [
        html("p", { dir: "auto" }, each.question),
        html("p", { class: "muted", dir: "auto" }, each.answer ? `Added: ${each.answer}` : "It added nothing."),
      ]),
      own.length > 0 && candidatesView(own, gold_documents),
    );
  });
}

function detailsView(row, details) {
  const { parts, passages, final_prompt, input, prose } = details;
  const allPassages = html("div", { class: "passages" }, passages.map((each, at) => passageView(each, at + 1)));
  const nearest = row.status === "abstained" && passages.length > 0;
  const part = (each) => html("li", {}, badge(...COVERAGE[each.coverage]), html("span", { dir: "auto" }, each.question));
  return [
    verdictView(row, details),
    answerView(row, details),
    nearest && section("Nearest passages", null, allPassages),
    droppedView(details),
    parts.length > 0 && section("Parts of the question", null, html("ul", { class: "facts" }, parts.map(part))),
    roundsView(details),
    passages.length > 0 && !nearest && folded(`${prose.length ? "Passages shown to the writer" : "Passages"} (${passages.length})`, allPassages),
    final_prompt && folded("Final prompt", preformatted(final_prompt)),
    Object.keys(input).length > 0 && folded("Other fields of the input", preformatted(JSON.stringify(input, null, 2))),
  ];
}

function questionView(row, details) {
  const cost = row.tokens ? ` · ${count(row.tokens)} tokens` : "";
  return [
    html(
      "header",
      {},
      html("p", { class: "badges" }, flagBadges(row), note(`Question ${row.cell?.question_id ?? row.id}${cost}`)),
      row.cell && html("p", { class: "within", dir: "auto" }, row.cell.within),
      html("h2", { dir: "auto" }, row.question),
    ),
    details
      ? detailsView(row, details).flat(Infinity).filter(Boolean)
      : [
          valueView(row),
          html("div", { class: "answer prose", dir: "auto" }, textView(row.answer)),
          row.cell?.evidence ? section("Evidence", null, html("p", { class: "prose", dir: "auto" }, row.cell.evidence)) : null,
          notice("warn", "Details left out.", "They did not fit in this report. The run's answers.jsonl has them."),
        ],
  ];
}

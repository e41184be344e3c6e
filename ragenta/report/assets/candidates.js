// The candidate passages of one round: a strip of their judge scores, and a table to read them in.

const DOT_SPACING = 15;
const MOST_LANES = 5;
const ROWS_AT_FIRST = 6;

const candidateName = (candidate) => candidate.title || candidate.doc_id;
const judgeScore = (each) => (each.judge_score_is_bound ? "≈" : "") + score(each.score);

function scoreStrip(judged, choose) {
  const threshold = judged.find((each) => present(each.threshold))?.threshold;
  const values = [...judged.map((each) => each.score), threshold].filter(present);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (value) => (high > low ? 4 + (92 * (value - low)) / (high - low) : 50);

  // Dots that would cover each other go to the lane whose last dot is furthest away.
  const lanes = [];
  const dots = judged.map((candidate) => {
    const x = place(candidate.score);
    let lane = lanes.findIndex((last) => last - x > 3);
    if (lane < 0) lane = lanes.length < MOST_LANES ? lanes.length : lanes.indexOf(Math.max(...lanes));
    lanes[lane] = x;
    return { candidate, x, lane };
  });
  const base = 34 + lanes.length * DOT_SPACING;
  const label = (x, y, text, anchor = "middle") =>
    svg("text", { x: `${x}%`, y, "text-anchor": anchor }, text);
  const cut = present(threshold) && place(threshold);

  return svg(
    "svg",
    { width: "100%", height: base + 20, role: "img", "aria-label": "Passage scores, as in the table" },
    present(cut) && [
      svg("rect", { class: "above", x: `${cut}%`, width: `${100 - cut}%`, y: 18, height: base - 18 }),
      svg("line", { class: "threshold", x1: `${cut}%`, x2: `${cut}%`, y1: 18, y2: base }),
      label(cut, 11, `threshold ${score(threshold)}`, cut < 15 ? "start" : cut > 85 ? "end" : "middle"),
    ],
    svg("line", { class: "axis", x1: 0, x2: "100%", y1: base, y2: base }),
    [...new Set([low, high])].map((value) => label(place(value), base + 15, score(value))),
    dots.map(({ candidate, x, lane }) => {
      const at = { cx: `${x}%`, cy: base - 15 - lane * DOT_SPACING, r: candidate.kept ? 7 : 5.5 };
      candidate.dot = svg(
        "circle",
        { ...at, class: candidate.kept && "kept", click: () => choose(candidate, true) },
        svg("title", {}, `${candidateName(candidate)}: ${judgeScore(candidate)}`),
      );
      return candidate.dot;
    }),
  );
}

function candidateText(candidate) {
  if (present(candidate.text)) return passageView({ ...candidate, passage: candidate.text, doc_IDs: [candidate.doc_id] });
  return note(candidate.stored ? "Its text did not fit in this report. The run's judgments.parquet has it." : "The run did not store its text.");
}

// A body of two rows: the candidate, and its text once the reader asks for that.
function candidateRow(candidate, goldDocuments, choose) {
  const judged = present(candidate.score);
  const scores = (...names) =>
    names.filter((name) => present(candidate[name])).map((name) => `${name.split("_")[0]} ${score(candidate[name])}`);
  const found = [
    `rank ${candidate.rank}`,
    ...scores(present(candidate.rerank_score) ? "rerank_score" : "retrieval_score"),
    ...(present(candidate.fused_score) ? scores("reader_score", "judge_score") : []),
  ];
  const fate = candidate.kept ? ["accent", "Kept"] : ["plain", judged || candidate.dropped_by ? "Dropped" : "Not judged"];
  const text = html("tr", { class: "text", hidden: "" });
  const toggle = (event) => {
    text.hidden = !text.hidden;
    event.currentTarget.setAttribute("aria-expanded", !text.hidden);
    show(text, html("td", { colspan: 4 }, candidateText(candidate)));
  };
  const head = html(
    "tr",
    {},
    html("td", {}, badge(...fate), candidate.dropped_by && html("div", {}, note(`by ${words(candidate.dropped_by)}`))),
    html("td", { class: "number" }, judged ? judgeScore(candidate) : null),
    html(
      "td",
      { title: [candidate.passage_id, ...scores("dense_score", "keyword_score")].join(", ") },
      html("button", { class: "opens", "aria-expanded": "false", click: toggle }, candidateName(candidate)),
      goldDocuments.includes(candidate.doc_id) && [" ", badge("good", "Gold")],
      html("div", {}, note(found.join(" · "))),
    ),
    html("td", { class: candidate.kept ? false : "muted", dir: "auto" }, candidate.draft),
  );
  candidate.row = html("tbody", { mouseenter: () => choose(candidate) }, head, text);
  return candidate.row;
}

function candidatesView(candidates, goldDocuments) {
  const judged = candidates.filter((each) => present(each.score));
  judged.sort((a, b) => b.score - a.score);
  const others = candidates.filter((each) => !present(each.score));
  const ordered = [...judged, ...others.sort((a, b) => b.kept - a.kept)];

  function choose(chosen, reveal) {
    for (const each of ordered) {
      each.row.classList.toggle("chosen", each === chosen);
      each.dot?.classList.toggle("chosen", each === chosen);
    }
    if (reveal && chosen.row.hidden) showAll();
    if (reveal) chosen.row.scrollIntoView({ block: "nearest" });
  }
  function showAll() {
    for (const row of rows) row.hidden = false;
    more.remove();
    table.focus({ preventScroll: true });
  }

  const rows = ordered.map((each) => candidateRow(each, goldDocuments, choose));
  for (const each of ordered.slice(ROWS_AT_FIRST)) each.row.hidden = !goldDocuments.includes(each.doc_id);
  const drafted = candidates.some((each) => each.draft);
  const heads = ["", judged.length ? "Score" : "", "Passage", drafted ? "Draft from it alone" : ""];
  const table = html(
    "table",
    { class: "candidates", tabindex: -1 },
    html("thead", {}, html("tr", {}, heads.map((text, at) => html("th", { class: at === 1 && "number" }, text)))),
    rows,
  );
  const more = html("button", { click: showAll }, `Show all ${rows.length} candidates`);
  return [
    judged.length > 0 && html("div", { class: "strip" }, scoreStrip(judged, choose)),
    table,
    rows.some((row) => row.hidden) && more,
  ];
}

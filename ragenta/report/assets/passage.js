// A passage or an answer: text with its line breaks, pipe tables as tables, and fenced code.

// Either a fence and its code, or a header, a rule and rows.
const BLOCK = /^(`{3,})[^`\n]*\n(?<code>[^]*?)\n?(?:^\1`*[ \t\r]*$|(?![^]))\n?|^(?<table>\|.*\r?\n\|(?: *:?-+:? *\|)+[ \t\r]*$(?:\r?\n\|.*)*)\n?/dgm;
const FIGURE = /^[-−+($€£¥\s]*\d[\d,.\s]*[%)\s]*$/;
// A longer table is folded around its evidence, so that the header stays beside it.
const ROWS_UNFOLDED = 6;

// Positions count in the whole text, so that evidence is marked across cells and blocks alike.
function textView(text, evidence) {
  const from = evidence ? text.indexOf(evidence) : -1;
  const to = from < 0 ? -1 : from + evidence.length;
  const marked = (start, end, read = (piece) => piece) => {
    const [first, last] = [Math.max(start, from), Math.min(end, to)];
    if (first >= last) return read(text.slice(start, end));
    return [read(text.slice(start, first)), html("mark", {}, read(text.slice(first, last))), read(text.slice(last, end))];
  };
  const pieces = [];
  let at = 0;
  for (const block of text.matchAll(BLOCK)) {
    const { code, table } = block.indices.groups;
    pieces.push(marked(at, block.index), code ? html("pre", {}, marked(...code)) : tableView(block.groups.table, table[0], marked));
    at = block.index + block[0].length;
  }
  return [pieces, marked(at, text.length)];
}

function tableView(source, offset, marked) {
  const unescaped = (text) => text.replaceAll("\\|", "|");
  const [header, , ...rows] = [...source.matchAll(/^.+/gm)].map((line) => cellSpans(line[0], offset + line.index));
  const isFigure = ({ text }) => FIGURE.test(text);
  const figures = header.map((_, column) => column > 0 && rows.filter((row) => row[column] && isFigure(row[column])).length * 2 >= rows.length);
  const rowView = (cells, tag) =>
    html("tr", {}, cells.map(({ span }, column) => html(tag, { class: figures[column] && "figure" }, marked(...span, unescaped))));
  const body = rows.map((cells) => rowView(cells, "td"));
  // Rows without a name at the top go on with the header, as with years or "in millions".
  const named = Math.max(0, rows.findIndex((cells) => cells[0]?.text));
  const folds = body.length > ROWS_UNFOLDED && body.some((row) => row.querySelector("mark"));
  body.forEach((row, at) => (row.hidden = folds && at >= named && !row.querySelector("mark")));
  const unfold = (event) => {
    for (const row of body) row.hidden = false;
    event.currentTarget.remove();
  };
  return html(
    "div",
    { class: "table" },
    html("table", {}, html("thead", {}, rowView(header, "th")), html("tbody", {}, body)),
    body.some((row) => row.hidden) && html("button", { click: unfold }, `Show all ${body.length} rows`),
  );
}

// The cells of a row that starts at `offset`, each with its text and its span without the padding.
function cellSpans(line, offset) {
  return [...line.trimEnd().matchAll(/\|((?:\\\||[^|])*)/g)]
    .filter((cell) => cell[1] || cell.index < line.trimEnd().length - 1)
    .map((cell) => {
      const [text, start] = [cell[1].trim(), offset + cell.index + cell[0].length - cell[1].trimStart().length];
      return { text, span: [start, start + text.length] };
    });
}

function passageView(passage, number, evidence) {
  const names = passage.doc_IDs.filter((id) => passage.link || id !== passage.title);
  const source = [...names, passage.page && `page ${passage.page}`].filter(Boolean).join(", ");
  return html(
    "figure",
    { class: "passage" },
    html(
      "figcaption",
      {},
      number && html("span", { class: "cite" }, `[${number}]`),
      passage.title === passage.doc_IDs[0] && passage.link ? null : passage.title,
      passage.link ? html("a", { href: passage.link, target: "_blank", rel: "noreferrer" }, source) : note(source),
      passage.section && html("span", { class: "note section", dir: "auto" }, passage.section),
    ),
    html("div", { class: "prose", dir: "auto" }, textView(passage.passage, evidence)),
  );
}

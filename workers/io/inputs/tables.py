"""Rows of cells, from text or a spreadsheet: finds the separator and the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.inputs.fields import (
    KNOWN_NAMES,
    TOO_LONG,
    Row,
    RowError,
    is_blank,
    simple_name,
)

Cells = tuple[int, list[Any]]

# The header is among this many rows with something in them.
HEAD_ROWS = 20
_HEAD_CHARACTERS = 100_000
_SEPARATORS = ("\t", ",", ";", "|")
# In a file of one column, a comma is part of the text.
_NO_SEPARATOR = "\x1f"
_PADDED_SENTENCE = re.compile(r"\s*+\S++ [^\t]*+\s*")
# A question in a file of one column, whatever commas follow.
_OPENS_WITH_WORDS = re.compile(r'[^,;|" ]*,? .*\?\s*$')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class Header(NamedTuple):
    """Of two candidates, the greater is the likelier header."""

    known_names: float
    earliness: int
    width: int

    @property
    def line(self) -> int:
        return -self.earliness


@dataclass(frozen=True, slots=True)
class Table:
    """Rows with their line numbers. Records, as in JSON, have no columns and no header."""

    rows: Iterator[tuple[int, Row]]
    # Names by position, from 0.
    columns: dict[int, str] = field(default_factory=dict)
    # The header's line, or 0.
    line: int = 0
    # Names that head several columns. The later ones are numbered, as in "Answer (2)".
    repeated: tuple[str, ...] = ()


# Takes the first rows, and whether the file may have no header.
HeaderFinder = Callable[[list[Cells], bool], Header | None]


def find_header(head: list[Cells], may_lack_header: bool = False) -> Header | None:
    """The row with the most names that we know. What stands above it is a title."""
    candidates = []
    widest_above, question_above = 0, False
    for line, cells in head:
        texts = filled(cells)
        names = {simple_name(cell) for cell in texts if len(cell) < 40} & KNOWN_NAMES
        # "Questions" alone may as well be the title above the header.
        known = len(names) - 0.5 * (names <= {"questions", "queries"})
        data_above = question_above or (may_lack_header and widest_above >= len(texts))
        if known >= 2 or (known > 0 and not data_above):
            candidates.append(Header(known, -line, len(texts)))
        widest_above = max(widest_above, len(texts))
        question_above = question_above or any(cell.endswith("?") for cell in texts)
    return max(candidates, default=None)


def table_rows(rows: Iterator[Cells], header: Header | None, ragged: bool = False) -> Table:
    """Without a known header, the first row is the header unless it asks a question.

    `ragged` allows cells beyond the header. In text, they mean that a cell was split by mistake.
    """
    first = next((row for row in rows if not header or row[0] >= header.line), None)
    if first is None:
        return Table(iter(()))
    line, cells = first
    columns = {at: str(cell).strip() for at, cell in enumerate(cells) if not is_blank(cell)}
    if not header and len(columns) <= 2 and columns[max(columns)].endswith("?"):
        columns = dict(zip(columns, ("id", "text")[-len(columns) :], strict=True))
        rows, line, cells = chain([first], rows), 0, cells[: max(columns) + 1]
    elif not header and any(
        name.endswith("?") and name.count(" ") > 1 for name in columns.values()
    ):
        columns = {at: f"column {at + 1}" for at in columns}
        rows, line = chain([first], rows), 0
    repeated = tuple(name for name, count in Counter(columns.values()).items() if count > 1)
    columns = _numbered_repeats(columns)
    return Table(_named_cells(rows, columns, len(cells), ragged), columns, line, repeated)


def _named_cells(
    rows: Iterator[Cells], columns: dict[int, str], width: int, ragged: bool
) -> Iterator[tuple[int, Row]]:
    for line, cells in rows:
        if not ragged and filled(cells[width:]):
            raise RowError(
                "more cells than the header has. Put quotes around text that holds the separator.",
                line,
            )
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        cells += [""] * (width - len(cells))
        row = {name: cells[at] for at, name in columns.items()}
        # Exports that were joined repeat their header.
        if any(str(cell) != name for name, cell in row.items()):
            unnamed = (at for at, cell in enumerate(cells) if not (at in columns or is_blank(cell)))
            yield line, row | {f"column {at + 1}": cells[at] for at in unnamed}


def text_rows(lines: Iterator[tuple[int, str]], suffix: str, find: HeaderFinder) -> Table:
    """CSV, TSV, `id<TAB>text` with no header, or one text a line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    head = _head(lines)
    lines = chain(head, lines)
    is_csv = suffix == ".csv"
    samples = {separator: _sample(head, separator) for separator in _SEPARATORS}
    headers = [
        (header, separator)
        for separator, sample in samples.items()
        # In plain text, a later line with commas in it is no header.
        if (header := find(sample[: None if is_csv or separator == "\t" else 1], not is_csv))
    ]
    if headers:
        header, separator = max(headers, key=lambda found: found[0])
        lines = (line for line in lines if line[0] >= header.line)
        if separator not in dict(head)[header.line]:
            separator = _NO_SEPARATOR
        return table_rows(_records(lines, separator), header)

    def split_rows(separator: str) -> int:
        return sum(len(cells) > 1 for _, cells in samples[separator])

    texts = [text for _, text in head if text.strip()]
    if split_rows("\t") * 2 > len(texts) and not all(map(_PADDED_SENTENCE.fullmatch, texts)):
        if len(filled(samples["\t"][0][1])) > 2:
            return table_rows(_records(lines, "\t"), None)
        return Table(_id_and_text(lines, "\t"))
    for separator in ",;|":
        numbered = re.compile(rf'"?[\w.-]*\d"?[{separator}](?![\d\s])')
        if len(texts) > 1 and all(map(numbered.match, texts)):
            if is_csv and len(filled(samples[separator][0][1])) > 2:
                break
            return Table(_id_and_text(lines, separator))
    if is_csv and texts:
        separator = max(_SEPARATORS, key=split_rows)
        if not split_rows(separator) or _OPENS_WITH_WORDS.match(texts[0]):
            separator = _NO_SEPARATOR
        return table_rows(_records(lines, separator), None)
    return Table((line, {"text": text.strip()}) for line, text in lines if text.strip())


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    head: list[tuple[int, str]] = []
    count = size = 0
    for line, text in lines:
        has_text = bool(text.strip(' \t\n,;|"'))
        if has_text or head:
            head.append((line, text))
            count, size = count + has_text, size + len(text)
        if count >= HEAD_ROWS or size > _HEAD_CHARACTERS:
            break
    return head


def _sample(head: list[tuple[int, str]], separator: str) -> list[Cells]:
    """Each line by itself, so that a stray quote in a title hides nothing."""
    rows = (
        (line, next(csv.reader([text[:_HEAD_CHARACTERS]], **_dialect(separator))))
        for line, text in head
    )
    return list(islice((row for row in rows if filled(row[1])), HEAD_ROWS))


def _records(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[Cells]:
    taken: list[tuple[int, str]] = []
    size = 0

    def feed() -> Iterator[str]:
        nonlocal size
        for line, text in lines:
            if not taken and text.isspace():
                continue
            size = size + len(text) if taken else len(text)
            taken.append((line, text))
            if size > MAX_LINE_CHARACTERS + 1:
                raise RowError(f"a quote is never closed, or the row is {TOO_LONG}", taken[0][0])
            yield text

    reader = csv.reader(feed(), strict=True, **_dialect(separator))
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            line, text = taken[0]
            if len(taken) > 1 or text.count('"') % 2:
                raise RowError("a quote is opened and never properly closed.", line) from None
            # The quotes are part of the text, as in: "Hamlet" is by whom?
            cells = [*map(_unquote, text.rstrip("\n").split(separator))]
        # A table that was copied from Markdown ends with its fence.
        if filled(cells) not in ([], ["```"]):
            yield taken[0][0], cells
        taken.clear()


def _id_and_text(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[tuple[int, Row]]:
    for line, text in lines:
        if not text.replace(separator, "").strip():
            continue
        identifier, found, rest = text.lstrip(separator).partition(separator)
        if not found or len(identifier.split()) != 1:
            between = "a tab" if separator == "\t" else f"`{separator}`"
            raise RowError(
                f"expected an id without spaces, {between} and the text, as on the other lines. "
                "For other columns, or a title, add a header that names the columns.",
                line,
            )
        yield line, {"id": _unquote(identifier.strip()), "text": _unquote(rest.strip())}


def _dialect(separator: str) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": True}


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def filled(cells: Iterable[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def _numbered_repeats(columns: dict[int, str]) -> dict[int, str]:
    seen: Counter[str] = Counter()
    numbered = {}
    for at, name in columns.items():
        seen[name] += 1
        numbered[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return numbered

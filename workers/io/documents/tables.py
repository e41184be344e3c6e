"""Turns a grid of cells, from any format, into a table with one header row and a caption."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby

from ragenta.schemas.limits import MAX_TABLE_PADDING
from ragenta.workers.io.documents.blocks import Block, Table, Text, UnreadableError
from ragenta.workers.io.documents.notation import LIST_MARK

CURRENCY = re.compile(r"(US|[ACSR]|HK|NZ)?[$€£¥₹₩]")
CLOSING = re.compile(r"\)?%?\)?")
SCALE = re.compile(
    r"(\bin|[$€£¥]) ?(\S{1,4} )?(thousands|millions|billions)\b|[$€£¥] ?(['’]?000s?|m|bn)\b"
    r"|\((thousands|millions|billions|['’]?000s?)\b",
    re.IGNORECASE,
)
_AMOUNT = (
    r"[-–−+(~<>≤≥ ]*+([A-Z]{0,3}[$€£¥₹₩])?[-–−( ]*+\.?\d[\d.,' ]*+\)? ?"
    r"(%|[$€£]|[mb]illion|bn|[kKmMBx]|pp?ts?)?\)?"
)
_NOTE_MARK = r"( ?\^\S*|\*+| ?\(\w\))?"
_FIGURE = re.compile(rf"{_AMOUNT}(( ?[-–±]|to) ?{_AMOUNT})?{_NOTE_MARK}|([$€£¥] ?)?[-–—]( ?%)?")
_YEAR = re.compile(rf"((19|20)\d\d([-–]\d\d(\d\d)?)?|(\d\d?\.){{2}}(19|20)\d\d){_NOTE_MARK}")
_NUMBERED_CAPTION = re.compile(r"(table|tabelle|tableau|tabla|exhibit|表) ?[A-Z]?\d", re.IGNORECASE)
_LONGEST_CAPTION = 200
_MOST_HEADER_ROWS = 5
_WIDEST_SPAN = 100


class _Across(str):
    """Stands where a cell is merged with the one on its left, and has that cell's text."""

    __slots__ = ()


def is_figure(text: str) -> bool:
    """An amount or a dash in its place. A year is none, since years head columns."""
    return len(text) < 40 and bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text)


def is_caption(text: str) -> bool:
    """Whether a line is a table's number and name, or only its scale."""
    return bool(_NUMBERED_CAPTION.match(text)) or _is_scale(text)


def _is_scale(text: str) -> bool:
    opens = re.match(r"\(|(amounts |dollars )?in |[$€£¥]", text, re.IGNORECASE)
    return bool(opens and SCALE.search(text))


class Grid:
    """Takes cells row by row, as HTML gives them, and fills in what merged cells cover."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        # By column: the text of a cell that is merged downward, and the last row that it covers.
        self._hanging: dict[int, tuple[str, int]] = {}
        self._padding = 0

    def add_row(self) -> None:
        if self.rows:
            row = self.rows[-1]
            self._fill()
            while any(column >= len(row) for column in self._hanging):
                row.append("")
                self._fill()
        self._hanging = {
            column: cell for column, cell in self._hanging.items() if cell[1] >= len(self.rows)
        }
        self.rows.append([])

    def add(self, text: str, columns: int = 1, rows: int = 1) -> None:
        self._fill()
        row = self.rows[-1]
        row.append(sys.intern(text))
        if columns > 1 or rows > 1:
            short = text if len(text) <= _LONGEST_CAPTION else text[:_LONGEST_CAPTION] + "…"
            cells = [short, *[_Across(short)] * (min(columns, _WIDEST_SPAN) - 1)]
            if rows > 1:
                for column, cell in enumerate(cells, len(row) - 1):
                    self._hanging[column] = cell, len(self.rows) + rows - 2
            row += cells[1:]
            self._pad(len(cells) - 1)

    def _fill(self) -> None:
        row = self.rows[-1]
        while len(row) in self._hanging:
            row.append(self._hanging[len(row)][0])
            self._pad(1)

    def _pad(self, cells: int) -> None:
        self._padding += cells
        if self._padding > MAX_TABLE_PADDING:
            raise UnreadableError(f"a table has over {MAX_TABLE_PADDING:,} merged or missing cells")

    def finish(self) -> list[list[str]]:
        """The rows, all of one width."""
        self.add_row()
        self.rows.pop()
        width = max(map(len, self.rows), default=0)
        self._pad(sum(width - len(row) for row in self.rows))
        for row in self.rows:
            row += [""] * (width - len(row))
        return self.rows


def make_table(
    rows: list[list[str]], header_rows: int | None = None, caption: str = ""
) -> list[Block]:
    """A table from a finished grid, or paragraphs if the grid has only one row or column.

    `header_rows` is what the file declares. Without it, the header is told by its looks.
    """
    if header_rows:
        header_rows = sum(map(any, rows[:header_rows])) or None
    rows = [row for row in rows if any(row)]
    lines = [caption] if caption else []
    while len(rows) > 1 and _is_title(rows[0], rows[1]):
        lines += _own(rows.pop(0))
        header_rows = header_rows and (header_rows - 1 or None)
    if len(rows) < 2 or all(len(_own(row)) < 2 for row in rows):
        return [Text(line) for line in (*lines, *map(_as_line, rows))]

    count = _count_header_rows(rows, header_rows)
    head, body = rows[:count], rows[count:]
    lines += _take_scales(head)
    header = [
        " ".join(text for text, _ in groupby(row[column] for row in head if row[column]))
        for column in range(len(rows[0]))
    ]
    groups = list(_column_groups(header, body))
    table = Table([max(header[a:b], key=len) for a, b in groups], [], "\n".join(lines))
    for row in body:
        # A label that is merged across the row is said once. A value holds for each column.
        for column in range(1, len(row)):
            if not isinstance(row[column], _Across):
                break
            row[column] = ""
        if len(groups) < len(row):
            row[:] = [_joined(row[a:b]) for a, b in groups]
        table.rows.append(row)
    return [table]


def sheet_tables(rows: list[list[str]]) -> Iterator[Block]:
    """A spreadsheet's titles, notes and tables. After an empty row, a header starts a new table."""
    parts: list[list[list[str]]] = []
    for filled, group in groupby(rows, any):
        if not filled:
            continue
        part = list(group)
        wide = [row for row in part[:6] if len(_own(row)) > 1]
        has_header = len(wide) > 1 and not any(map(is_figure, wide[0]))
        above = parts[-1][-1] if parts else []
        other_columns = bool(wide) and [*map(bool, wide[0])] != [*map(bool, above)]
        starts_table = has_header and (any(map(is_figure, wide[1])) or other_columns)
        if starts_table or len(_own(above)) < 2 or (not wide and len(part[0][0]) > 60):
            parts.append(part)
        else:
            parts[-1] += part
    for part in parts:
        margin = min(next(i for i, cell in enumerate(row) if cell) for row in part)
        for row in part:
            del row[:margin]
        yield from make_table(part)


def _own(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell and not isinstance(cell, _Across)]


def _as_line(row: Sequence[str]) -> str:
    cells = _own(row)
    return (" " if LIST_MARK.fullmatch(cells[0]) else " | ").join(cells) if cells else ""


def _is_title(row: list[str], below: list[str]) -> bool:
    if len(_own(row)) != 1 or not row[0] or len(row) < 2:
        return False
    return isinstance(row[-1], _Across) or (len(row) > 2 and not any(map(is_figure, below[1:])))


def _take_scales(head: list[list[str]]) -> list[str]:
    """A scale in the corner, or across all the columns, is about the whole table."""
    scales = []
    for columns in (slice(1), slice(1, None)):
        is_open = False
        for row in head:
            text, *others = dict.fromkeys(row[columns])
            if others or not (is_open or _is_scale(text)):
                continue
            scales.append(f"{scales.pop()} {text}" if is_open else text)
            is_open = scales[-1].count("(") > scales[-1].count(")")
            row[columns] = [""] * len(row[columns])
    return list(dict.fromkeys(scales))


def _count_header_rows(rows: list[list[str]], declared: int | None) -> int:
    if declared is not None and declared < len(rows):
        count = declared
    else:
        first = _own(rows[0][1:])
        # Sizes or hours may head columns, but then words do not stand among them.
        has_values = (
            bool(first) and bool(rows[0][0]) and sum(map(is_figure, first)) * 2 > len(first)
        )
        count = 0 if has_values or (len(rows[0]) == 2 and rows[0][0].endswith(":")) else 1
    while 0 < count < min(len(rows) - 1, _MOST_HEADER_ROWS):
        above, row = rows[count - 1], rows[count]
        divides = any(
            isinstance(upper, _Across) and upper and lower and not isinstance(lower, _Across)
            for upper, lower in zip(above, row, strict=True)
        )
        unlabelled = row[0] in ("", above[0]) or bool(SCALE.search(row[0]))
        over_figures = any(is_figure(cell) for each in rows[count + 1 :][:6] for cell in each[1:])
        if any(map(is_figure, row[1:])) or not any(_own(row[1:])):
            break
        if not ((divides and (unlabelled or not above[0])) or (unlabelled and over_figures)):
            break
        count += 1
    return count


def _column_groups(header: list[str], body: list[list[str]]) -> Iterator[tuple[int, int]]:
    """Ranges of columns that are one to the eye: spacers, and signs set apart from numbers."""
    start = 0
    for end in range(1, len(header)):
        names = set(header[start : end + 1]) - {""}
        if len(names) > 1 or any(_stand_apart(row[start:end], row[end]) for row in body):
            yield start, end
            start = end
    yield start, len(header)


def _stand_apart(left: list[str], cell: str) -> bool:
    if isinstance(cell, _Across) or CLOSING.fullmatch(cell):
        return False
    return any(each and not CURRENCY.fullmatch(each) for each in left)


def _joined(cells: list[str]) -> str:
    return "".join(_own(cells)) or cells[0]


def attach_captions(blocks: list[Block]) -> list[Block]:
    """Moves the lines that name a table, or give its scale, into its caption."""
    kept: list[Block] = []
    for position, block in enumerate(blocks):
        last = kept[-1] if kept else None
        if isinstance(block, Table):
            block.caption = "\n".join(filter(None, [*_take_caption(kept, block), block.caption]))
            if isinstance(last, Table) and last.page != block.page and last.header == block.header:
                block.caption = last.caption
        elif isinstance(last, Table) and _is_short(block, last) and not _leads(blocks, position):
            numbered = _NUMBERED_CAPTION.match(block.text) and not last.caption
            if numbered or (SCALE.search(block.text) and not SCALE.search(last.caption)):
                last.caption = f"{last.caption}\n{block.text}".strip()
                continue
        kept.append(block)
    return kept


def _leads(blocks: list[Block], position: int) -> bool:
    """Whether a table comes next, perhaps after one more line."""
    return any(isinstance(block, Table) for block in blocks[position + 1 : position + 3])


def _is_short(block: Block, table: Table) -> bool:
    if not isinstance(block, Text) or block.kind != "paragraph" or block.page != table.page:
        return False
    return len(block.text) <= _LONGEST_CAPTION


def _take_caption(before: list[Block], table: Table) -> list[str]:
    lines: list[str] = []
    while before and isinstance(last := before[-1], Text) and len(lines) < 4:
        names_it = SCALE.search(last.text) or _NUMBERED_CAPTION.match(last.text)
        is_sentence = last.text.endswith((".", "。", "!")) and not last.text.endswith(
            ("Inc.", "Ltd.")
        )
        if _is_short(last, table) and (names_it or not is_sentence):
            lines.insert(0, last.text)
            before.pop()
            continue
        # A paragraph stays where it is, but its last sentence may be what gives the scale.
        sentence = last.text.rpartition(". ")[2]
        if not lines and SCALE.search(sentence) and len(sentence) <= 2 * _LONGEST_CAPTION:
            lines.append(sentence)
        break
    return lines

"""Makes the blocks of a document from its pages, joining what runs on over a column or a page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ragenta.workers.io.documents.blocks import Block, Heading, Table, Text
from ragenta.workers.io.documents.pdf.aligned import find_tables
from ragenta.workers.io.documents.pdf.order import drop_running_lines, regions
from ragenta.workers.io.documents.pdf.page import (
    UNSPACED,
    FoundTable,
    Line,
    Page,
    Piece,
    join_lines,
    nearest,
)
from ragenta.workers.io.documents.pdf.prose import (
    SENTENCE_END,
    BodyType,
    hyphen_mender,
    is_mark,
    one_piece,
    read_prose,
)
from ragenta.workers.io.documents.pdf.ruled import take_ruled_tables
from ragenta.workers.io.documents.tables import NUMBERED_CAPTION, is_caption, is_figure, make_table


def lay_out(pages: list[Page]) -> list[Block]:
    types: Counter[BodyType] = Counter()
    for piece in (piece for page in pages for piece in page.pieces):
        types[BodyType(round(piece.size * 2) / 2, piece.bold, piece.monospaced)] += len(piece.text)
    if not types:
        return []
    body = types.most_common(1)[0][0]
    ruled = {id(mark): (mark, table) for page in pages for mark, table in take_ruled_tables(page)}
    drop_running_lines(pages, body.size, kept=set(ruled))
    flow = _Flow()
    for number, page in enumerate(pages, 1):
        for part in _parts(page, ruled):
            if isinstance(part, FoundTable):
                flow.add_table(part, number)
                continue
            for position, (block, size) in enumerate(read_prose(part, body, page.scanned)):
                flow.add_text(block, size, number, may_carry_on=position == 0)
        page.pieces = []
    return flow.blocks()


def _parts(
    page: Page, ruled: dict[int, tuple[Piece, FoundTable]]
) -> Iterator[list[Line] | FoundTable]:
    for region in regions([piece for piece in page.pieces if not piece.turned]):
        stretch: list[Line] = []
        for line in region:
            if tables := [ruled[id(piece)][1] for piece in line if id(piece) in ruled]:
                yield from (*find_tables(stretch, page.horizontal), *tables)
                stretch = []
            if line := [piece for piece in line if id(piece) not in ruled]:
                stretch.append([one_piece(line)] if _is_numbered(line) else line)
        yield from find_tables(stretch, page.horizontal)
    yield from ([[piece]] for piece in page.pieces if piece.turned)


def _is_numbered(line: Line) -> bool:
    """A list item or a caption, whose number is set off from its text as a cell would be."""
    if len(line) != 2 or is_figure(line[1].text):
        return False
    return is_mark(line[0].text) or bool(NUMBERED_CAPTION.match(line[0].text))


@dataclass
class _LongTable:
    found: FoundTable
    # The page of each row.
    pages: list[int]

    def by_page(self) -> Iterator[Block]:
        # `make_table` changes the rows in place, so each is still known by its identity.
        pages = {id(row): page for row, page in zip(self.found.rows, self.pages, strict=True)}
        for block in make_table(self.found.rows, self.found.header_rows):
            if isinstance(block, Table):
                for page, rows in groupby(block.rows, lambda row: pages[id(row)]):
                    yield Table(block.header, list(rows), block.caption, page)
            else:
                block.page = self.pages[0]
                yield block


@dataclass
class _Flow:
    parts: list[Heading | Text | _LongTable] = field(default_factory=list)
    # The size of each part's type. It is 0 for a table.
    sizes: list[float] = field(default_factory=list)

    def add_text(self, block: Heading | Text, size: float, page: int, may_carry_on: bool) -> None:
        block.page = page
        if may_carry_on and isinstance(block, Text) and block.kind == "paragraph":
            self._finish_sentence(block, size)
        if not isinstance(block, Text) or block.text:
            self.parts.append(block)
            self.sizes.append(size)

    def _finish_sentence(self, block: Text, size: float) -> None:
        """Moves the end of a sentence to its beginning, past any footnotes in between."""
        earlier = zip(self.parts[:-9:-1], self.sizes[:-9:-1], strict=True)
        last, last_size = next((e for e in earlier if not 0 < e[1] < 0.92 * size), (None, 0))
        if not isinstance(last, Text) or last.kind == "code" or last_size > 1.2 * size:
            return
        is_long = len(last.text.rpartition("\n")[2]) > (15 if UNSPACED.match(last.text[-1]) else 50)
        if SENTENCE_END.search(last.text[-4:]) or not (block.text[0].islower() or is_long):
            return
        end = SENTENCE_END.search(block.text)
        if end or block.text[0].islower():
            cut = end.end() if end and last.page != block.page else len(block.text)
            last.text, block.text = (
                join_lines(last.text, block.text[:cut]),
                block.text[cut:].lstrip(),
            )

    def add_table(self, table: FoundTable, page: int) -> None:
        """A table with no header of its own goes on from the one before, if their columns agree."""
        has_values = any(map(is_figure, next((row for row in table.rows if any(row[1:])), [])[1:]))
        for back in (1, 2, 3)[: 3 if has_values else 1]:
            last = self.parts[-back] if len(self.parts) >= back else None
            if isinstance(last, _LongTable):
                between = self.parts[len(self.parts) - back + 1 :]
                runs_on = has_values or (
                    last.pages[-1] < page and table.rows[0] not in last.found.rows[:3]
                )
                if runs_on and not table.header_rows and self._extend(last, between, table, page):
                    return
                break
        self.parts.append(_LongTable(table, [page] * len(table.rows)))
        self.sizes.append(0)

    def _extend(self, last: _LongTable, between: list, table: FoundTable, page: int) -> bool:
        columns = last.found.columns
        spans = [Piece("", left + 1, right - 1, 0, 0) for left, right in table.columns]
        places = [nearest(span, columns) for span in spans]
        touch = all(
            s.left < columns[n][1] and s.right > columns[n][0]
            for s, n in zip(spans, places, strict=True)
        )
        if not touch or len(set(places)) < len(places) or len(places) * 2 <= len(columns):
            return False
        # Under a header, lines in between may label groups of rows.
        if between and not last.found.header_rows:
            return False
        if any(
            (
                len(label.text) > 80
                and not (
                    label.text.endswith(":")
                    and len(label.text) < 160
                    and places == list(range(len(columns)))
                )
            )
            or label.text.endswith(".")
            or is_caption(label.text)
            for label in between
        ):
            return False
        for cells in [*([label.text] for label in between), *table.rows]:
            row = [""] * len(columns)
            for place, cell in zip(places, cells, strict=False):
                row[place] = cell
            last.found.rows.append(row)
            last.pages.append(page)
        kept = len(self.parts) - len(between)
        del self.parts[kept:], self.sizes[kept:]
        return True

    def blocks(self) -> list[Block]:
        mend = hyphen_mender("\n".join(map(_text_of, self.parts)))
        blocks: list[Block] = []
        for part in self.parts:
            if not isinstance(part, _LongTable):
                part.text = mend(part.text)
                blocks.append(part)
                continue
            for row in part.found.rows:
                row[:] = [type(cell)(mend(cell)) for cell in row]
            blocks += part.by_page()
        return blocks


def _text_of(part: Heading | Text | _LongTable) -> str:
    if isinstance(part, _LongTable):
        return " ".join(cell for row in part.found.rows for cell in row)
    return part.text

"""Reads a CSV or TSV file as a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.documents.blocks import Document, one_line
from ragenta.workers.io.documents.plain import text_of
from ragenta.workers.io.documents.sheets import sheet_tables
from ragenta.workers.io.documents.tables import Grid

_SEPARATORS = "\t;|,"
_LINES_NAMED = 10


def read_delimited(data: bytes) -> Document:
    """A row with more cells than the header is left out, since its values would be misplaced."""
    # Excel may name the separator on a line of its own.
    text = re.sub(r"\Asep=.\n", "\n", text_of(data))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    shapes = {separator: _shape(text[:100_000], separator) for separator in _SEPARATORS}
    separator = max(shapes, key=lambda separator: shapes[separator][0])
    width = shapes[separator][1]
    grid, misfits = Grid(), []
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    began = ended = 0
    for cells in reader:
        began, ended = ended + 1, reader.line_num
        if width == 1:
            cells = [separator.join(cells)]
        if any(map(str.strip, cells[width:])):
            misfits.append(str(began))
            continue
        grid.add_row()
        for cell in cells[:width]:
            grid.add(one_line(cell))
    lines = ", ".join(misfits[:_LINES_NAMED]) + ", …" * (len(misfits) > _LINES_NAMED)
    omission = (
        f"line {lines} has more cells than the header; the rest is indexed" if misfits else None
    )
    if ended > began and sum(line.count('"') for line in islice(_lines(text), began - 1, None)) % 2:
        omission = f"a quote on line {began} is never closed, so the rest is read as one cell"
    return Document(list(sheet_tables(grid.finish())), omission=omission)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(".*\n|.+", text))


def _shape(head: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts alike, and the header's width."""
    rows = islice(csv.reader(_lines(head), delimiter=separator, skipinitialspace=True), 50)
    every = [len(row) for row in rows if row]
    widths = [width for width in every if width > 1]
    if not widths or (every[0] == 1 and len(widths) * 2 < len(every) - 3):
        return 0, 1
    usual, count = Counter(widths).most_common(1)[0]
    return count, max(usual, widths[0])

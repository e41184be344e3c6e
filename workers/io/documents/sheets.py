"""Finds the tables on a sheet of a workbook, or in a CSV file."""

import io
from collections.abc import Iterator
from itertools import groupby, pairwise

from ragenta.workers.io.cells import displayed
from ragenta.workers.io.documents.blocks import Block, Document, Heading, UnreadableError, one_line
from ragenta.workers.io.documents.tables import (
    LONGEST_CAPTION,
    Grid,
    is_figure,
    make_table,
    own_cells,
)
from ragenta.workers.io.inputs.fields import RowError
from ragenta.workers.io.inputs.workbook import Area, open_sheets


def stream_workbook(data: bytes) -> Document:
    """Reads an .xlsx file a row at a time, and so also one that is too large to parse whole."""
    document = Document()
    try:
        with open_sheets(io.BytesIO(data), len(data)) as sheets:
            for sheet in (sheet for sheet in sheets if not sheet.hidden):
                grid, last = Grid(), 0
                merged: dict[Area, str] = {}
                for number, cells in sheet.rows(visible_only=True):
                    for _ in range(min(number - last, 2)):
                        grid.add_row()
                    for column, cell in enumerate(cells):
                        shown = one_line(displayed(cell) if isinstance(cell, float) else str(cell))
                        merge = sheet.merge_at(number, column)
                        if not merge:
                            grid.add(shown)
                        elif merge.left == column:
                            # Row by row, since some of those that it covers are not in the grid.
                            text = merged.get(merge) or shown
                            merged[merge] = text[:LONGEST_CAPTION]
                            grid.add(text, merge.right - column + 1)
                    last = number
                if tables := list(sheet_tables(grid.finish())):
                    document.blocks += [Heading(sheet.title, 1), *tables]
    except RowError as error:
        raise UnreadableError(str(error).rstrip(".")) from None
    return document


def sheet_tables(rows: list[list[str]]) -> Iterator[Block]:
    """A spreadsheet's titles, notes and tables. After an empty row, a header starts a new table."""
    parts: list[list[list[str]]] = []
    for filled, group in groupby(rows, any):
        if not filled:
            continue
        part = list(group)
        wide = [row for row in part[:6] if len(own_cells(row)) > 1]
        has_header = len(wide) > 1 and not any(map(is_figure, wide[0]))
        above = parts[-1][-1] if parts else []
        other_columns = bool(wide) and [*map(bool, wide[0])] != [*map(bool, above)]
        starts_table = has_header and (any(map(is_figure, wide[1])) or other_columns)
        if starts_table or len(own_cells(above)) < 2 or (not wide and len(part[0][0]) > 60):
            parts.append(part)
        else:
            parts[-1] += part
    for part in parts:
        yield from _side_by_side(part)


def _spread_group_names(rows: list[list[str]]) -> None:
    """Over a full row of names, a name with empty cells after it stands for those columns too."""
    if len(rows) < 3 or len(own_cells(rows[0])) < 2 or not all(rows[1][1:]):
        return
    if any(map(is_figure, rows[0] + rows[1])) or not any(map(is_figure, rows[2])):
        return
    grid = Grid()
    grid.add_row()
    starts = [0, *(column for column, cell in enumerate(rows[0]) if column and own_cells([cell]))]
    for start, end in pairwise([*starts, len(rows[0])]):
        grid.add(rows[0][start], end - start)
    rows[0] = grid.finish()[0]


def _side_by_side(rows: list[list[str]]) -> Iterator[Block]:
    """Beyond an empty column, what begins further down is a table of its own."""
    # The first row with something in it, for each column.
    tops = [next((n for n, row in enumerate(rows) if row[c]), None) for c in range(len(rows[0]))]
    margin = next(column for column, top in enumerate(tops) if top is not None)
    for gap in range(margin + 2, len(tops) - 2):
        left = [top for top in tops[margin:gap] if top is not None]
        right = [top for top in tops[gap:] if top is not None]
        if (
            tops[gap] is None
            and len(right) > 1
            and min(right) > max(left)
            and not is_figure(next(filter(None, rows[min(right)][gap:])))
        ):
            yield from make_table([row[margin:gap] for row in rows])
            yield from _side_by_side([row[gap:] for row in rows])
            return
    for row in rows:
        del row[:margin]
    _spread_group_names(rows)
    yield from make_table(rows)

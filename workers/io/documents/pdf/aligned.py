"""Finds tables that have no borders, by how their text lines up."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from ragenta.workers.io.documents.pdf.headers import count_header_lines, header_rows
from ragenta.workers.io.documents.pdf.page import (
    FoundTable,
    Line,
    Piece,
    Rule,
    Span,
    has_figures,
    is_prose,
    join_lines,
    nearest,
    overlap,
)
from ragenta.workers.io.documents.tables import is_figure

# In sizes of the font, from one baseline to the next.
_WIDEST_ROW_GAP = 4.5
_UNFINISHED = re.compile(r"(,|-|\b(and|or|of|to|for|in|on|by|from|the|with))$")


def find_tables(lines: list[Line], rules: list[Rule]) -> Iterator[list[Line] | FoundTable]:
    """The lines in their order: each table, and the stretches of text between them."""
    done = start = 0
    while start < len(lines):
        end = _end_of_table(lines, start) if len(lines[start]) > 1 else start + 1
        if sum(len(line) > 1 for line in lines[start:end]) > 1:
            first = start
            while first > done and _heads_columns(lines[first - 1], lines[first:end]):
                first -= 1
            if found := list(_read(lines[first:end], rules)):
                yield from (lines[done:first], *found)
                done = end
        start = end
    yield lines[done:]


def _end_of_table(lines: list[Line], start: int) -> int:
    row, end, labels = lines[start], start + 1, 0
    left, in_body = row[0].left, has_figures(row)
    for position in range(start + 1, len(lines)):
        line, above = lines[position], lines[position - 1]
        piece = line[0]
        pitch = (piece.baseline - above[0].baseline) / max(piece.size, above[0].size)
        crosses = sum(overlap(piece, (each.left, each.right)) > 0 for each in row) > 1
        is_label = piece.left < left + 4 * piece.size
        if pitch > _WIDEST_ROW_GAP or (crosses and is_label and (in_body or len(piece.text) > 50)):
            break
        is_set_off = labels > 0 or pitch > 1.8
        if in_body and is_set_off and _is_new_header(lines[position : position + 5], is_label):
            break
        if len(line) > 1 or (not is_label and has_figures([piece, piece])):
            row = line if len(line) > 1 else row
            end, labels, in_body = position + 1, 0, in_body or has_figures(line)
        elif end == position and pitch < 1.5 and (not is_label or piece.text[0].islower()):
            end += 1  # A cell wraps.
        elif (labels := labels + 1) > 5:
            break
        left = min(left, piece.left)
    return end


def _is_new_header(lines: list[Line], is_label: bool) -> bool:
    line = lines[0]
    if len(line) < 2 or has_figures(line) or not any(map(has_figures, lines[1:])):
        return False
    has_years = all(re.search(r"(19|20)\d\d", piece.text) for piece in line[1:])
    return (
        has_years
        or all(piece.bold for piece in line)
        or (not is_label and line[0].text[0].isupper())
    )


def _heads_columns(line: Line, table: list[Line]) -> bool:
    """Whether a lone piece above a table, such as "Year ended", is part of its header."""
    piece, below = line[0], table[0][-1]
    rows = [row for row in table if has_figures(row)]
    if len(line) > 1 or not rows or piece.size > 1.1 * below.size:
        return False
    middle = (min(row[0].left for row in rows) + max(row[-1].right for row in rows)) / 2
    return (
        below.baseline - piece.baseline < 2.6 * piece.size
        and piece.left > median(row[0].right for row in rows)
        and piece.right > min(row[1].left for row in rows)
        and abs(piece.center - middle) > 1.5 * piece.size
    )


def _read(lines: list[Line], rules: list[Rule]) -> Iterator[list[Line] | FoundTable]:
    count = count_header_lines(lines)
    head, body = lines[:count], lines[count:]
    columns = _columns(body)
    pieces = [piece for line in body for piece in line]
    astride = sum(sum(overlap(p, column) > 0 for column in columns) > 1 for p in pieces)
    if len(columns) < 2 or astride > 0.25 * len(pieces):
        return
    if not any(map(has_figures, body)):
        texts = [[p for p in pieces if nearest(p, columns) == n] for n in range(len(columns))]
        if all(map(is_prose, texts)) and _shared_starts(texts) < 2:
            # Columns of text that were drawn a line at a time, across the page.
            yield from ([[piece] for piece in text] for text in texts)
            return
    names = header_rows(head, columns, rules)
    rows = _rows(body, columns, rules)
    is_bold = [all(piece.bold for piece in line) for line in body[:4] if len(line) > 1]
    declared = len(names) or (1 if is_bold and is_bold[0] and not all(is_bold) else None)
    yield FoundTable(columns, names + rows, declared)


def _columns(lines: list[Line]) -> list[Span]:
    """The fullest lines go first, so that a cell across two columns does not make them one."""
    columns: list[Span] = []
    for line in sorted((line for line in lines if len(line) > 1), key=len, reverse=True):
        for piece in line:
            touched = [n for n, column in enumerate(columns) if overlap(piece, column) > 0]
            if not touched:
                columns.append((piece.left, piece.right))
            elif len(touched) == 1:
                left, right = columns[touched[0]]
                columns[touched[0]] = min(left, piece.left), max(right, piece.right)
    return sorted(columns)


def _shared_starts(columns: list[list[Piece]]) -> int:
    """How often a paragraph begins at the same height in every column, as in a table's row."""
    starts = [
        {round(b.baseline) for a, b in pairwise(column) if b.baseline - a.baseline > 1.55 * b.size}
        & {round(piece.baseline) for piece in column if not piece.text[0].islower()}
        for column in columns
    ]
    return len(set.intersection(*starts))


def _rows(lines: list[Line], columns: list[Span], rules: list[Rule]) -> list[list[str]]:
    """Lines that are one row, because a cell wraps, are joined."""
    pitches = [0.0, *(b[0].baseline - a[0].baseline for a, b in pairwise(lines))]
    valued = [position for position, line in enumerate(lines) if has_figures(line)]
    # Between two lines with figures a row surely ends, at the widest gap.
    sure = [max(pitches[a + 1 : b + 1]) for a, b in pairwise(valued)]
    row_pitch = min(sure) if sure else sorted(pitches)[-2 if len(pitches) > 4 else -1]
    wide = [r.at for r in rules if r.start < columns[0][1] and r.end > columns[-1][0]]
    rows: list[list[str]] = []
    for line, pitch in zip(lines, pitches, strict=True):
        cells = [""] * len(columns)
        for piece in line:
            column = nearest(piece, columns)
            cells[column] = f"{cells[column]} {piece.text}".lstrip()
        y, size = line[0].middle, line[0].size
        may_join = rows and pitch < 1.6 * size and not any(y - pitch < at < y for at in wide)
        if may_join and _carries_on(rows[-1], cells, is_tight=pitch < 0.85 * row_pitch):
            rows[-1] = [*map(join_lines, rows[-1], cells)]
        else:
            rows.append(cells)
    return rows


def _carries_on(row: list[str], cells: list[str], is_tight: bool) -> bool:
    pairs = list(zip(row, cells, strict=True))
    is_under_label = row[0].endswith(":") and cells[0]
    if is_under_label or any(above and is_figure(cell) for above, cell in pairs):
        return False
    if not cells[0]:
        return is_tight or not any(map(is_figure, cells)) or not any(map(is_figure, row))
    one_is_label = not any(row[1:]) or not any(cells[1:])
    wraps = re.match(r"\(?[a-z]{2}", cells[0]) and not row[0][:1].islower()
    return is_tight or (one_is_label and bool(wraps or _UNFINISHED.search(row[0])))

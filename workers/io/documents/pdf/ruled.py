"""Finds tables whose cells have borders."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, product

from ragenta.workers.io.documents.pdf.page import (
    FoundTable,
    Page,
    Piece,
    Rule,
    join_lines,
    lines_of,
)
from ragenta.workers.io.documents.tables import Grid, is_figure

_NEAR = 3.0
_MOST_RULES = 400


def take_ruled_tables(page: Page) -> Iterator[tuple[Piece, FoundTable]]:
    """Each table with the one piece that is left on the page to stand for it."""
    if max(len(page.horizontal), len(page.vertical)) > _MOST_RULES:
        return
    for horizontal, vertical in _frames(page):
        xs = _edges(vertical, horizontal)
        ys = _edges(horizontal, vertical)
        if len(xs) < 3 or len(ys) < 2:
            continue
        inside = [p for p in page.pieces if xs[0] < p.center < xs[-1] and ys[0] < p.middle < ys[-1]]
        if table := _table(inside, xs, ys, horizontal, vertical):
            mark = Piece("Table", xs[0], xs[-1], inside[0].baseline, inside[0].size)
            taken = set(map(id, inside[1:]))
            page.pieces = [mark if p is inside[0] else p for p in page.pieces if id(p) not in taken]
            yield mark, table


def _frames(page: Page) -> list[tuple[set[Rule], set[Rule]]]:
    """The horizontal and vertical rules of each group that touch one another."""
    frames: list[tuple[set[Rule], set[Rule]]] = []
    for upright in page.vertical:
        crossed = {
            rule
            for rule in page.horizontal
            if _reaches(upright, rule.at, _NEAR) and _reaches(rule, upright.at, _NEAR)
        }
        joined = [frame for frame in frames if frame[0] & crossed]
        frames = [frame for frame in frames if not frame[0] & crossed]
        if crossed:
            horizontal = crossed.union(*(frame[0] for frame in joined))
            frames.append((horizontal, {upright}.union(*(frame[1] for frame in joined))))
    return frames


def _reaches(rule: Rule, place: float, slack: float = 0) -> bool:
    return rule.start - slack <= place <= rule.end + slack


def _edges(rules: set[Rule], crossing: set[Rule]) -> list[float]:
    """Where the rules are, and where those across them end, as a table may have open sides."""
    ends = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    edges: list[float] = []
    for place in sorted([*ends, *(rule.at for rule in rules)]):
        if not edges or place - edges[-1] > _NEAR:
            edges.append(place)
    return edges


def _borders(
    rules: Iterable[Rule], edges: list[float], across: list[float]
) -> set[tuple[int, int]]:
    """Each edge, with the rows or columns in which it is drawn."""
    middles = [(a + b) / 2 for a, b in pairwise(across)]
    return {
        (bisect(edges, rule.at) - 1, position)
        for rule in rules
        for position, middle in enumerate(middles)
        if _reaches(rule, middle)
    }


def _table(
    pieces: list[Piece],
    xs: list[float],
    ys: list[float],
    horizontal: set[Rule],
    vertical: set[Rule],
) -> FoundTable | None:
    walls, floors = _borders(vertical, xs, ys), _borders(horizontal, ys, xs)
    # Texts side by side, each within its own column, are two cells though no border parts them.
    within = {
        (bisect(xs, p.left + 1), bisect(xs, p.right - 1), bisect(ys, p.middle)) for p in pieces
    }
    own = {(first - 1, row - 1) for first, last, row in within if first == last}
    walls |= {(column, row) for column, row in own if (column - 1, row) in own}
    height, width = len(ys) - 1, len(xs) - 1
    # The top left corner of the cell that covers each place, and the size of each cell.
    corners: dict[tuple[int, int], tuple[int, int]] = {}
    sizes: dict[tuple[int, int], tuple[int, int]] = {}
    for row, column in product(range(height), range(width)):
        if (row, column) not in corners:
            right, bottom = column + 1, row + 1
            while right < width and (right, row) not in walls and (row, right) not in corners:
                right += 1
            while bottom < height and not any((bottom, c) in floors for c in range(column, right)):
                bottom += 1
            sizes[row, column] = right - column, bottom - row
            corners |= dict.fromkeys(
                product(range(row, bottom), range(column, right)), (row, column)
            )
    cells: defaultdict[tuple[int, int], list[Piece]] = defaultdict(list)
    for piece in pieces:
        # A header's upper line may reach over the cells of its lower one.
        reach = max((piece.right - piece.left) / 2 - piece.size, 0) * (len(piece.text) < 40)
        first, last = (bisect(xs, piece.center + side * reach) - 1 for side in (-1, 1))
        columns = range(max(first, 0), min(last + 1, width))
        for corner in {corners[bisect(ys, piece.middle) - 1, column] for column in columns}:
            cells[corner].append(piece)
    # Several figures in one box are rows or columns with no border between them.
    figures = [sum(is_figure(piece.text) for piece in cell) for cell in cells.values()]
    crowded = sum(count - 1 for count in figures if count) > 0.15 * sum(figures)
    if crowded or len(cells) < max(2, 0.15 * len(sizes)) or max(map(len, cells.values())) > 30:
        return None

    grid = Grid()
    for row in range(height):
        grid.add_row()
        for corner in ((row, column) for column in range(width) if (row, column) in sizes):
            texts = (piece.text for line in lines_of(cells.get(corner, [])) for piece in line)
            grid.add(reduce(join_lines, texts, ""), *sizes[corner])
    bold = [
        all(piece.bold for column in range(width) for piece in cells.get((row, column), []))
        for row in range(min(height, 4))
    ]
    header_rows = 1 if bold[0] and not all(bold) else None
    return FoundTable(list(pairwise(xs)), grid.finish(), header_rows)

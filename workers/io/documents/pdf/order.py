"""The order in which a page is read, and the running headers and footers that are not read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from ragenta.workers.io.documents.pdf.page import Line, Page, Piece, has_figures, is_prose, lines_of
from ragenta.workers.io.documents.tables import SCALE

_PAGE_NUMBER = re.compile(
    r"[-–— ]*((page|seite|página|p\.) ?)?(\d{1,3}|[ivx]{1,5})( ?(of|/|von|de|sur) ?\d+)?[-–— ]*",
    re.IGNORECASE,
)
# The share of a page's height, at each end, that they stand in.
_MARGIN = 0.13


def drop_running_lines(pages: list[Page], body_size: float, kept: set[int]) -> None:
    """Removes margin lines that are a page number, or that repeat but for the page number.

    `kept` holds the identities of the pieces that stand for tables.
    """
    margins = [
        (number, line)
        for number, page in enumerate(pages)
        for line in _margin_lines(page)
        if kept.isdisjoint(map(id, line))
    ]
    pages_with: defaultdict[object, set[int]] = defaultdict(set)
    for number, line in margins:
        for key in (key for piece in line for key in _keys(piece, number)):
            pages_with[key].add(number)
    _drop_page_numbers(pages)
    least = 2 if len(pages) < 5 else 3

    def repeats(piece: Piece, number: int) -> bool:
        is_plain = piece.size < 1.25 * body_size and not SCALE.search(piece.text)
        return is_plain and any(len(pages_with[key]) >= least for key in _keys(piece, number))

    for number, line in margins:
        is_number = len(line) == 1 and _PAGE_NUMBER.fullmatch(line[0].text)
        # A chapter's name may stand beside the page number, on few pages.
        numbered = any(_PAGE_NUMBER.fullmatch(p.text) and repeats(p, number) for p in line)
        if is_number or (numbered and len(line) < 4) or all(repeats(p, number) for p in line):
            dropped = set(map(id, line))
            pages[number].pieces = [p for p in pages[number].pieces if id(p) not in dropped]


def _drop_page_numbers(pages: list[Page]) -> None:
    """A number that counts the pages, in one place, is known even where text runs into it."""
    counting: defaultdict[object, list[tuple[Page, Piece]]] = defaultdict(list)
    for number, page in enumerate(pages):
        for piece in page.pieces:
            if len(piece.text) < 5 and piece.text.isdecimal() and piece.middle > page.bottom - 80:
                place = round(piece.baseline), round(piece.center / 20)
                counting[place, int(piece.text) - number].append((page, piece))
    for found in counting.values():
        for page, piece in found if len(found) > max(2, len(pages) / 2) else ():
            page.pieces.remove(piece)


def _keys(piece: Piece, page: int) -> Iterator[object]:
    """What would be the same on other pages: its text, or that with a number counting the pages."""
    place = round(piece.baseline / 12)
    yield place, piece.text
    for found in re.finditer(r"\d{1,6}", piece.text):
        yield place, piece.text[: found.start()], int(found[0]) - page, piece.text[found.end() :]


def _margin_lines(page: Page) -> Iterator[Line]:
    """Up to three lines at each end, if a gap sets them off from the rest."""
    lines = lines_of(piece for piece in page.pieces if not piece.turned)
    reach = _MARGIN * (page.bottom - page.top)
    for edge, ordered in ((page.top, lines), (page.bottom, lines[::-1])):
        count = 0
        for position, (line, inner) in enumerate(pairwise(ordered[:4]), 1):
            if abs(line[0].baseline - edge) > reach:
                break
            is_alike = abs(line[0].size - inner[0].size) < 0.15 * line[0].size
            # A table's header, or its last row, stands as close as any row.
            is_row = is_alike and len(line) > 1 and len(inner) > 1
            if _pitch(line, inner) > (3 if is_row else 1.7 if is_alike else 1.2):
                count = position
        yield from ordered[:count]


def _pitch(line: Line, other: Line) -> float:
    return abs(line[0].baseline - other[0].baseline) / line[0].size


def regions(pieces: list[Piece]) -> list[list[Line]]:
    """Parts of the page, such as columns and text boxes, that are each read from the top down.

    Programs nearly always draw one column after another. So a region ends where drawing jumps up
    beside what is there, unless the two sides are the cells or columns of one table.
    """
    runs: list[list[Piece]] = []
    for piece in pieces:
        if not runs or piece.baseline < runs[-1][-1].baseline - piece.size:
            runs.append([])
        runs[-1].append(piece)
    found: list[list[Piece]] = []
    for run in runs:
        if found and not _stands_apart(found[-1][-400:], run):
            found[-1] += run
        else:
            found.append(run)
    return [column for region in found for column in _columns(lines_of(region))]


def _columns(lines: list[Line]) -> list[list[Line]]:
    """Parts columns of text that were drawn a line at a time, across the page."""
    margin = min((line[0].left for line in lines), default=0)
    edges = Counter(round(p.left) for line in lines for p in line if len(p.text) > 11)
    for edge in sorted(edge for edge, count in edges.items() if count > 2 and edge > margin + 80):
        is_clear = [not any(p.left < edge - 2 < p.right for p in line) for line in lines]
        runs = groupby(range(len(lines)), is_clear.__getitem__)
        for band in (list(run) for clear, run in runs if clear):
            # A table above or below the columns may happen to leave the same gap.
            texts = [
                n
                for n in band
                if not has_figures(lines[n]) and any(abs(p.left - edge) < 2 for p in lines[n])
            ]
            if not texts:
                continue
            start, end = texts[0], texts[-1] + 1
            while end <= band[-1] and _pitch(lines[end], lines[end - 1]) < 1.7:
                end += 1
            left = [[p for p in line if p.left < edge - 2] for line in lines[start:end]]
            right = [[p for p in line if p.left >= edge - 2] for line in lines[start:end]]
            left, right = [*filter(None, left)], [*filter(None, right)]
            if _are_columns([line[-1] for line in left], [line[0] for line in right]):
                parts = (lines[:start] + left, right, lines[end:])
                return [column for part in parts for column in _columns(part)]
    return [lines]


def _are_columns(*sides: list[Piece]) -> bool:
    """In a table of long texts, paragraphs keep beginning at the same height on both sides."""
    starts = [
        {
            round(b.baseline)
            for a, b in pairwise(side)
            if b.baseline - a.baseline > 1.5 * b.size and not b.text[0].islower()
        }
        for side in sides
    ]
    shared = len(set.intersection(*starts))
    return all(map(is_prose, sides)) and (shared < 2 or shared * 2 < max(map(len, starts)))


def _stands_apart(region: list[Piece], run: list[Piece]) -> bool:
    top, bottom = run[0].baseline - run[0].size, run[-1].baseline + run[-1].size
    beside = [piece for piece in region if top < piece.baseline < bottom]
    if not beside:
        return False
    lowest = max(piece.baseline for piece in beside) + run[0].size
    new = [piece for piece in run if piece.baseline < lowest]
    levels = {round(piece.baseline) + near for piece in beside for near in range(-3, 4)}
    in_line = sum(round(piece.baseline) in levels for piece in new) >= 0.8 * len(new)
    heights = [len({round(piece.baseline) for piece in side}) for side in (beside, new)]
    if is_prose(beside) and is_prose(new):
        return min(heights) > 6 or abs(beside[0].baseline - new[0].baseline) > 3 * new[0].size
    return max(heights) > 6 and (not in_line or (min(heights) > 6 and is_prose(beside + new)))

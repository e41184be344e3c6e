"""What stands on a PDF page, and where. Lengths are in points, and y grows down the page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from ragenta.workers.io.documents.tables import is_figure

# Stands for a hyphen at a line's end, until the whole document says whether the word has one.
BREAK_HYPHEN = "\ue7f5"
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")


@dataclass(slots=True)
class Piece:
    """Text on one line with no wide gap in it: a word, a line of a column, or a cell's line."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool = False
    monospaced: bool = False
    # Not level with the page's other text.
    turned: bool = False

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return self.baseline - 0.3 * self.size


Line = list[Piece]
Span = tuple[float, float]


class Rule(NamedTuple):
    """A drawn line. For a horizontal one, `at` is its y and it runs from x `start` to `end`."""

    at: float
    start: float
    end: float


@dataclass(slots=True)
class FoundTable:
    columns: list[Span]
    rows: list[list[str]]
    # None where the page does not show it.
    header_rows: int | None


@dataclass(slots=True)
class Page:
    # The page's own extent.
    top: float
    bottom: float
    # In the order of drawing.
    pieces: list[Piece] = field(default_factory=list)
    horizontal: list[Rule] = field(default_factory=list)
    vertical: list[Rule] = field(default_factory=list)
    # Its text comes from OCR, so sizes are rough.
    scanned: bool = False


def lines_of(pieces: Iterable[Piece]) -> list[Line]:
    """Pieces that are level with each other, from the top down and from the left."""
    lines: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.baseline):
        first = lines[-1][0] if lines else None
        if first and piece.baseline - first.baseline < 0.45 * min(piece.size, first.size):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]


def overlap(piece: Piece, span: Span) -> float:
    """Negative where they lie apart."""
    return min(piece.right, span[1]) - max(piece.left, span[0])


def nearest(piece: Piece, columns: Sequence[Span]) -> int:
    """The column that a piece is in: the first that it touches, or else the closest."""
    overlaps = [min(overlap(piece, column), 0.5) for column in columns]
    return overlaps.index(max(overlaps))


def has_figures(line: Line) -> bool:
    """Whether an amount stands after the line's label."""
    return any(is_figure(piece.text) for piece in line[1:])


def join_lines(first: str, second: str) -> str:
    """Text that wraps, as it reads."""
    if not first or not second:
        return first or second
    if first[-1] in "-\u2010\xad" and first[-2:-1].isalpha() and second[0].islower():
        return first[:-1] + BREAK_HYPHEN + second
    tight = first[-1] in "-–—/" and first[-2:-1].isalnum()
    unspaced = UNSPACED.match(first[-1]) and UNSPACED.match(second)
    return first + ("" if tight or unspaced else " ") + second


def is_prose(pieces: Sequence[Piece]) -> bool:
    """Whether these lines are sentences that wrap, and not a column of labels or values."""
    if len(pieces) < 3:
        return False
    if sum(bool(UNSPACED.match(piece.text)) for piece in pieces) * 2 > len(pieces):
        return median(len(piece.text) for piece in pieces) >= 12
    carrying_on = sum(piece.text[0].islower() for piece in pieces)
    words = median(piece.text.count(" ") + 1 for piece in pieces)
    return words >= 3 and carrying_on >= 0.3 * len(pieces)

"""Joins a page's words into pieces: the lines of its columns and cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median

from ragenta.workers.io.documents.notation import BULLETS, LEVEL, LOWERED, RAISED, tidy
from ragenta.workers.io.documents.pdf.page import UNSPACED, Piece, Rule
from ragenta.workers.io.documents.tables import CLOSING, CURRENCY, is_figure

_NUMBER_END, _NUMBER_START = re.compile(r"[\d)%—–]$"), re.compile(r"\s?([-–—−(]*[\d$€£¥]|[—–-]$)")
_GROUPED = re.compile(r"[-–−(]?\d+[,.]\d")
_ALPHANUMERIC = re.compile(r"\w")
_LEADER = re.compile(r"( ?[.·…_]){5,}")


def join_words(words: Iterable[Piece], borders: list[Rule]) -> Iterator[Piece]:
    """`borders` are the page's vertical rules, which no piece crosses."""
    line: list[Piece] = []
    for word in words:
        if line and not _continues(line[-1], word):
            yield from _cut(line, borders)
            line = []
        line.append(word)
    yield from _cut(line, borders)


def _gap(first: Piece, second: Piece) -> float:
    return max(second.left - first.right, first.left - second.right)


def _continues(last: Piece, word: Piece) -> bool:
    size = max(last.size, word.size)
    if last.turned or word.turned:
        rise = abs(word.baseline - last.baseline)
        return last.turned == word.turned and rise < 2 * size and _gap(last, word) < size / 2
    return abs(word.baseline - last.baseline) < 0.6 * size


def _cut(line: list[Piece], borders: list[Rule]) -> Iterator[Piece]:
    if not line:
        return
    xs = [rule.at for rule in borders if rule.start < line[0].middle < rule.end]
    gaps = [_gap(*pair) for pair in pairwise(line)]
    space = _justified_space(line, gaps)
    start = 0
    for position, gap in enumerate(gaps, 1):
        last, word = line[position - 1], line[position]
        if _is_apart(last, word, gap, space):
            is_cut = not _belong_together(last, word, gap, is_first=position - start == 1)
        else:
            is_cut = position - start <= 2 and _opens_amount(line, start, position)
        if is_cut or (xs and any(last.right - 1 < x < word.left + 1 for x in xs)):
            yield from _without_leaders(line[start:position])
            start = position
    yield from _without_leaders(line[start:])


def _justified_space(line: list[Piece], gaps: list[float]) -> float:
    """The width of a space if the line is running text, where wide spaces are all alike."""
    spaces = [gap for gap in gaps if gap > 0.15 * line[0].size]
    if len(spaces) < 3 or sum(word.text[-1].islower() for word in line) * 2 < len(line):
        return 0
    is_even = max(spaces) < 1.15 * min(spaces)
    space = median(spaces)
    return space if space < (3 if is_even else 1) * line[0].size else 0


def _is_apart(last: Piece, word: Piece, gap: float, space: float) -> bool:
    size = max(last.size, word.size)
    if gap < 0.4 * size or gap < 1.3 * space:
        return False
    if word.monospaced:
        return gap > size
    are_numbers = _NUMBER_END.search(last.text) and _NUMBER_START.match(word.text)
    return word.text[0] == "\t" or gap > (0.45 if are_numbers else 0.8) * size


def _opens_amount(line: list[Piece], start: int, position: int) -> bool:
    """The next column's amount, or its sign, may stand only a space behind a figure."""
    text = line[position].text.lstrip()
    if text[0] not in "$€£¥" and not _GROUPED.match(text):
        return False
    before = "".join(word.text.strip() for word in line[start:position])
    if text[0] not in "$€£¥":
        return is_figure(before) and is_figure(text) and bool(_GROUPED.search(before))
    signs_follow = CURRENCY.fullmatch(line[-1].text.strip()) or any(
        CURRENCY.fullmatch(sign.text.strip()) and not _NUMBER_START.match(word.text)
        for sign, word in pairwise(line)
    )
    return not signs_follow and is_figure(before)


def _belong_together(last: Piece, word: Piece, gap: float, is_first: bool) -> bool:
    """A sign and its number, or a bullet and its text, however far apart they are set."""
    if word.left < last.left:
        return False
    if is_first and CURRENCY.fullmatch(last.text.strip()):
        return bool(re.match(r"\s?[-–—−(.]*(\d|$)", word.text))
    if is_first and last.text.strip() in BULLETS:
        return gap < 4 * word.size
    closes = last.text[-1].isdigit() and CLOSING.fullmatch(word.text.strip())
    return bool(closes) and gap < 1.5 * word.size


def _without_leaders(words: list[Piece]) -> Iterator[Piece]:
    """A row of dots leads the eye from a label to its value, and is a gap between the two."""
    piece = _joined(words)
    if not (leader := _LEADER.search(piece.text)):
        yield from [piece] * bool(piece.text)
        return
    width = (piece.right - piece.left) / len(piece.text)
    before, after = piece.text[: leader.start()], _LEADER.sub(" ", piece.text[leader.end() :])
    style = piece.baseline, piece.size, piece.bold
    if before := before.strip():
        yield Piece(before, piece.left, piece.left + width * len(before), *style)
    if after := after.strip():
        yield Piece(after, piece.right - width * len(after), piece.right, *style)


def _written(word: Piece, last: Piece, main: Piece) -> str:
    """A word with the space before it, and marked if it is above or below the `main` word."""
    text = word.text.lstrip()
    is_spaced = text != word.text and word is not last
    if is_spaced and word.baseline == main.baseline and text.isascii() and text[0] not in ")%":
        return f" {text}"
    gap = _gap(last, word) / main.size
    rise = 0 if word.turned else (main.baseline - word.baseline) / main.size
    is_spaced = gap > 0.25 or (is_spaced and (gap > 0.06 or abs(rise) < 0.1))
    is_unspaced = UNSPACED.match(text) and UNSPACED.match(last.text[-1]) and gap < 0.5
    space = " " if is_spaced and not is_unspaced and not CLOSING.fullmatch(text) else ""
    if rise > 0.2 and (word.size < 0.95 * main.size or gap < 0.1) and text not in BULLETS:
        return f"{space}{RAISED}{text}{LEVEL}"
    if rise < -0.1 and word.size < 0.9 * main.size:
        return f"{space}{LOWERED}{text}{LEVEL}"
    return space + text


def _joined(words: list[Piece]) -> Piece:
    lettered = [word for word in words if _ALPHANUMERIC.search(word.text)] or words
    largest = max(word.size for word in lettered)
    main = max(lettered, key=lambda word: (word.size > 0.85 * largest, len(word.text)))
    parts = [_written(word, last, main) for last, word in pairwise([words[0], *words])]
    if len(words) > 1 and CURRENCY.fullmatch(parts[0]):
        parts[1] = parts[1].lstrip()
    # A soft hyphen that is drawn is the end of a line.
    text = tidy(re.sub("\xad$", "-", "".join(parts)).replace(f"{LEVEL} {RAISED}", " "))
    return Piece(
        text,
        min(word.left for word in words),
        max(word.right for word in words),
        main.baseline,
        main.size,
        all(word.bold for word in lettered),
        all(word.monospaced for word in lettered),
        main.turned,
    )

"""Joins a page's words into pieces: the lines of its columns and cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median

from ragenta.workers.io.documents.notation import BULLETS, LEVEL, LOWERED, RAISED, tidy
from ragenta.workers.io.documents.pdf.page import UNSPACED, Piece, Rule
from ragenta.workers.io.documents.tables import CLOSING, CURRENCY, is_figure

_NUMBER_END, _NUMBER_START = re.compile(r"[\d)%—–]$"), re.compile(r" ?[-–—−(]*[\d$€£¥]| ?[—–]$")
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
    y = line[0].middle
    xs = [rule.at for rule in borders if rule.start < y < rule.end]
    gaps = [_gap(*pair) for pair in pairwise(line)]
    # Justified text has wide spaces, all alike.
    space = median(gaps) if len(gaps) > 2 and line[1].text[-1].isalpha() else 0
    signs_follow = any(
        CURRENCY.fullmatch(a.text.strip()) and not _NUMBER_START.match(b.text)
        for a, b in pairwise(line)
    ) or bool(CURRENCY.fullmatch(line[-1].text.strip()))
    start = 0
    for position, gap in enumerate(gaps, 1):
        last, word = line[position - 1], line[position]
        size = max(last.size, word.size)
        widest = size * (1.1 if word.monospaced else 0.8)
        # The sign of the next column's amount may stand close behind this one.
        opens_amount = (
            word.text.lstrip()[0] in "$€£¥"
            and position - start <= 2
            and not signs_follow
            and is_figure("".join(each.text for each in line[start:position]).strip())
        )
        if gap < 0.4 * size and not xs and not opens_amount:
            continue
        if _NUMBER_END.search(last.text) and _NUMBER_START.match(word.text):
            widest = size * (0.9 if word.monospaced else 0.45)
        if space < 1.2 * size:
            widest = max(widest, 1.3 * space)
        is_apart = gap > widest and not _belong_together(last, word, gap, position - start == 1)
        if is_apart or opens_amount or any(last.right - 1 < x < word.left + 1 for x in xs):
            yield from _without_leaders(line[start:position])
            start = position
    yield from _without_leaders(line[start:])


def _belong_together(last: Piece, word: Piece, gap: float, is_first: bool) -> bool:
    """A sign and its number, or a bullet and its text, however far apart they are set."""
    if word.left < last.left:
        return False
    if is_first and CURRENCY.fullmatch(last.text.strip()):
        return bool(re.match(r" ?[-–—−(.]*(\d|$)", word.text))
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


def _joined(words: list[Piece]) -> Piece:
    lettered = [word for word in words if any(map(str.isalnum, word.text))] or words
    largest = max(word.size for word in lettered)
    main = max(lettered, key=lambda word: (word.size > 0.85 * largest, len(word.text)))
    parts = []
    for last, word in zip([words[0], *words], words, strict=False):
        text, gap = word.text.lstrip(), _gap(last, word) / main.size
        rise = 0 if word.turned else (main.baseline - word.baseline) / main.size
        is_spaced = word.text != text and (gap > 0.06 or word.turned or abs(rise) < 0.1)
        if word is not last and (is_spaced or gap > 0.25):
            is_unspaced = UNSPACED.match(text) and UNSPACED.match(last.text[-1]) and gap < 0.5
            is_sign = CURRENCY.fullmatch(last.text.strip()) and last is words[0]
            parts.append("" if is_unspaced or is_sign or CLOSING.fullmatch(text) else " ")
        if rise > 0.2 and (word.size < 0.95 * main.size or gap < 0.1) and text not in BULLETS:
            text = f"{RAISED}{text}{LEVEL}"
        elif rise < -0.1 and word.size < 0.9 * main.size:
            text = f"{LOWERED}{text}{LEVEL}"
        parts.append(text)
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

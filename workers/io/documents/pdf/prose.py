"""Makes headings, paragraphs, list items and code of a PDF's lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

from ragenta.workers.io.documents.blocks import Heading, Text
from ragenta.workers.io.documents.notation import BULLETS, LIST_MARK
from ragenta.workers.io.documents.pdf.page import BREAK_HYPHEN, UNSPACED, Line, Piece, join_lines
from ragenta.workers.io.documents.tables import is_caption

SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)]*(\^\S+)?(?=\s|$)|[。！？]")
_NUMBERED = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.? ")
_BROKEN_WORD = re.compile(rf"(\w+){BREAK_HYPHEN}(\w+)")
# First and last parts that keep their hyphen.
_COMPOUND = re.compile(
    r"((twen|thir|for|fif|six|seven|eigh|nine)ty|one|two|three|four|five|six|self|non|well|half"
    r"|third|long|short|full|high|low|cross|year)-.*|.*-(based|owned|related|term|time|free|party)"
)


@dataclass(frozen=True, slots=True)
class BodyType:
    """What most of a document is set in."""

    size: float
    bold: bool
    monospaced: bool


def one_piece(line: Line) -> Piece:
    """A line that is no row of a table. A wide gap in it becomes a bar."""
    text = line[0].text
    for last, piece in pairwise(line):
        is_close = piece.left - last.right < 2 * piece.size and not last.text[-1].isdigit()
        is_label = (
            last.text.endswith((":", "]"))
            or is_caption(last.text)
            or (
                last is line[0]
                and (is_mark(last.text) or (len(line) == 2 and last.text.isdecimal()))
            )
        )
        text += (" " if is_close or is_label or piece.monospaced else " | ") + piece.text
    main = max(line, key=lambda piece: len(piece.text))
    return replace(main, text=text, left=line[0].left, right=line[-1].right)


def is_mark(text: str) -> bool:
    return bool(LIST_MARK.fullmatch(text)) or text in ("o", "§", "[x]", "[ ]")


def read_prose(
    lines: list[Line], body: BodyType, scanned: bool
) -> Iterator[tuple[Heading | Text, float]]:
    """Each block with its size of type. A heading's level is larger for smaller type."""
    pieces = [one_piece(line) for line in lines]
    pitches = sorted((b.baseline - a.baseline) / b.size for a, b in pairwise(pieces))
    # Only lines that plainly wrap say how the text is spaced.
    wrapped = [
        (b.baseline - a.baseline) / b.size for a, b in pairwise(pieces) if b.text[0].islower()
    ]
    usual = sorted(wrapped)[len(wrapped) // 2] if wrapped else min([1.4, *pitches])
    short = _short_lines(pieces)
    paragraphs: list[list[Piece]] = []
    for piece in pieces:
        if paragraphs and _carries_on(paragraphs[-1], piece, usual, short, body, scanned):
            paragraphs[-1].append(piece)
        else:
            paragraphs.append([piece])
    for paragraph in paragraphs:
        yield _block(paragraph, short, body, scanned), paragraph[0].size


def _is_code(piece: Piece, body: BodyType) -> bool:
    return piece.monospaced and not body.monospaced


def _carries_on(
    paragraph: list[Piece],
    piece: Piece,
    usual: float,
    short: set[int],
    body: BodyType,
    scanned: bool,
) -> bool:
    last = paragraph[-1]
    is_short = id(last) in short
    pitch = (piece.baseline - last.baseline) / max(piece.size, last.size)
    if _is_code(paragraph[0], body):
        return _is_code(piece, body) and pitch < 2.8
    if pitch > min(max(usual, 1.1) * 1.25, 3.2) or (_is_code(piece, body) and last.text[-1] == ":"):
        return False
    if abs(piece.size - last.size) > (0.35 if scanned else 0.1) * last.size:
        return False
    has_ended = bool(SENTENCE_END.search(last.text[-4:]))
    mark = piece.text.partition(" ")[0]
    if mark[0] in BULLETS or mark[0] == "^":
        return False
    if is_mark(mark) and (has_ended or is_short or is_mark(paragraph[0].text.split()[0])):
        return piece.left > paragraph[0].left + piece.size and not has_ended and mark[0].isdigit()
    if piece.bold != last.bold and not piece.text[0].islower():
        return not has_ended and not is_short and len(paragraph) > 1
    is_indented = piece.left > last.left + 0.8 * piece.size and len(paragraph) > 1
    return not (has_ended and (is_indented or is_short))


def _short_lines(lines: list[Piece]) -> set[int]:
    """The identities of the lines on which the next word would have fitted."""
    widest = max((line.right for line in lines), default=0)
    short = set()
    for position, (line, following) in enumerate(pairwise(lines)):
        # Text that plainly wraps shows where its own margin is.
        near = pairwise(lines[max(position - 3, 0) : position + 5])
        margin = max(
            (a.right for a, b in near if b.text[0].islower() and len(a.text) > 25), default=widest
        )
        letters = 1 if UNSPACED.match(following.text) else len(following.text.partition(" ")[0])
        if line.right + (letters + 4) * 0.55 * line.size < margin:
            short.add(id(line))
    return short


def _block(lines: list[Piece], short: set[int], body: BodyType, scanned: bool) -> Heading | Text:
    first = lines[0]
    if all(_is_code(line, body) for line in lines):
        left = min(line.left for line in lines)
        indented = (" " * round((p.left - left) / (0.6 * p.size)) + p.text for p in lines)
        return Text("\n".join(indented), "code")
    text = reduce(join_lines, (line.text for line in lines))
    is_larger = first.size > (1.4 if scanned else 1.08) * body.size
    is_bolder = all(line.bold for line in lines) and not body.bold and first.size > 0.95 * body.size
    is_name = len(text) < 160 and re.search(r"[^\W\d]{2}", text) and text[-1] not in ".,;。"
    if (is_larger or is_bolder) and is_name and text[0] not in BULLETS and not is_caption(text):
        depth = found[1].count(".") if (found := _NUMBERED.match(text)) else 0
        return Heading(text, 10_000 - round(first.size) * 20 + 10 * (not text.isupper()) + depth)
    text = first.text
    for last, line in pairwise(lines):
        # An address, or a list with no marks, keeps its lines.
        breaks = id(last) in short and not line.text[0].islower() and last.text[-1] != "-"
        text = f"{text}\n{line.text}" if breaks else join_lines(text, line.text)
    if text[0] in BULLETS:
        return Text(f"- {text[1:].lstrip()}", "item")
    return Text(text, "item" if is_mark(text.partition(" ")[0]) else "paragraph")


def hyphen_mender(text: str) -> Callable[[str], str]:
    """Settles each hyphen at a line's end by how the document's whole `text` spells the word."""
    text = text.lower() if BREAK_HYPHEN in text else ""
    words = set(re.findall(r"\w+", whole := _BROKEN_WORD.sub("", text)))
    hyphenated = set(re.findall(r"(?=\b(\w+-\w+))", whole))

    def known(first: str, second: str) -> str | None:
        if f"{first}-{second}" in hyphenated:
            return "-"
        if first + second in words:
            return ""
        return "-" if _COMPOUND.fullmatch(f"{first}-{second}") else None

    votes = Counter(known(*parts) for parts in _BROKEN_WORD.findall(text))
    # Most programs never divide a word, and then every hyphen is the author's.
    never_divides = votes["-"] > 1 and not votes[""]

    def mended(found: re.Match[str]) -> str:
        first, second = found[1].lower(), found[2].lower()
        are_words = all(len(part) > 3 and part in words for part in (first, second))
        hyphen = known(first, second)
        return (
            found[1] + ("-" * (never_divides or are_words) if hyphen is None else hyphen) + found[2]
        )

    return lambda part: (
        _BROKEN_WORD.sub(mended, part).replace(BREAK_HYPHEN, "") if BREAK_HYPHEN in part else part
    )

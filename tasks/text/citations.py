"""Between an answer's text, with its `[k]` marks, and its claims."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from ragenta.schemas.records import Claim
from ragenta.tasks.text.sentences import sentence_spans

_ITEM = r"(?:(?:passages?|sources?|doc(?:ument)?s?) ?)?\d+(?: ?[-–] ?\d+)?"
# A year, or an interval from zero, in brackets is text.
_MARK = rf"\[(?![12]\d\d\d\]|0, ?\d) ?{_ITEM}(?: ?(?:,|;|and|, and) ?{_ITEM})* ?\]"
_MARKS = re.compile(rf" ?(?:\({_MARK}\)|{_MARK}(?:,? ?{_MARK})*)", re.IGNORECASE)
_LIST_OR_HEADING = re.compile(r"^(?:[-*•]|#{1,6}|\d{1,2}[.)]) (?=\S)")
_BOLD = re.compile(r"\*\*(\S(?:[^*]*\S)?)\*\*")
_OTHER_SOURCE = "Another source says: "
_STOPS = ".!?…。！？।؟"
_CLOSERS = "\"'”’“»«」』)"


def strip_marks(text: str) -> str:
    while (stripped := _MARKS.sub("", text)) != text:
        text = stripped
    return text.strip()


def disarm_marks(text: str) -> str:
    """A passage's own footnote numbers must not be copied as if they were our citations."""
    return _MARKS.sub(lambda marks: marks[0].replace("[", "(").replace("]", ")"), text)


def ends_sentence(text: str) -> bool:
    return strip_marks(text).rstrip(_CLOSERS).endswith(tuple(_STOPS))


def parse_claims(text: str, passage_count: int) -> list[Claim]:
    """One claim a sentence. A number that names no passage is dropped, and no text is."""
    claims: list[Claim] = []
    after_blank_line = False
    for raw_line in text.splitlines():
        line = _BOLD.sub(r"\1", _LIST_OR_HEADING.sub("", " ".join(raw_line.split())))
        plain, marks = _lift_marks(line, passage_count)
        spans = _whole_sentences(plain)
        found = [Claim(text=disarm_marks(plain[start:end])) for start, end in spans]
        # Marks on a line of their own belong to the sentence before.
        owners = found or claims[-1:]
        starts = [start for start, _ in spans]
        for position, numbers in marks if owners else ():
            owner = owners[max(0, bisect_left(starts, position) - 1)]
            owner.citations = list(dict.fromkeys(owner.citations + numbers))
        if found:
            found[0].starts_paragraph = after_blank_line and bool(claims)
        after_blank_line = not line
        claims += found
    return claims


def with_lead_ins(claims: Iterable[Claim]) -> list[Claim]:
    """As a reader gets them: a second answer to the same question says that it is one."""
    return [
        claim.model_copy(update={"text": _OTHER_SOURCE + claim.text, "from_other_source": False})
        if position and claim.from_other_source
        else claim
        for position, claim in enumerate(claims)
    ]


def render_claims(claims: Iterable[Claim]) -> str:
    text = ""
    for claim in with_lead_ins(claims):
        if claim.starts_paragraph:
            text += "\n\n"
        else:
            # Items of a list have no full stop to part them.
            text += " " if ends_sentence(text[-80:]) else "\n"
        body = claim.text.rstrip(_STOPS)
        marks = "".join(f"[{number}]" for number in claim.citations)
        text += f"{body} {marks}{claim.text[len(body) :]}" if marks else claim.text
    return text.strip()


def within_words(claims: list[Claim], max_words: int) -> list[Claim]:
    """Whole sentences, and at least one."""
    words = 0
    for count, claim in enumerate(with_lead_ins(claims)):
        words += len(claim.text.split())
        if words > max_words and count:
            return claims[:count]
    return claims


def _whole_sentences(line: str) -> list[tuple[int, int]]:
    """The mark in a title, as in "Help! was released in 1965", ends no sentence."""
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(line):
        before = line[slice(*spans[-1])].rstrip(_CLOSERS) if spans else ""
        goes_on = before.endswith(("?", "!")) and line[start].islower()
        spans.append((spans.pop()[0] if goes_on else start, end))
    return spans


def _lift_marks(line: str, passage_count: int) -> tuple[str, list[tuple[int, list[int]]]]:
    """The line without its marks, and where in it each group of marks stood."""
    plain, marks, position = "", [], 0
    for match in _MARKS.finditer(line):
        plain += line[position : match.start()]
        marks.append((len(plain), _numbers(match[0], passage_count)))
        position = match.end()
        if plain and line[position : position + 1].isalnum():
            plain += " "
    return plain + line[position:], marks


def _numbers(marks: str, passage_count: int) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(?<!\d)(\d{1,6})(?: ?[-–] ?(\d{1,6}))?(?!\d)", marks):
        numbers += range(max(1, int(first)), min(int(last or first), passage_count) + 1)
    return numbers

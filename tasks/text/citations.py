"""Between an answer's text, with its `[k]` marks, and its claims."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from ragenta.schemas.records import Claim
from ragenta.tasks.text.languages import language_of
from ragenta.tasks.text.sentences import sentence_spans
from ragenta.tasks.text.units import FENCED

_SOURCE = r"(?:passages?|sources?|doc(?:ument)?s?) ?"
_ITEM = rf"(?:{_SOURCE}|\^)?\d+(?: ?[-–] ?\d+)?"
_ITEMS = rf"{_ITEM}(?: ?(?:,|;|and|, and) ?{_ITEM})*"
# A year, or an interval from zero, in brackets is text.
_MARK = (
    rf"(?:\[\[{_ITEMS}\]\]|\[(?![12]\d\d\d\]|0, ?\d) ?{_ITEMS} ?\]|【{_ITEMS}(?:†[^】]*)?】"
    rf"|\((?={_SOURCE}){_ITEMS}\))"
)
_CODE = r"(?P<code>```(?s:.*?)```|`[^`\n]+`)"
_MARKS = re.compile(rf"{_CODE}| ?(?:\({_MARK}\)|{_MARK}(?:,? ?{_MARK})*)", re.IGNORECASE)
# An index into a variable, or an interval. A footnote follows a name or a stop.
_BRACKETED_TEXT = re.compile(
    rf"{_CODE}|(?<![\w.])[a-z_][\w.]*(?<!\.)(?:\[\d+\])+|(?<![^\s(])\[[1-9]\d*, ?\d+\]"
)
_HEADING = re.compile(r"#{1,6} \S|\*\*[^*]+\*\*:?$")
_BULLET = re.compile(r"^[-*•] (?=\S)")
_NUMBERED = re.compile(r"^ *\d{1,2}[.)] (?=\S)", re.MULTILINE)
_BOLD = re.compile(rf"{_CODE}|(?<![\w)])\*\*(\S(?:[^*]*\S)?)\*\*(?!\w)")
_OTHER_SOURCE = "Another source says: "
_STOPS = ".!?…。！？।؟"
_CLOSERS = "\"'”’“»«」』)"


def strip_marks(text: str) -> str:
    while (stripped := _MARKS.sub(lambda marks: marks["code"] or "", text)) != text:
        text = stripped
    return text.strip()


def disarm_marks(text: str) -> str:
    """A source's text with nothing that reads as our citation: `argv[1]` and footnote (2)."""
    return _MARKS.sub(
        lambda marks: marks["code"] or marks[0].translate(str.maketrans("[]【】", "()()")),
        _as_code(text, lambda _: True),
    )


def disarm_copied(reply: str, sources: str, passage_count: int = 1) -> str:
    """A model's reply, with brackets that it copied or that cannot be citations marked as code."""

    def is_text(brackets: str) -> bool:
        numbers = [int(each) for each in re.findall(r"(?<=[\[,]) ?(\d{1,6})", brackets)]
        is_interval = brackets[0] == "[" and max(numbers, default=0) > 2 * passage_count + 5
        return is_interval or "[0]" in brackets or brackets in sources

    return _as_code(reply, is_text)


def ends_sentence(text: str) -> bool:
    return strip_marks(text).rstrip(_CLOSERS).endswith(tuple(_STOPS))


def is_code(text: str) -> bool:
    return text.lstrip().startswith("```")


def parse_claims(text: str, passage_count: int) -> list[Claim]:
    """One claim a sentence or a block of code. A number that names no passage is dropped."""
    claims: list[Claim] = []
    after_blank_line = False
    # "1. FC Köln" opens no list.
    is_numbered = len(_NUMBERED.findall(text)) > 1
    for raw_line in re.findall(
        rf"(?m){FENCED.pattern}|^.*$", re.sub(r"(?m)^( *```) *(?=\[)", "\\1\n", text)
    ):
        line = " ".join(raw_line.split())
        if is_code(line):
            claims.append(Claim(text=raw_line.strip("\n"), starts_paragraph=bool(claims)))
            continue
        if _HEADING.match(line) and line != text.strip() and strip_marks(line) == line:
            continue
        line = _BULLET.sub("", _NUMBERED.sub("", line) if is_numbered else line).lstrip("# ")
        line = _BOLD.sub(lambda bold: bold["code"] or bold[2], line)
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
        marks = "".join(f"[{number}]" for number in claim.citations)
        if is_code(claim.text):
            text += f"\n\n{claim.text}\n{marks}"
            continue
        if claim.starts_paragraph:
            text += "\n\n"
        else:
            # Items of a list have no full stop to part them.
            text += " " if ends_sentence(text[-80:]) and not _BULLET.match(claim.text) else "\n"
        body = claim.text.rstrip(_STOPS)
        text += f"{body.rstrip()} {marks}{claim.text[len(body) :]}" if marks else claim.text
    return text.strip()


def within_words(claims: list[Claim], max_words: int) -> list[Claim]:
    """Whole sentences, and at least one."""
    words = 0
    for count, claim in enumerate(with_lead_ins(claims)):
        words += len(claim.text.split())
        if words > max_words and count:
            return claims[:count]
    return claims


def _as_code(text: str, is_text: Callable[[str], bool]) -> str:
    return _BRACKETED_TEXT.sub(
        lambda found: f"`{found[0]}`" if not found["code"] and is_text(found[0]) else found[0], text
    )


def _whole_sentences(line: str) -> list[tuple[int, int]]:
    """The mark in a title, as in "Help! was released in 1965", ends no sentence."""
    spans: list[tuple[int, int]] = []
    # Neither does a dot in code, nor the one of an opening number.
    masked = re.sub(rf"{_CODE}|^\d+\.", lambda found: "X" * len(found[0]), line)
    for start, end in sentence_spans(masked, language_of(line).code):
        before = line[slice(*spans[-1])].rstrip(_CLOSERS) if spans else ""
        goes_on = before.endswith(("?", "!")) and line[start].islower()
        spans.append((spans.pop()[0] if goes_on else start, end))
    return spans


def _lift_marks(line: str, passage_count: int) -> tuple[str, list[tuple[int, list[int]]]]:
    """The line without its marks, and where in it each group of marks stood."""
    plain, marks, position = "", [], 0
    for match in _MARKS.finditer(line):
        if match["code"]:
            continue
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

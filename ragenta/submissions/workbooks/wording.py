"""What a workbook says of an answer."""

import re

from ragenta.schemas.records import Answer, Claim, ShownPassage

LOW_CONFIDENCE = 0.7
MARK_COLOUR = "FFFFE699"
# Text that starts so gets a quote prefix, so that it stays text when somebody edits the cell.
FORMULA_STARTS = ("=", "+", "-", "@")
LINE_POINTS = 15

_MAX_ROW_POINTS = 409
_MAX_CELL_CHARACTERS = 32_767
_REASONS = {
    "nothing_found": "nothing on this was found in the documents",
    "not_stated": "the documents do not say",
    "unsupported": "the documents did not bear out an answer",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def doubt(answer: Answer) -> str:
    """Why a reviewer should look at this answer, or "" if there is no cause."""
    if answer.status == "failed":
        return f"Failed: {answer.error}"
    if answer.status == "abstained":
        return f"Not answered: {_REASONS[answer.reason or 'not_stated']}."
    if answer.confidence is not None and answer.confidence < LOW_CONFIDENCE:
        return f"Low confidence ({int(answer.confidence * 100)}%)."
    return ""


def cited(answer: Answer, claim: Claim) -> list[tuple[int, ShownPassage, str]]:
    """The passages that a sentence cites, each with its number and any evidence that it holds."""
    passages = [(k, answer.passages[k - 1]) for k in claim.citations if k <= len(answer.passages)]
    quote = claim.evidence or ""
    return [(k, each, quote if quote in each.passage else "") for k, each in passages]


def evidence(answer: Answer) -> list[str]:
    """A line for each source, with its document, its page and the words that bear it out."""
    if answer.status == "abstained":
        nearest = dict.fromkeys(map(_place, answer.passages[:3]))
        return [f"Nearest: {'; '.join(nearest)}"] if nearest else []
    lines = (
        f"[{number}] {_place(passage)}" + (f": “{quote}”" if quote else "")
        for claim in answer.claims
        for number, passage, quote in cited(answer, claim)
    )
    return [*dict.fromkeys(lines)]


def cell_text(text: str) -> str:
    """The text, within what a cell can hold."""
    text = _NOT_IN_XML.sub(" ", text)
    # Excel counts in UTF-16, where an emoji is two.
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _MAX_CELL_CHARACTERS:
        return text
    return units[: 2 * _MAX_CELL_CHARACTERS - 2].decode("utf-16-le", "ignore") + "…"


def height(text: str, width: float) -> int:
    """About the points that this text needs, wrapped in a column of so many characters.

    Not every program fits rows to their text on opening a workbook.
    """
    lines = sum(len(line) // max(int(0.9 * width), 1) + 1 for line in text.split("\n"))
    return min(LINE_POINTS * lines, _MAX_ROW_POINTS)


def _place(passage: ShownPassage) -> str:
    return ", ".join(passage.doc_IDs) + (f", page {passage.page}" if passage.page else "")

"""An answer with its sources, as plain text for a terminal."""

import re
import textwrap

from ragenta.schemas.records import Answer

_EXCERPT_CHARACTERS = 200
# A document must not be able to send escape codes to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def present(answer: Answer) -> str:
    """Lists the cited passages, or all that were used where none is cited."""
    cited = {number for claim in answer.claims for number in claim.citations}
    lines = [answer.answer] if answer.answer else []
    for number, passage in enumerate(answer.passages if answer.status == "answered" else (), 1):
        if cited and number not in cited:
            continue
        page = f", page {passage.page}" if passage.page else ""
        lines.append(f"  [{number}] {passage.doc_IDs[0]}{page}")
        quotes = [c.evidence for c in answer.claims if c.evidence and c.citations[:1] == [number]]
        excerpt = textwrap.shorten(passage.passage, _EXCERPT_CHARACTERS)
        for quote in dict.fromkeys(quotes) or [excerpt]:
            lines.append(f'      "{" ".join(quote.split())}"')
    if answer.confidence is not None:
        lines.append(f"  Confidence: {answer.confidence:.0%}")
    return _CONTROL.sub("", "\n".join(lines))

"""What shared words say about a claim and a text. Cheap, and only ever used beside a model."""

import re
import unicodedata

from ragenta.tasks.text.numbers import NUMBER_WORDS
from ragenta.tasks.text.sentences import sentence_spans

_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be been by did do does for from had has have he her his how in is it "
        "its of on or s she that the their they this to was were what when where which who with",
    )
)
_STEM_LETTERS = 5
_EVIDENCE_SENTENCES = 3


def stems(text: str) -> set[str]:
    """The beginnings of the words that carry meaning."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = set(re.findall(r"\w+", plain.casefold())) - _FUNCTION_WORDS
    return {str(NUMBER_WORDS.get(word, word[:_STEM_LETTERS])) for word in words}


def share_found(wanted: str, text: str) -> float:
    own = stems(wanted)
    return len(own & stems(text)) / len(own) if own else 0.0


def best_evidence(claim: str, text: str, title: str = "") -> str:
    """The fewest adjacent sentences of the text that hold most of the claim's words."""
    # The title's words hold for the whole text, so they say nothing about where to look.
    wanted = stems(claim) - stems(title) or stems(claim)
    spans = sentence_spans(text)
    found = [wanted & stems(text[start:end]) for start, end in spans]
    runs = [
        (first, last)
        for first in range(len(spans))
        for last in range(first, min(first + _EVIDENCE_SENTENCES, len(spans)))
    ]

    def worth(run: tuple[int, int]) -> float:
        first, last = run
        return len(set().union(*found[first : last + 1])) - 1.5 * (last - first)

    if not runs:
        return ""
    first, last = max(runs, key=worth)
    return text[spans[first][0] : spans[last][1]]

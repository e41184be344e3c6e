"""What shared words say about a claim and a text. Cheap, and only ever used beside a model."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable

from ragenta.tasks.text.english import FUNCTION_WORDS, NUMBER_WORDS, root
from ragenta.tasks.text.units import units

_STEM_LETTERS = 5
_EVIDENCE_UNITS = 3
# Chinese and Japanese have no spaces, so there a character stands for a word.
_WORD = re.compile(
    r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d\u3040-\u30ff\u4e00-\u9fff]+"
)


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The beginnings of the words that carry meaning. Numbers stay whole."""
    return frozenset(map(_stem, set(_WORD.findall(unaccented(text))) - FUNCTION_WORDS))


def long_stems(text: str) -> frozenset[str]:
    """For labels, which are short, so that "interest" must not pass for "international"."""
    words = set(_WORD.findall(unaccented(text))) - FUNCTION_WORDS
    return frozenset(_stem(w) if w in NUMBER_WORDS or w[0].isdigit() else root(w) for w in words)


def unaccented(text: str) -> str:
    """And in lower case."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


def _stem(word: str) -> str:
    if word in NUMBER_WORDS or word[0].isdigit():
        return str(NUMBER_WORDS.get(word, word.replace(",", "")))
    return re.sub(r"(?<=\w\w[^s])s$|(?<=x)es$", "", word)[:_STEM_LETTERS]


def share_found(wanted: str, text: str) -> float:
    own = stems(wanted)
    return len(own & stems(text)) / len(own) if own else 0.0


def rare_share(wanted: str, among: Iterable[str]) -> Callable[[str], float]:
    """Like `share_found`, but a word counts for less the more of these texts have it.

    All through a contract, "Confidential Information" says nothing about where to look.
    """
    texts = list(map(stems, among))
    weights = {
        word: math.log((len(texts) + 1) / (sum(word in text for text in texts) + 0.5))
        for word in sorted(stems(wanted))
    }
    whole = sum(weights.values()) or 1
    return lambda text: sum(each for word, each in weights.items() if word in stems(text)) / whole


def best_evidence(claim: str, text: str, title: str = "") -> str:
    """The fewest adjacent sentences or rows that hold most of the claim's words, or else all."""
    # The title's words hold for the whole text, so they say nothing about where to look.
    wanted = stems(claim) - stems(title) or stems(claim)
    pieces = units(text)
    found = [wanted & stems(piece.text) for piece in pieces]
    if not any(found):
        return text.strip()
    runs = [
        (first, last)
        for first in range(len(pieces))
        for last in range(first, min(first + _EVIDENCE_UNITS, len(pieces)))
    ]

    def worth(run: tuple[int, int]) -> float:
        first, last = run
        return len(frozenset().union(*found[first : last + 1])) - 1.5 * (last - first)

    first, last = max(runs, key=worth)
    return text[pieces[first].start : pieces[last].end]

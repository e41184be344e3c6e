"""How well an answer's words match the gold ones: SQuAD's metrics and ALCE's."""

import functools
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ragenta.tasks.text.sentences import split_sentences

# SQuAD drops ASCII punctuation. Models also write its typographic forms.
_PUNCTUATION = str.maketrans("", "", string.punctuation + "‘’“”–—…")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalize(text: str) -> str:
    bare = unicodedata.normalize("NFC", text).lower().translate(_PUNCTUATION)
    return " ".join(_ARTICLES.sub(" ", bare).split())


def contains(answer: str, golds: Sequence[str], whole_words: bool = False) -> bool:
    edge = " " if whole_words else ""
    normal = f" {normalize(answer)} "
    for gold in golds:
        if wanted := normalize(gold):
            found = f"{edge}{wanted}{edge}" in normal
        else:
            # Nothing is left of "A" or "The The", and nothing occurs in every answer.
            found = bool(re.search(rf"(?<!\w){re.escape(gold)}(?!\w)", answer))
        if found:
            return True
    return False


def exact_match(answer: str, golds: Sequence[str]) -> bool:
    words = _words(answer)
    return any(words == _words(gold) for gold in golds)


def token_f1(answer: str, golds: Sequence[str]) -> float:
    said = Counter(_words(answer))
    return max(
        2 * (said & wanted).total() / (said.total() + wanted.total())
        for wanted in (Counter(_words(gold)) for gold in golds)
    )


def str_em(answer: str, parts: Sequence[Sequence[str]]) -> float:
    return sum(contains(answer, golds) for golds in parts) / len(parts)


def rouge_l(answer: str, references: Sequence[str]) -> float:
    """ROUGE-Lsum, stemmed, against the best reference."""
    best = _rouge().score_multi([*map(_sentence_lines, references)], _sentence_lines(answer))
    return float(best["rougeLsum"].fmeasure)


def _words(text: str) -> list[str]:
    return normalize(text).split() or text.lower().rstrip(".").split() or text.split()


def _sentence_lines(text: str) -> str:
    return "\n".join(split_sentences(text))


@functools.cache
def _rouge() -> Any:
    # Importing it takes a second, which short answers need not pay.
    from rouge_score import rouge_scorer, tokenizers

    return rouge_scorer.RougeScorer(["rougeLsum"], tokenizer=tokenizers.DefaultTokenizer(True))

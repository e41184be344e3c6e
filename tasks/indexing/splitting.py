"""Cuts running text at sentences into pieces of about equal length."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ragenta.tasks.text.sentences import sentence_spans

CountTokens = Callable[[Sequence[str]], list[int]]
_Span = tuple[int, int]
# Tokenizers count a run of any length without spaces as one unknown token.
_MAX_CHARACTERS_A_TOKEN = 12
# The time to find sentences grows with the square of a paragraph's length.
_MAX_PARAGRAPH_CHARACTERS = 50_000
# A tokenizer holds some 100 bytes for each token of a batch.
_TEXTS_A_BATCH = 256
# A longer text is cut into parts of at most this size first, so that its sentences stay few.
_MAX_TEXT_CHARACTERS = 4_000_000


def measure(texts: Sequence[str], budget: int, count_tokens: CountTokens) -> list[int]:
    """Each text's tokens. One that is plainly over the budget is estimated, not counted."""
    longest = budget * _MAX_CHARACTERS_A_TOKEN
    sizes: list[int] = []
    for start in range(0, len(texts), _TEXTS_A_BATCH):
        batch = texts[start : start + _TEXTS_A_BATCH]
        counts = count_tokens([text if len(text) <= longest else "" for text in batch])
        least = (math.ceil(len(text) / _MAX_CHARACTERS_A_TOKEN) for text in batch)
        sizes += map(max, counts, least)
    return sizes


def pack(sizes: Sequence[int], budget: int) -> Iterator[slice]:
    """Runs of neighbours within the budget. It aims at equal shares, so that none is a scrap."""
    left = sum(sizes)
    first = 0
    while first < len(sizes):
        share = left / max(math.ceil(left / budget), 1)
        after, used = first + 1, sizes[first]
        while after < len(sizes) and used < share and used + sizes[after] <= budget:
            after, used = after + 1, used + sizes[after]
        yield slice(first, after)
        first, left = after, left - used


def split_text(text: str, budget: int, count_tokens: CountTokens) -> list[str]:
    """Slices of the text, of at most `budget` tokens each and of about equal length."""
    text = text.strip()
    if len(text) > _MAX_TEXT_CHARACTERS:
        cuts = [0, *_breaks(text, 0, len(text), _MAX_TEXT_CHARACTERS), len(text)]
        return [c for a, b in pairwise(cuts) for c in split_text(text[a:b], budget, count_tokens)]

    def fitting(spans: list[_Span]) -> Iterator[tuple[int, int, int]]:
        """Each span with its size, after halving those that are too long."""
        sizes = measure([text[a:b] for a, b in spans], budget, count_tokens)
        for (start, end), size in zip(spans, sizes, strict=True):
            if end - start == 1 or size <= budget:
                yield start, end, size
            else:
                middle = _break_near_middle(text, start, end)
                yield from fitting([(start, middle), (middle, end)])

    if measure([text], budget, count_tokens)[0] <= budget:
        return [text] if text else []
    sentences = list(fitting(_sentences(text)))
    runs = pack([size for _, _, size in sentences], budget)
    packed = [(sentences[run.start][0], sentences[run.stop - 1][1]) for run in runs]
    # Some tokenizers count a text as longer than the sum of its sentences.
    chunks = (text[start:end].strip() for start, end, _ in fitting(packed))
    return [chunk for chunk in chunks if chunk]


def _sentences(text: str) -> list[_Span]:
    paragraphs = pairwise([0, *(gap.end() for gap in re.finditer(r"\n\r*\n", text)), len(text)])
    cuts = (at for each in paragraphs for at in _breaks(text, *each, _MAX_PARAGRAPH_CHARACTERS))
    windows = pairwise([0, *cuts, len(text)])
    return [(at + a, at + b) for at, end in windows for a, b in sentence_spans(text[at:end])]


def _breaks(text: str, start: int, end: int, longest: int) -> list[int]:
    if end - start <= longest:
        return []
    middle = _break_near_middle(text, start, end)
    return [*_breaks(text, start, middle, longest), middle, *_breaks(text, middle, end, longest)]


def _break_near_middle(text: str, start: int, end: int) -> int:
    middle, reach = (start + end) // 2, (end - start) // 4
    for separator in ("\n", ". ", "; ", ", ", " "):
        before = text.rfind(separator, middle - reach, middle)
        after = text.find(separator, middle, middle + reach)
        if found := [place for place in (before, after) if place >= 0]:
            return min(found, key=lambda place: abs(place - middle)) + len(separator)
    return middle

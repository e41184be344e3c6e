"""Cuts documents at sentences into chunks that the embedder reads in full."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ragenta.tasks.text.sentences import sentence_spans
from ragenta.workers.io.corpus.formats import Document, UnreadableError, read_document
from ragenta.workers.io.corpus.sources import Source, encodable

CountTokens = Callable[[Sequence[str]], list[int]]
_Span = tuple[int, int]
# A title goes in front of each of its document's chunks.
_MAX_TITLE_CHARACTERS = 400
# Tokenizers count a run of any length without spaces as one unknown token.
_MAX_CHARACTERS_A_TOKEN = 12
# The time to find sentences grows with the square of a paragraph's length.
_MAX_PARAGRAPH_CHARACTERS = 50_000


@dataclass(frozen=True, slots=True)
class Cut:
    """A document in chunks, each with its page."""

    title: str = ""
    chunks: list[tuple[int | None, str]] = field(default_factory=list)
    # Why the document, or a part of it, was left out.
    problem: str | None = None
    # The fault may be the machine's, so the next update tries again.
    may_pass: bool = False


@dataclass(frozen=True)
class Chunker:
    count_tokens: CountTokens
    # What the embedder reads of title and text together.
    max_tokens: int
    # A lower limit for the text alone.
    chunk_tokens: int | None = None

    def cut(self, source: Source) -> Cut:
        if isinstance(source.content, str):
            document = Document(source.title, [(source.page, source.content)])
        else:
            try:
                document = read_document(source.doc_id, source.content)
            except UnreadableError as error:
                return Cut(problem=str(error))
        title = encodable(" ".join(document.title.split())[:_MAX_TITLE_CHARACTERS])
        room = max(self.max_tokens - self.count_tokens([title])[0], self.max_tokens // 2)
        budget = min(room, self.chunk_tokens or room)
        chunks = [
            (page, chunk)
            for page, text in document.pages
            for chunk in split_text(encodable(text), budget, self.count_tokens)
        ]
        return Cut(title, chunks, document.omission)


def split_text(text: str, budget: int, count_tokens: CountTokens) -> list[str]:
    """Slices of the text, of at most `budget` tokens each and of about equal length."""
    text = text.strip()

    def fitting(spans: list[_Span]) -> Iterator[tuple[int, int, int]]:
        """Each span with its size, after halving those that are too long."""
        longest = budget * _MAX_CHARACTERS_A_TOKEN
        sizes = count_tokens([text[a:b] if b - a <= longest else "" for a, b in spans])
        for (start, end), size in zip(spans, sizes, strict=True):
            if end - start == 1 or (size <= budget and end - start <= longest):
                yield start, end, max(size, math.ceil((end - start) / _MAX_CHARACTERS_A_TOKEN))
            else:
                middle = _break_near_middle(text, start, end)
                yield from fitting([(start, middle), (middle, end)])

    if len(text) <= budget * _MAX_CHARACTERS_A_TOKEN and count_tokens([text])[0] <= budget:
        return [text] if text else []
    packed = list(_pack(list(fitting(_sentences(text))), budget))
    # Some tokenizers count a text as longer than the sum of its sentences.
    chunks = (text[start:end].strip() for start, end, _ in fitting(packed))
    return [chunk for chunk in chunks if chunk]


def _sentences(text: str) -> list[_Span]:
    def breaks(start: int, end: int) -> list[int]:
        if end - start <= _MAX_PARAGRAPH_CHARACTERS:
            return []
        middle = _break_near_middle(text, start, end)
        return [*breaks(start, middle), middle, *breaks(middle, end)]

    paragraphs = pairwise([0, *(gap.end() for gap in re.finditer(r"\n\r*\n", text)), len(text)])
    windows = pairwise([0, *(place for each in paragraphs for place in breaks(*each)), len(text)])
    return [(at + a, at + b) for at, end in windows for a, b in sentence_spans(text[at:end])]


def _pack(sentences: list[tuple[int, int, int]], budget: int) -> Iterator[_Span]:
    """Aims at equal shares of what is left, so that no document ends in a scrap."""
    left = sum(size for _, _, size in sentences)
    first = 0
    while first < len(sentences):
        share = left / math.ceil(left / budget)
        after, used = first + 1, sentences[first][2]
        while after < len(sentences) and used < share and used + sentences[after][2] <= budget:
            after, used = after + 1, used + sentences[after][2]
        yield sentences[first][0], sentences[after - 1][1]
        first, left = after, left - used


def _break_near_middle(text: str, start: int, end: int) -> int:
    middle, reach = (start + end) // 2, (end - start) // 4
    for separator in ("\n", ". ", "; ", ", ", " "):
        before = text.rfind(separator, middle - reach, middle)
        after = text.find(separator, middle, middle + reach)
        if found := [place for place in (before, after) if place >= 0]:
            return min(found, key=lambda place: abs(place - middle)) + len(separator)
    return middle

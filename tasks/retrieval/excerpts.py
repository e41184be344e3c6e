"""The passage of a whole document that fits a query best."""

from collections import Counter
from dataclasses import replace

from ragenta.schemas.questions import Passage
from ragenta.tasks.text.word_overlap import stems

# About the 512 tokens that a reranker reads.
_CHARACTERS = 2000


def best_excerpt(document: Passage, query: str) -> Passage:
    """The earliest with most of the query's words. A word counts less the more of them have it."""
    # The indexing package imports this one.
    from ragenta.tasks.indexing.splitting import split_text

    if len(document.text) <= _CHARACTERS:
        return document
    texts = split_text(document.text, _CHARACTERS, lambda parts: [*map(len, parts)]) or [""]
    found = [stems(query) & stems(text) for text in texts]
    spread = Counter(word for words in found for word in words)
    best = max(range(len(texts)), key=lambda at: sum(1 / spread[w] for w in sorted(found[at])))
    return replace(document, id=f"{document.id}::chunk-{best}", text=texts[best])

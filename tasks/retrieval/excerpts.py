"""The passage of a whole document that fits a query best."""

from dataclasses import replace

from ragenta.schemas.questions import Passage
from ragenta.tasks.text.word_overlap import rare_share

# About the 512 tokens that a reranker reads.
_CHARACTERS = 2000


def best_excerpt(document: Passage, query: str) -> Passage:
    """The earliest with most of the query's words. A word counts less the more of them have it."""
    # The indexing package imports this one.
    from ragenta.tasks.indexing.splitting import split_text

    if len(document.text) <= _CHARACTERS:
        return document
    texts = split_text(document.text, _CHARACTERS, lambda parts: [*map(len, parts)]) or [""]
    worth = rare_share(query, texts)
    best = max(range(len(texts)), key=lambda at: worth(texts[at]))
    return replace(document, id=f"{document.id}::chunk-{best}", text=texts[best])

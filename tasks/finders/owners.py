"""Which documents a question names: "Best Buy" names BESTBUY_2024Q2.pdf."""

import re
from collections.abc import Iterable

from ragenta.schemas.questions import Passage
from ragenta.tasks.text import english
from ragenta.tasks.text.word_overlap import unaccented


def named_documents(question: str, passages: Iterable[Passage]) -> dict[str, frozenset[str]]:
    """Each with the words that name it. "MGM Resorts" does not name Wynn Resorts as well."""
    words = english.proper_names(question)
    named = {each.doc_id: naming(words, each) for each in passages}
    return {
        doc_id: own
        for doc_id, own in named.items()
        if own and not any(own < other for other in named.values())
    }


def naming(words: list[str], passage: Passage) -> frozenset[str]:
    """The words that its title or its file's name has, alone, run together or as initials."""
    name = re.sub(r"(?<=[a-z])(?=\d)", " ", unaccented(f"{passage.doc_id} {passage.title}"))
    own = re.findall(r"[^\W_]+", name)
    initials = {f"{a[0]}&{b[0]}" for a, b in zip(own, own[1:], strict=False)}
    found: set[str] = set()
    for start in range(len(words)):
        for run in (words[start : start + size] for size in (1, 2, 3)):
            joined = re.sub("['’]", "", unaccented("".join(run)))
            if {joined, f"{joined}s", joined.removesuffix("s")} & {*own, *initials}:
                found.update(run)
    return frozenset(found)

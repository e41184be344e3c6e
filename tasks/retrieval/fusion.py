"""Mixes the rankings of two backends into one."""

import re
from collections.abc import Hashable, Mapping, Sequence

from ragenta.schemas.questions import Hit, Passage
from ragenta.workers.search.backend import Kind, Scored

# Each backend is asked for this many times `top_k`.
DEPTH = 3


def fuse(
    found: Mapping[Kind, Sequence[Scored]], alpha: float, top_k: int, query: str = ""
) -> list[Hit]:
    """`found` has a key for each backend that was asked. A backend alone gets all the weight."""
    weights = {"dense": alpha, "keyword": 1 - alpha} if len(found) == 2 else dict.fromkeys(found, 1)
    # Two services need not give one passage the same id.
    keys: dict[tuple[str, str], Hashable] = {}
    passages: dict[Hashable, Passage] = {}
    words = _words(query)
    scaled: dict[Kind, dict[Hashable, float]] = {kind: {} for kind in found}
    for kind, hits in found.items():
        ranked = _best_first(hits)
        for passage, score in ranked:
            high, low = ranked[0][1], ranked[-1][1]
            key = keys.setdefault((passage.doc_id, passage.text), _copy_key(passage, words))
            passages.setdefault(key, passage)
            scaled[kind].setdefault(key, (score - low) / (high - low) if high > low else 1.0)
    fused = []
    for key, passage in passages.items():
        scores = {kind: scaled[kind].get(key, 0.0) for kind in found}
        mixed = sum(weights[kind] * score for kind, score in scores.items())
        fused.append(Hit(passage, mixed, scores.get("dense"), scores.get("keyword")))
    return sorted(fused, key=lambda hit: -(hit.score or 0))[:top_k]


def without_copies(hits: Sequence[Scored], query: str) -> list[Scored]:
    """The hits, best first, with only the best of those that have the same text."""
    best: dict[Hashable, Scored] = {}
    words = _words(query)
    for hit in _best_first(hits):
        best.setdefault(_copy_key(hit[0], words), hit)
    return list(best.values())


def _copy_key(passage: Passage, query_words: set[str]) -> Hashable:
    """The same words under another title or heading are no copy, if the query names that one."""
    named = query_words & _words(f"{passage.title} {passage.section}")
    return " ".join(passage.text.split()), frozenset(named)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _best_first(hits: Sequence[Scored]) -> list[Scored]:
    return sorted(hits, key=lambda hit: (-hit[1], hit[0].doc_id, hit[0].text))

"""Mixes the two backends' rankings into one."""

from collections.abc import Mapping, Sequence

from ragenta.schemas.questions import Hit, Passage
from ragenta.workers.search.backend import Kind, Scored

# Each backend is asked for this many times `top_k`.
DEPTH = 3


def fuse(found: Mapping[Kind, Sequence[Scored]], alpha: float, top_k: int) -> list[Hit]:
    """`found` has a key for each backend that was asked. A backend alone gets all the weight."""
    weights = {"dense": alpha, "keyword": 1 - alpha} if len(found) == 2 else dict.fromkeys(found, 1)
    # Two services need not give one passage the same id.
    passages: dict[tuple[str, str], Passage] = {}
    scaled: dict[Kind, dict[tuple[str, str], float]] = {kind: {} for kind in found}
    for kind, hits in found.items():
        ranked = sorted(hits, key=lambda hit: (-hit[1], hit[0].doc_id, hit[0].text))
        for passage, score in ranked:
            high, low = ranked[0][1], ranked[-1][1]
            key = (passage.doc_id, passage.text)
            passages.setdefault(key, passage)
            scaled[kind].setdefault(key, (score - low) / (high - low) if high > low else 1.0)
    fused = []
    for key, passage in passages.items():
        scores = {kind: scaled[kind].get(key, 0.0) for kind in found}
        mixed = sum(weights[kind] * score for kind, score in scores.items())
        fused.append(Hit(passage, mixed, scores.get("dense"), scores.get("keyword")))
    return sorted(fused, key=lambda hit: -(hit.score or 0))[:top_k]

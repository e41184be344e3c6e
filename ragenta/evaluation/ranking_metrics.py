"""Retrieval metrics on document ids, by trec_eval."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import ir_measures

CUTOFFS = (5, 10, 20)


def ranking_scores(
    rankings: Sequence[Iterable[Hashable]],
    relevances: Sequence[Mapping[Any, int]],
    cutoffs: Sequence[int] = CUTOFFS,
) -> list[dict[str, float]]:
    """For each ranking, best first, every metric at every cutoff. Repeats are dropped first."""
    qrels, run = {}, {}
    for place, (ranking, relevance) in enumerate(zip(rankings, relevances, strict=True)):
        # trec_eval works on C strings, so it gets numbers in place of users' ids.
        names = {document: str(number) for number, document in enumerate(relevance)}
        ranked = [*dict.fromkeys(ranking)][: max(cutoffs)]
        if ranked and relevance:
            qrels[str(place)] = dict(zip(names.values(), relevance.values(), strict=True))
            run[str(place)] = {
                names.get(document, f"unjudged{rank}"): -float(rank)
                for rank, document in enumerate(ranked)
            }

    kinds = {"mrr": "RR", "recall": "R", "precision": "P", "ndcg": "nDCG"}
    measures = {
        ir_measures.parse_measure(f"{kind}@{k}"): f"{name}@{k}"
        for name, kind in kinds.items()
        for k in cutoffs
    }
    zeros = {f"{name}@{k}": 0.0 for name in (*kinds, "f1") for k in cutoffs}
    scores = [zeros.copy() for _ in rankings]
    for result in ir_measures.iter_calc(list(measures), qrels, run):
        scores[int(result.query_id)][measures[result.measure]] = float(result.value)
    for score in scores:
        for k in cutoffs:
            precision, recall = score[f"precision@{k}"], score[f"recall@{k}"]
            score[f"f1@{k}"] = 2 * precision * recall / (precision + recall) if recall else 0.0
    return scores

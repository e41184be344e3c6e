"""Retrieval scores from two lists of lists of document ids."""

from collections.abc import Hashable, Iterable

from ragenta.evaluation.ranking_metrics import ranking_scores
from ragenta.schemas.errors import InputError

Lists = Iterable[Iterable[Hashable]]


def evaluate_corpus_rag_mrr(retrieved: Lists, golden: Lists, k: int = 5) -> float:
    """The mean of 1 / rank of the first gold document in the top k, or of 0 if there is none."""
    return _mean("mrr", retrieved, golden, k)


def evaluate_corpus_rag_recall(retrieved: Lists, golden: Lists, k: int = 20) -> float:
    """The mean share of a question's gold documents that are in its top k."""
    return _mean("recall", retrieved, golden, k)


def evaluate_corpus_rag_precision(retrieved: Lists, golden: Lists, k: int = 20) -> float:
    """The mean number of gold documents in the top k, divided by k."""
    return _mean("precision", retrieved, golden, k)


def evaluate_corpus_rag_f1(retrieved: Lists, golden: Lists, k: int = 20) -> float:
    """The mean over questions of the harmonic mean of precision and recall."""
    return _mean("f1", retrieved, golden, k)


def _mean(metric: str, retrieved: Lists, golden: Lists, k: int) -> float:
    rankings, golds = list(retrieved), list(golden)
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    if len(rankings) != len(golds) or not golds:
        raise InputError(
            "Give one retrieved and one golden list for each question, "
            f"not {len(rankings)} and {len(golds)}."
        )
    if any(isinstance(each, str) for each in (*rankings, *golds)):
        raise InputError("Give a list of document ids for each question, not one string.")
    scores = ranking_scores(rankings, [dict.fromkeys(gold, 1) for gold in golds], [k])
    return sum(score[f"{metric}@{k}"] for score in scores) / len(scores)

"""Scores for each question, their means with intervals, and paired differences between runs."""

from ragenta.evaluation.comparison import Comparison, Difference, compare, headline_metric
from ragenta.evaluation.confidence import CoveragePoint, accuracy_by_coverage
from ragenta.evaluation.id_lists import (
    evaluate_corpus_rag_f1,
    evaluate_corpus_rag_mrr,
    evaluate_corpus_rag_precision,
    evaluate_corpus_rag_recall,
)
from ragenta.evaluation.intervals import Estimate, estimate
from ragenta.evaluation.results import Evaluation, Scored, summarize
from ragenta.evaluation.scoring import evaluate, evaluate_run

__all__ = [
    "Comparison",
    "CoveragePoint",
    "Difference",
    "Estimate",
    "Evaluation",
    "Scored",
    "accuracy_by_coverage",
    "compare",
    "estimate",
    "evaluate",
    "evaluate_corpus_rag_f1",
    "evaluate_corpus_rag_mrr",
    "evaluate_corpus_rag_precision",
    "evaluate_corpus_rag_recall",
    "evaluate_run",
    "headline_metric",
    "summarize",
]

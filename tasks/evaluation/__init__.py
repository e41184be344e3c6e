"""Scores for each question, their means with intervals, and paired differences between runs."""

from ragenta.tasks.evaluation.comparison import Comparison, Difference, compare, headline_metric
from ragenta.tasks.evaluation.intervals import Estimate, estimate
from ragenta.tasks.evaluation.results import Evaluation, Scored
from ragenta.tasks.evaluation.scoring import evaluate, evaluate_run

__all__ = [
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "Scored",
    "compare",
    "estimate",
    "evaluate",
    "evaluate_run",
    "headline_metric",
]

"""How well `confidence` tells right answers from wrong ones, and what a threshold on it buys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ragenta.evaluation.intervals import Estimate, estimate, estimate_statistic

if TYPE_CHECKING:
    from ragenta.evaluation.results import Scored

_BINS = 10


@dataclass(frozen=True, slots=True)
class CoveragePoint:
    """What is left if every answer under a confidence is withheld."""

    min_confidence: float
    # The share that is still answered, of the questions whose gold says right or wrong.
    coverage: float
    # The share of those answers that is right.
    accuracy: Estimate


def confidence_metrics(questions: Sequence["Scored"]) -> dict[str, Estimate]:
    """`confidence_auc` and `calibration_error`. The AUC needs a right and a wrong answer."""
    confidence, right = _rated(questions)
    if not right.size:
        return {}
    # Rounded, so that the bootstrap's cost has a bound.
    levels, level = np.unique(confidence.round(4), return_inverse=True)
    counts = np.bincount(level + levels.size * right, minlength=2 * levels.size)
    in_bin = np.eye(_BINS)[(levels * _BINS).astype(int).clip(0, _BINS - 1)]

    def auc(samples: np.ndarray) -> np.ndarray:
        wrongs, rights = np.hsplit(samples, 2)
        wins = (rights * (wrongs.cumsum(1) - wrongs / 2)).sum(1)
        pairs = rights.sum(1) * wrongs.sum(1)
        return wins[pairs > 0] / pairs[pairs > 0]

    def calibration_error(samples: np.ndarray) -> np.ndarray:
        wrongs, rights = np.hsplit(samples, 2)
        return abs((rights - (rights + wrongs) * levels) @ in_bin).sum(1) / right.size

    statistics = {"confidence_auc": auc} if 0 < right.sum() < right.size else {}
    statistics |= {"calibration_error": calibration_error}
    return {name: estimate_statistic(counts, each) for name, each in statistics.items()}


def accuracy_by_coverage(questions: Sequence["Scored"]) -> list[CoveragePoint]:
    """For each tenth of confidence that holds an answer. Empty where there is no confidence."""
    confidence, right = _rated(questions)
    total = sum(question.right is not None for question in questions)
    points = {}
    for tenth in range(_BINS):
        sure = right[confidence >= tenth / _BINS]
        if sure.size:
            points[sure.size] = CoveragePoint(tenth / _BINS, sure.size / total, estimate(sure))
    return [*points.values()]


def _rated(questions: Sequence["Scored"]) -> tuple[np.ndarray, np.ndarray]:
    """The confidence and the verdict of each answer that has both."""
    rated = [each for each in questions if each.confidence is not None and each.right is not None]
    confidence = np.array([each.confidence for each in rated], float)
    return confidence, np.array([each.right for each in rated], bool)

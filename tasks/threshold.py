"""MAIN-RAG's adaptive threshold."""

import statistics
from collections.abc import Sequence


def apply_threshold(scores: Sequence[float], n: float) -> tuple[float, list[int]]:
    """Mean - n standard deviations, and the positions that reach it: best first, ties in order."""
    # `mean` is exact, so equal scores equal it; the slack keeps a score that lies on the line.
    line = statistics.mean(scores) - n * statistics.pstdev(scores)
    slack = 1e-12 * max(map(abs, scores))
    kept = [position for position, score in enumerate(scores) if score >= line - slack]
    kept.sort(key=lambda position: -scores[position])
    return min(line, scores[kept[-1]]), kept

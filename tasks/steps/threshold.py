"""MAIN-RAG's adaptive threshold."""

import statistics
from collections.abc import Sequence

from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.steps import step


@step(
    when=lambda settings: (
        settings.retrieve and (settings.judge or settings.rerank or settings.steps)
    )
)
async def threshold(state: QuestionState, context: Context) -> None:
    """Calls no model, so it runs on the driver's CPU."""
    sub = state.current
    scores = [each.fused_score for each in sub.kept if each.fused_score is not None]
    if scores and len(scores) == len(sub.kept):
        sub.threshold, kept = apply_threshold(scores, context.settings.n)
        sub.keep([sub.kept[position] for position in kept], "threshold")


def apply_threshold(scores: Sequence[float], n: float) -> tuple[float, list[int]]:
    """Mean - n standard deviations, and the positions that reach it: best first, ties in order."""
    # `mean` is exact, so equal scores equal it; the slack keeps a score that lies on the line.
    line = statistics.mean(scores) - n * statistics.pstdev(scores)
    slack = 1e-12 * max(map(abs, scores))
    kept = [position for position, score in enumerate(scores) if score >= line - slack]
    kept.sort(key=lambda position: -scores[position])
    return min(line, scores[kept[-1]]), kept

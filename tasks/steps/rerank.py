"""Orders the candidates with a cross-encoder."""

import sys
from collections.abc import Sequence

from ragenta.schemas.requests import Rerank, RerankMultilingual
from ragenta.schemas.settings import Settings
from ragenta.tasks.prompts.passages import file_name_for, narrowed
from ragenta.tasks.state import Candidate, Context, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.text.word_overlap import share_found

# In the reranker's logits.
_RETRIEVAL_WEIGHT = 5.0
_MARGIN = 8.0
# If one of the first hits scores so well, a later one holds the answer once in a hundred times.
_FIRST, _GOOD_ENOUGH = 8, 4.0
# Of a longer passage, the small profile reranks the sentences with the question's rarer words.
_MOST_WORDS = 130


@step("judge", lambda settings: settings.retrieve and settings.rerank, ["reranker"])
async def rerank(state: QuestionState, context: Context) -> None:
    """Under the large profile it only orders them, and drops none."""
    sub, settings = state.current, context.settings
    # Only a search's order says where the best passages are.
    is_ranked = not context.is_large and all(each.hit.score is not None for each in sub.kept)
    first = max(_FIRST, settings.shortlist) if is_ranked else len(sub.kept)
    scores = await _score(sub, sub.kept[:first], context)
    if max(map(_fused, sub.kept[:first]), default=0) < _GOOD_ENOUGH:
        scores += await _score(sub, sub.kept[first:], context)
    may_abstain = settings.abstain and not sub.answer_type.options
    if (
        may_abstain
        and settings.min_confidence is not None
        and max(scores, default=0) < settings.min_confidence
    ):
        sub.reason = "nothing_found"
        return sub.keep([], "rerank")
    if context.is_large:
        return sub.keep(sorted(sub.kept, key=lambda each: -(each.rerank_score or 0)), "rerank")
    sub.keep(sub.kept[: len(scores)], "rerank")
    for candidate in sub.kept:
        candidate.add_score(_fused(candidate))
    sub.keep(sub.leaders(_MARGIN)[: settings.shortlist], "rerank")


async def _score(sub: SubQuestion, candidates: list[Candidate], context: Context) -> list[float]:
    worth, most = sub.rare_share(), sys.maxsize if context.is_large else _MOST_WORDS
    texts = [
        file_name_for(each.passage, sub.query) + narrowed(each.passage, worth, most)
        for each in candidates
    ]
    scores = await relevance(sub, texts, context)
    for candidate, score in zip(candidates, scores, strict=True):
        candidate.rerank_score = score
    return scores


def _fused(candidate: Candidate) -> float:
    retrieval = 1.0 if candidate.hit.score is None else candidate.hit.score
    return (candidate.rerank_score or 0) + _RETRIEVAL_WEIGHT * (retrieval - 1)


async def relevance(sub: SubQuestion, texts: Sequence[str], context: Context) -> list[float]:
    """The cross-encoder's logit for each text. The default one reads English only.

    With `rerank` off, the share of the query's words stands in, on about the same scale.
    """
    if not context.settings.rerank:
        return [16 * share_found(sub.query, text) - 8 for text in texts]
    is_default = context.settings.reranker == Settings.model_fields["reranker"].default
    kind = RerankMultilingual if is_default and not sub.is_english else Rerank
    return await context.models.call(kind(sub.query, tuple(texts))) if texts else []

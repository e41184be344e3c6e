"""Orders the candidates with a cross-encoder."""

from collections.abc import Sequence

from ragenta.schemas.requests import Rerank, RerankMultilingual
from ragenta.schemas.settings import Settings
from ragenta.tasks.prompts.passages import plain_passage
from ragenta.tasks.state import Context, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.word_overlap import share_found

# In the reranker's logits.
_RETRIEVAL_WEIGHT = 5.0
_MARGIN = 8.0


@step("judge", lambda settings: settings.retrieve and settings.rerank, ["reranker"])
async def rerank(state: QuestionState, context: Context) -> None:
    """Under the large profile it only orders them, and drops none."""
    sub = state.current
    scores = await relevance(sub, [plain_passage(each.passage) for each in sub.kept], context)
    for candidate, score in zip(sub.kept, scores, strict=True):
        candidate.rerank_score = score
    settings = context.settings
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
    for candidate, score in zip(sub.kept, scores, strict=True):
        retrieval = 1.0 if candidate.hit.score is None else candidate.hit.score
        candidate.add_score(score + _RETRIEVAL_WEIGHT * (retrieval - 1))
    sub.keep(sub.leaders(_MARGIN)[: context.settings.shortlist], "rerank")


async def relevance(sub: SubQuestion, texts: Sequence[str], context: Context) -> list[float]:
    """The cross-encoder's logit for each text. The default one reads English only.

    With `rerank` off, the share of the query's words stands in, on about the same scale.
    """
    if not context.settings.rerank:
        return [16 * share_found(sub.query, text) - 8 for text in texts]
    is_default = context.settings.reranker == Settings.model_fields["reranker"].default
    kind = RerankMultilingual if is_default and language_of(sub.text) is not ENGLISH else Rerank
    return await context.models.call(kind(sub.query, tuple(texts))) if texts else []

"""Finds `top_k` candidates: by a search, or among the passages that came with the question."""

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Hit
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.given_ranking import ranked_by_run_file
from ragenta.tasks.state import Candidate, Context, QuestionState
from ragenta.tasks.steps import step

_CARRIED_PASSAGES = 3


def _models(settings: Settings) -> list[str]:
    return ["embedder"] if (settings.corpus or settings.index) and settings.alpha > 0 else []


@step(when=lambda settings: settings.retrieve, models=_models)
async def retrieve(state: QuestionState, context: Context) -> None:
    sub, top_k = state.current, context.settings.top_k
    # A follow-up is for what the passages so far did not give. A hop starts from the best of them.
    earlier = state.asked[:-1] if sub.depth and not sub.depends_on else []
    seen = {passage.id for each in earlier for passage in each.draft.passages}
    carried = (
        [each.hit for each in sub.depends_on.kept[:_CARRIED_PASSAGES]] if sub.depends_on else []
    )
    seen |= {hit.passage.id for hit in carried}
    hits = await _search(state, top_k + len(seen), context)
    # The Judge would give these the same score again. One that was kept but did not fit the
    # writer's context deserves another turn.
    judged = {
        candidate.passage.id
        for each in earlier
        for candidate in each.candidates
        if each.text == sub.text and candidate.judge_score
    } - {candidate.passage.id for candidate in state.asked[0].kept}
    unseen = [hit for hit in hits if hit.passage.id not in seen][:top_k]
    sub.candidates = [Candidate(hit) for hit in carried + unseen if hit.passage.id not in judged]
    sub.kept = list(sub.candidates)


async def _search(state: QuestionState, top_k: int, context: Context) -> list[Hit]:
    query, within = state.current.query, state.current.within or state.question.within
    if not context.retriever:
        if within:
            raise QuestionError("`within` limits a search, and these passages are given.")
        return [Hit(passage) for passage in state.question.passages or ()]
    if context.settings.run_file:
        return await ranked_by_run_file(state, top_k, context)
    limits = [within] if within else []
    return await context.retriever.search(query, top_k, *limits)

"""The claim analysis of `verified`: marks a part's coverage, and searches again for a gap."""

from dataclasses import replace

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Generate, Generation
from ragenta.tasks.prompts import chat
from ragenta.tasks.prompts.passages import heading, show_passage, within_context
from ragenta.tasks.state import Context, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.steps.analyze_claims import is_complete
from ragenta.tasks.text.english import may_have_hops
from ragenta.tasks.text.word_overlap import best_evidence

_HOP_TOKENS, _HOP_PASSAGES = 64, 3


@step(
    "analyze_claims",
    lambda settings: settings.write and settings.check_claims,
    lambda settings: ["claim_judge"] * (settings.profile == "large"),
    optional="follow_ups",
)
async def follow_up(state: QuestionState, context: Context) -> None:
    sub, draft = state.current, state.current.draft
    is_whole = bool(draft.claims)
    if is_whole and context.is_large and not draft.typed:
        is_whole = await is_complete(sub.text, sub.answer_type.claim(None, draft.claims), context)
    if sub.part and draft.claims:
        sub.part.coverage = "fully" if is_whole else "partially"
    may_search = context.retriever and sub.kept and sub.depth < context.settings.follow_up_rounds
    if is_whole or not may_search:
        return
    query = await _next_query(sub, context) if context.is_large else _with_names(sub)
    if query and all(query != each.query for each in state.asked):
        again = SubQuestion(sub.text, sub.answer_type, sub.max_words, query, sub.explain, sub.part)
        state.waiting.append(
            replace(
                again, depends_on=sub, depth=sub.depth + 1, is_typed=sub.is_typed, within=sub.within
            )
        )


async def _next_query(sub: SubQuestion, context: Context) -> str:
    async def ask(shown: list[Passage]) -> Generation:
        passages = list(map(show_passage, shown))
        messages = chat("hop", context.settings, passages=passages, question=sub.text)
        return await context.models.call(Generate("claim_judge", messages, _HOP_TOKENS))

    reply, _ = await within_context([each.passage for each in sub.kept[:_HOP_PASSAGES]], ask)
    return " ".join(reply.text.split())


def _with_names(sub: SubQuestion) -> str | None:
    """The best passage names what the question only describes."""
    if not may_have_hops(sub.text):
        return None
    best = sub.kept[0].passage
    return f"{sub.text} {heading(best)} {best_evidence(sub.text, best.text)[:400]}"

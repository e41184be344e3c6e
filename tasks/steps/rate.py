"""Gives the answer its confidence, and abstains below `abstain_below`."""

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import ScoreYesNo, YesNoScore
from ragenta.tasks.calibration import probability
from ragenta.tasks.finders.confidence import confidence
from ragenta.tasks.prompts import chat
from ragenta.tasks.prompts.passages import show_passage, within_context
from ragenta.tasks.state import Context, QuestionState, SubQuestion
from ragenta.tasks.steps import step

_UNCHECKED = 0.7


@step(
    "write",
    lambda settings: settings.write and settings.verify,
    lambda settings: ["judge"] * (settings.profile == "large"),
)
async def rate(state: QuestionState, context: Context) -> None:
    """A supported sentence may still be about a namesake, or another year."""
    sub, settings = state.current, context.settings
    if not (sub.draft.claims and sub.draft.passages):
        return
    support = min(claim.support or 0 for claim in sub.draft.claims)
    if sub.finding:
        sub.confidence = confidence(sub.finding)
    elif context.is_large:
        sub.confidence = min(support, await _answers_the_question(sub, context))
    else:
        # Nothing but the sentences was checked.
        sub.confidence = support * _UNCHECKED
    if sub.confidence < settings.abstain_below and settings.abstain and not sub.answer_type.options:
        reason = f"Its confidence as an answer to this question is {sub.confidence:.2f}."
        state.keep_claims([], "rate", reason)
        sub.reason = "not_stated"


async def _answers_the_question(sub: SubQuestion, context: Context) -> float:
    draft = sub.draft
    cited = {number for claim in draft.claims for number in claim.citations}
    claim = sub.answer_type.claim(draft.typed, draft.claims)

    async def ask(shown: list[Passage]) -> YesNoScore:
        values = {"passages": list(map(show_passage, shown)), "question": sub.text, "claim": claim}
        messages = chat("answer_check", context.settings, **values)
        return await context.models.call(ScoreYesNo("judge", messages))

    # The others may hold the first half of a hop, so they follow as far as they fit.
    passages = sorted(enumerate(draft.passages, 1), key=lambda each: each[0] not in cited)
    score, _ = await within_context([passage for _, passage in passages], ask)
    return probability(score.value)

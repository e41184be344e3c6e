"""Agent 2 scores a passage together with the draft that was written from it."""

from ragenta.schemas.questions import Passage, Question
from ragenta.schemas.requests import Models, ScoreYesNo, YesNoScore
from ragenta.tasks.agents.prompting import about_passage, within_context

_TASK = (
    "Does the passage give specific information for the question, "
    "and does the draft answer the question from it? Reply Yes or No."
)


async def judge_passage(
    question: Question, passage: Passage, draft: str, models: Models
) -> YesNoScore:
    async def ask(shown: list[Passage]) -> YesNoScore:
        messages, key = about_passage(question, shown[0], f"Draft: {draft}\n\n{_TASK}")
        return await models.call(ScoreYesNo("judge", messages, prefix_key=key))

    score, _ = await within_context([passage], ask)
    return score

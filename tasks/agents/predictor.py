"""Agent 1 drafts an answer from one passage."""

from ragenta.schemas.questions import Passage, Question
from ragenta.schemas.requests import Generate, Generation, Models
from ragenta.tasks.agents.prompting import about_passage, as_text, within_context
from ragenta.tasks.citations import strip_marks

_TASK = "Answer from the passage in one sentence."
_MAX_TOKENS = 48


def draft_prompt(question: Question, passage: Passage) -> str:
    return as_text(about_passage(question, passage, _TASK)[0])


async def draft_answer(question: Question, passage: Passage, models: Models) -> str:
    async def ask(shown: list[Passage]) -> Generation:
        messages, key = about_passage(question, shown[0], _TASK)
        return await models.call(Generate("predictor", messages, _MAX_TOKENS, prefix_key=key))

    reply, _ = await within_context([passage], ask)
    return " ".join(strip_marks(reply.text).split())

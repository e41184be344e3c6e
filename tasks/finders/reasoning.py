"""The questions that are put to the reasoner."""

from ragenta.schemas.requests import Complete, Completion, ScoreWords
from ragenta.tasks.prompts import render
from ragenta.tasks.state import Context, SubQuestion


async def check_answer(sub: SubQuestion, text: str, answer: str, context: Context) -> float:
    """The log odds that the text gives these words as the answer to this very question."""
    question = sub.text.rstrip("? ") + "?"
    return await yes_odds("reasoner_check", context, passage=text, question=question, claim=answer)


async def yes_odds(prompt: str, context: Context, **values: str) -> float:
    """The reasoner's log odds of yes against no."""
    request = ScoreWords(render(prompt, context.settings, **values), ("yes", "no"))
    yes, no = await context.models.call(request)
    return yes - no


async def short_reply(prompt: str, sub: SubQuestion, text: str, context: Context) -> Completion:
    request = Complete(render(prompt, context.settings, passage=text, question=sub.text))
    return await context.models.call(request)

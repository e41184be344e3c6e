"""Steps that go before `retrieve`, and give it more to search for than the question's words."""

import re

from ragenta.schemas.errors import PromptTooLongError
from ragenta.schemas.requests import Generate, Generation
from ragenta.schemas.settings import Settings
from ragenta.tasks.prompts import chat
from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.steps import step

_QUERIES = 3
_QUERIES_TOKENS, _ANSWER_TOKENS = 80, 96
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


def _searches(settings: Settings) -> bool:
    return settings.retrieve and not settings.run_file


@step(when=_searches, models=["writer"])
async def rewrite_queries(state: QuestionState, context: Context) -> None:
    """Adds up to three queries that the writer makes of the question."""
    reply = await _ask("rewrite_queries", _QUERIES_TOKENS, state, context)
    lines = [_LIST_MARK.sub("", line).strip(' \t"') for line in reply.text.splitlines()]
    # A last line may be cut off, and one that ends in a colon only announces the list.
    whole = lines[:-1] if reply.truncated else lines
    queries = [line for line in whole if re.search(r"\w", line) and not line.endswith(":")]
    state.current.more_queries += queries[:_QUERIES]


@step(when=_searches, models=["writer"])
async def hypothetical_answer(state: QuestionState, context: Context) -> None:
    """Adds the writer's guess at an answer as a query. It is never shown or cited."""
    reply = await _ask("hypothetical_answer", _ANSWER_TOKENS, state, context)
    if guess := " ".join(reply.text.split()):
        state.current.more_queries.append(guess)


async def _ask(prompt: str, tokens: int, state: QuestionState, context: Context) -> Generation:
    """Empty where passages are given, and for a follow-up, whose query is already its own."""
    sub = state.current
    if not context.retriever or sub.depth:
        return Generation("")
    messages = chat(prompt, context.settings, question=sub.text)
    try:
        return await context.models.call(Generate("writer", messages, tokens))
    except PromptTooLongError:
        return Generation("")

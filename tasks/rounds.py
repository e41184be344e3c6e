"""A round: find passages for a question, and write from the ones that are kept."""

from collections.abc import Collection

from ragenta.schemas.questions import Hit, Question
from ragenta.tasks.agents.predictor import draft_claims
from ragenta.tasks.agents.writer import DraftAnswer, write_answer
from ragenta.tasks.state import Candidate, Context, QuestionState, Round


async def open_round(
    case: QuestionState, question: Question, context: Context, without: Collection[str] = ()
) -> Round:
    """Retrieve `top_k` passages whose ids are not in `without`."""
    top_k = context.settings.top_k
    if not context.settings.retrieve:
        hits = []
    elif context.retriever:
        query = " ".join([question.text, *(choice.text for choice in question.choices)])
        hits = await context.retriever.search(query, top_k + len(without))
    else:
        hits = [Hit(passage) for passage in case.question.passages or ()]
    unseen = [Candidate(hit) for hit in hits if hit.passage.id not in without]
    case.rounds.append(Round(question, unseen[:top_k]))
    return case.rounds[-1]


async def write_round(round_: Round, context: Context) -> DraftAnswer:
    """The round's answer. It has no claims if there is nothing to say."""
    settings, question = context.settings, round_.question
    if settings.retrieve and settings.abstain and not round_.kept and not question.choices:
        return DraftAnswer([], [])
    passages = [candidate.passage for candidate in round_.kept]
    writing = await write_answer(question, passages, settings, context.models)
    if not writing.claims and round_.kept and (draft := round_.kept[0].draft):
        number = writing.number(round_.kept[0].passage)
        writing.claims = draft_claims(draft, [number] if settings.cite else [])
    return writing

"""Agent 1 drafts an answer from one passage."""

from ragenta.schemas.questions import Passage, Question
from ragenta.schemas.records import Claim
from ragenta.schemas.requests import Generate, Generation, Models
from ragenta.tasks.agents.prompting import about_passage, as_text, within_context
from ragenta.tasks.text.citations import ends_sentence, parse_claims, strip_marks

_TASK = "Answer from the passage in one sentence."
_MAX_TOKENS = 48
CUT_OFF = " …"


def draft_prompt(question: Question, passage: Passage) -> str:
    return as_text(about_passage(question, passage, _TASK)[0])


async def draft_answer(question: Question, passage: Passage, models: Models) -> str:
    async def ask(shown: list[Passage]) -> Generation:
        messages, key = about_passage(question, shown[0], _TASK)
        return await models.call(Generate("predictor", messages, _MAX_TOKENS, prefix_key=key))

    reply, _ = await within_context([passage], ask)
    draft = " ".join(strip_marks(reply.text).split())
    # The mark tells a draft that was cut off from one that only lacks its full stop.
    return draft + CUT_OFF if reply.truncated and not ends_sentence(draft) else draft


def draft_claims(draft: str, citations: list[int]) -> list[Claim]:
    """A draft's whole sentences. Written from one passage, they cite it by construction."""
    claims = parse_claims(draft.removesuffix(CUT_OFF), 0)
    whole = claims[:-1] if draft.endswith(CUT_OFF) else claims
    return [claim.model_copy(update={"citations": citations}) for claim in whole]

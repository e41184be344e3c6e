"""Where sources differ on a fact, the best-ranked one is not always the one that was meant."""

from ragenta.schemas.records import Claim, Coverage
from ragenta.tasks.agents.claim_judge import judge_claims
from ragenta.tasks.agents.writer import DraftAnswer
from ragenta.tasks.reranking import rivals
from ragenta.tasks.state import Context, Round
from ragenta.tasks.text.numbers import has_foreign_number
from ragenta.tasks.text.word_overlap import share_found
from ragenta.tasks.verification.checked_answer import checked_draft, sure_reading

# The answer is whole without it, so it has to be beyond doubt.
_LEAST_SUPPORT = 0.8


async def add_other_answers(
    round_: Round, writing: DraftAnswer, coverage: Coverage, context: Context
) -> Coverage:
    """Adds the checked drafts of passages in which the reader found another answer."""
    added, best, question = 0, round_.kept[0], round_.question
    for rival in rivals(round_.candidates, best):
        if added == context.settings.other_answers:
            break
        if not _is_new(sure_reading(rival), sure_reading(best), writing.claims):
            continue
        other = await checked_draft(question, rival, context)
        if not other.claims or (other.claims[0].support or 0) < _LEAST_SUPPORT:
            continue
        if writing.claims:
            other.claims[0].from_other_source = True
        else:
            _, [coverage] = await judge_claims([question.text], other.claims, context.models)
            if coverage == "not":
                continue
            writing.prompt = other.prompt
        added += bool(writing.merge(other))
        if rival not in round_.kept:
            round_.kept.append(rival)
    return coverage


def _is_new(answer: str | None, first_answer: str | None, claims: list[Claim]) -> bool:
    """Another number is news, and a fuller name is not."""
    said = " ".join(claim.text for claim in claims)
    if not answer or not said:
        return bool(answer)
    is_fuller = share_found(first_answer or "", answer) == 1
    return has_foreign_number(answer, said) or not (is_fuller or share_found(answer, said) >= 0.5)

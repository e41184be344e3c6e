"""Checks which parts of a question the answer covers, and asks again for the gaps."""

from ragenta.schemas.questions import Question
from ragenta.schemas.records import FollowUp, Part
from ragenta.tasks.agents.claim_judge import judge_claims
from ragenta.tasks.agents.writer import DraftAnswer
from ragenta.tasks.rounds import open_round, write_round
from ragenta.tasks.selection import select_passages
from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.text.citations import render_claims, within_words


async def cover_parts(
    case: QuestionState, writing: DraftAnswer, context: Context
) -> tuple[list[Part], list[FollowUp]]:
    """Removes claims that answer nothing from `writing`, and merges follow-ups into it."""
    if writing.choice:
        return [Part(question=case.question.text, coverage="fully")], []
    writing.claims, coverage = await judge_claims(case.parts, writing.claims, context.models)
    parts = [Part(question=q, coverage=c) for q, c in zip(case.parts, coverage, strict=True)]
    follow_ups = []
    first = len(writing.claims)
    for _ in range(context.settings.follow_up_rounds):
        for gap in [part for part in parts if part.coverage != "fully"]:
            if not case.effort.follow_ups:
                case.gave_up.add("follow_ups")
            elif follow_up := await _follow_up(case, gap, writing, context):
                follow_ups.append(follow_up)
    # The first answer makes room for the follow-ups, which would otherwise be cut off the end.
    added = sum(len(claim.text.split()) for claim in writing.claims[first:])
    writing.claims[:first] = within_words(
        writing.claims[:first], context.settings.max_words - added
    )
    return parts, follow_ups


async def _follow_up(
    case: QuestionState, gap: Part, writing: DraftAnswer, context: Context
) -> FollowUp | None:
    seen = {passage.id for passage in writing.passages}
    round_ = await open_round(case, Question(case.question.id, gap.question), context, seen)
    judged = _judged_before(case, gap.question)
    round_.candidates = [each for each in round_.candidates if each.passage.id not in judged]
    if not round_.candidates:
        case.rounds.pop()
        return None
    await select_passages(case, round_, context)
    found = await write_round(round_, context)
    found.claims, [coverage] = await judge_claims([gap.question], found.claims, context.models)
    added = []
    if coverage != "not":
        found.claims = within_words(
            found.claims, context.settings.max_words // (2 * len(case.parts))
        )
        added = writing.merge(found)
        gap.coverage = coverage
    return FollowUp(question=gap.question, round=len(case.rounds) - 1, answer=render_claims(added))


def _judged_before(case: QuestionState, question: str) -> set[str]:
    """Passages that would get the same draft and score again, to no end."""
    judged = {
        candidate.passage.id
        for round_ in case.rounds
        if round_.question.text == question
        for candidate in round_.candidates
        if candidate.judge_score is not None
    }
    # One that was kept but did not fit the Writer's context deserves another turn.
    return judged - {candidate.passage.id for candidate in case.rounds[0].kept}

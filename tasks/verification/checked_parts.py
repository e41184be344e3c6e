"""The `verified` answer to a whole question: a checked answer for each part, and for each hop."""

from dataclasses import replace

from ragenta.schemas.questions import Question
from ragenta.schemas.records import Coverage, FollowUp, Part
from ragenta.tasks.agents.sub_questions import next_hop
from ragenta.tasks.agents.writer import DraftAnswer
from ragenta.tasks.question_shape import may_have_hops
from ragenta.tasks.reranking import asks_for_fact, standing
from ragenta.tasks.rounds import open_round
from ragenta.tasks.selection import select_passages
from ragenta.tasks.state import Context, Effort, QuestionState, Round
from ragenta.tasks.text.citations import render_claims, within_words
from ragenta.tasks.text.word_overlap import stems
from ragenta.tasks.verification.checked_answer import write_checked
from ragenta.tasks.verification.other_answers import add_other_answers


async def answer_parts(
    case: QuestionState, context: Context
) -> tuple[DraftAnswer, list[Part], list[FollowUp]]:
    """The first round was selected for the first part. Each other part is a follow-up."""
    share = max(5, context.settings.max_words // len(case.parts))
    context = replace(context, settings=context.settings.model_copy(update={"max_words": share}))
    writing, coverage = await _answer_round(case, case.rounds[0], context)
    writing.claims = within_words(writing.claims, share)
    parts = [Part(question=question, coverage="not") for question in case.parts]
    parts[0].coverage = coverage
    follow_ups = []

    async def follow_up(question: str) -> Coverage:
        if not case.effort.follow_ups:
            case.gave_up.add("follow_ups")
            return "not"
        round_ = await open_round(case, Question(case.question.id, question), context)
        await select_passages(case, round_, context)
        found, coverage = await _answer_round(case, round_, context)
        found.claims = within_words(found.claims, share)
        writing.prompt = writing.prompt or found.prompt
        added = render_claims(writing.merge(found))
        follow_ups.append(FollowUp(question=question, round=len(case.rounds) - 1, answer=added))
        return coverage

    if len(parts) > 1:
        for part in parts:
            if part.coverage == "not":
                part.coverage = await follow_up(part.question)
    elif not writing.choice:
        question = case.question.text
        for _ in range(context.settings.follow_up_rounds):
            candidates = [c for c in case.rounds[-1].candidates if c.rerank_score is not None]
            if not (candidates and may_have_hops(question)):
                break
            hop = await next_hop(question, max(candidates, key=standing).passage, context.models)
            if hop is None:
                break
            name, before = stems(hop) - stems(question), len(writing.claims)
            question = hop
            if (coverage := await follow_up(hop)) != "not":
                parts[0].coverage = coverage
                # What was said without the name was a guess. What leads to it explains the answer.
                bridge = [claim for claim in writing.claims[:before] if name & stems(claim.text)]
                writing.claims[:before] = bridge
    return writing, parts, follow_ups


async def _answer_round(
    case: QuestionState, round_: Round, context: Context
) -> tuple[DraftAnswer, Coverage]:
    writing, coverage = await write_checked(round_, context)
    has_time = case.effort == Effort()
    if round_.kept and has_time and asks_for_fact(round_.question, context.settings):
        coverage = await add_other_answers(round_, writing, coverage, context)
    return writing, coverage

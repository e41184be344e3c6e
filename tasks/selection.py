"""From a round's candidates to the passages that the writer will see."""

import asyncio

from ragenta.schemas.requests import Models
from ragenta.tasks.agents.judge import judge_passage
from ragenta.tasks.agents.predictor import draft_answer
from ragenta.tasks.reranking import looks_answerable, shortlist, standing
from ragenta.tasks.state import Candidate, Context, QuestionState, Round
from ragenta.tasks.threshold import apply_threshold

# What the writer gets when a deadline leaves no time to judge.
_UNJUDGED_PASSAGES = 3


async def select_passages(case: QuestionState, round_: Round, context: Context) -> None:
    """Rerank, then draft and judge, then apply the threshold. Sets `round_.kept`."""
    settings, running = context.settings, round_.candidates
    judging = settings.judge
    allowed = case.effort.judged_passages
    if judging and allowed is not None and allowed < len(running):
        case.gave_up.add("judged_passages")
        running = running[: allowed or _UNJUDGED_PASSAGES]
        judging = allowed > 0
    if settings.rerank and running:
        running = await shortlist(running, round_.question, context)
        for candidate in running:
            candidate.score = standing(candidate)
        may_abstain = settings.verify and settings.abstain and not round_.question.choices
        if may_abstain and not looks_answerable(running, round_.question, settings):
            running = []
        # The Judge only compares passages, and one alone has no rival.
        judging = judging and len(running) > 1
    if judging:
        await asyncio.gather(*(_assess(each, round_, context.models) for each in running))
    round_.kept = list(running)
    if scores := [each.score for each in running if each.score is not None]:
        round_.threshold, kept = apply_threshold(scores, settings.n)
        round_.kept = [running[position] for position in kept]


async def _assess(candidate: Candidate, round_: Round, models: Models) -> None:
    question, passage = round_.question, candidate.passage
    candidate.draft = await draft_answer(question, passage, models)
    candidate.judge_score = await judge_passage(question, passage, candidate.draft, models)
    # Both are log odds, so a Judge that is surer of itself counts for more.
    candidate.score = (candidate.score or 0) + candidate.judge_score.value

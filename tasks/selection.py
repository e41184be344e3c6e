"""From a round's candidates to the passages that the writer will see."""

import asyncio

from ragenta.schemas.requests import Models
from ragenta.tasks.agents.judge import judge_passage
from ragenta.tasks.agents.predictor import draft_answer
from ragenta.tasks.case import Candidate, Case, Round, Toolkit
from ragenta.tasks.threshold import apply_threshold

# What the writer gets when a deadline leaves no time to judge.
_UNJUDGED_PASSAGES = 3


async def select_passages(case: Case, round_: Round, toolkit: Toolkit) -> None:
    settings = toolkit.settings
    shortlist = round_.candidates
    allowed = case.effort.judged_passages
    if settings.judge and allowed is not None and allowed < len(shortlist):
        case.gave_up.add("judged_passages")
        shortlist = shortlist[: allowed or _UNJUDGED_PASSAGES]
    if not settings.judge or allowed == 0 or not shortlist:
        round_.kept = list(shortlist)
        return
    scores = await asyncio.gather(*(_assess(each, round_, toolkit.models) for each in shortlist))
    round_.threshold, kept = apply_threshold(scores, settings.n)
    round_.kept = [shortlist[position] for position in kept]


async def _assess(candidate: Candidate, round_: Round, models: Models) -> float:
    question, passage = round_.question, candidate.passage
    candidate.draft = await draft_answer(question, passage, models)
    candidate.judge_score = await judge_passage(question, passage, candidate.draft, models)
    candidate.score = candidate.judge_score.value
    return candidate.score

"""Cheap evidence on each candidate, so that the language model reads only those that can matter."""

import asyncio

from ragenta.schemas.questions import Question
from ragenta.schemas.requests import Extract, Models, Rerank
from ragenta.schemas.settings import Settings
from ragenta.tasks.agents.prompting import show_passage
from ragenta.tasks.question_shape import needs_explanation
from ragenta.tasks.state import Candidate, Context, Reading
from ragenta.tasks.text.sentences import sentence_spans

# Weights and margins are in the reranker's logits.
_READER_WEIGHT = 0.3
_RETRIEVAL_WEIGHT = 5.0
# A passage this far behind the best is not worth the reader's, or the Judge's, time.
_READER_MARGIN = 4.0
_JUDGE_MARGIN = 1.0
# No one passage matches a broad question as well as it matches a question of fact.
_BROAD_QUESTION_ALLOWANCE = 4.0


async def shortlist(
    candidates: list[Candidate], question: Question, context: Context
) -> list[Candidate]:
    """The candidates that are still in the running, best first."""
    settings = context.settings
    texts = tuple(show_passage(candidate.passage) for candidate in candidates)
    scores = await context.models.call(Rerank(question.text, texts))
    for candidate, score in zip(candidates, scores, strict=True):
        candidate.rerank_score = score
    if not asks_for_fact(question, settings):
        return _leaders(candidates, 2 * _READER_MARGIN)[: settings.shortlist]
    leaders = _leaders(candidates, _READER_MARGIN)[: settings.shortlist]
    if settings.read:
        await asyncio.gather(*(read(question.text, each, context.models) for each in leaders))
    return _leaders(leaders, _JUDGE_MARGIN)


def rivals(candidates: list[Candidate], best: Candidate) -> list[Candidate]:
    """The other passages that were read and are not far behind, best first."""
    others = [each for each in candidates if each.reading and each is not best]
    near = [each for each in others if standing(each) >= standing(best) - _READER_MARGIN]
    return sorted(near, key=standing, reverse=True)


def asks_for_fact(question: Question, settings: Settings) -> bool:
    return not question.choices and not needs_explanation(question.text, settings)


def standing(candidate: Candidate) -> float:
    """For comparing the candidates of one question."""
    retrieval = 1.0 if candidate.hit.score is None else candidate.hit.score
    return _confidence(candidate) + _RETRIEVAL_WEIGHT * (retrieval - 1)


def looks_answerable(leaders: list[Candidate], question: Question, settings: Settings) -> bool:
    allowance = 0 if asks_for_fact(question, settings) else _BROAD_QUESTION_ALLOWANCE
    return max(map(_confidence, leaders)) + allowance >= settings.min_confidence


def _confidence(candidate: Candidate) -> float:
    """Unlike retrieval scores, this means the same for every question."""
    reader = candidate.reading.score if candidate.reading else 0
    return (candidate.rerank_score or 0) + _READER_WEIGHT * reader


def _leaders(candidates: list[Candidate], margin: float) -> list[Candidate]:
    ranked = sorted(candidates, key=standing, reverse=True)
    return [each for each in ranked if standing(each) >= standing(ranked[0]) - margin]


async def read(question: str, candidate: Candidate, models: Models) -> None:
    text = show_passage(candidate.passage)
    [span] = await models.call(Extract(question, (text,)))
    around = [text[a:b] for a, b in sentence_spans(text) if a < span.end and b > span.start]
    sentence = " ".join(around).removeprefix(f"{candidate.passage.title}: ")
    candidate.reading = Reading(text[span.start : span.end], sentence, span.score)

"""RAGentA's Claim judge maps claims to the question's parts, and asks follow-ups for the gaps.

It compares the answer with the question, so its prompts leave the passages out.
"""

import asyncio
from collections.abc import Sequence

from ragenta.schemas.records import Coverage, Part
from ragenta.schemas.requests import ScoreYesNo
from ragenta.tasks.answer_types import TYPES
from ragenta.tasks.calibration import Calibration
from ragenta.tasks.prompts import chat
from ragenta.tasks.state import Context, DraftAnswer, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.steps.plan import explains, split_question
from ragenta.tasks.text.english import needs_explanation
from ragenta.tasks.text.word_overlap import share_found

_YES = 0.5
# A claim goes only on a clear No: a weak one is no evidence against it.
_CLEAR_NO = 0.25
# A No is never clear against a claim that has this share of the question's words.
_ON_THE_SUBJECT = 0.5
_PLAIN_QUESTION = "Who built the harbour of Port Ellery?"
_PLAIN_YES = "The harbour of Port Ellery was built by Marit Halloran."
_PLAIN_NO = {"relevant": "Kefir is a drink made from milk.", "complete": "The harbour is small."}


@step(
    when=lambda settings: settings.write and settings.check_claims,
    models=["claim_judge"],
    optional="follow_ups",
)
async def analyze_claims(state: QuestionState, context: Context) -> None:
    sub, settings = state.current, context.settings
    if sub.draft.typed:
        state.parts = [Part(question=sub.text, coverage="fully")]
        return
    if sub.depth and not sub.candidates:
        return
    if not state.parts:
        split = await split_question(sub.text, context)
        state.parts = [Part(question=each, coverage="not") for each in split]
    parts = [sub.part] if sub.part else state.parts
    coverages = await _cover([part.question for part in parts], state, context)
    if sub.depth and coverages == ["not"]:
        state.keep_claims([], "analyze_claims", "It does not answer the follow-up.")
        sub.draft = DraftAnswer()
    for part, coverage in zip(parts, coverages, strict=True):
        part.coverage = part.coverage if coverage == "not" else coverage
        if part.coverage != "fully" and sub.depth < settings.follow_up_rounds:
            text, words = part.question, settings.max_words // (2 * len(state.parts))
            gap = SubQuestion(text, TYPES["text"], words, text, part=part, depth=sub.depth + 1)
            gap.explain = explains(needs_explanation(text), settings)
            state.waiting.append(gap)


async def _cover(parts: Sequence[str], state: QuestionState, context: Context) -> list[Coverage]:
    """How far the draft covers each part. Claims that answer none are removed from it."""
    claims = state.current.draft.claims
    if not claims:
        return ["not"] * len(parts)
    texts = [claim.text for claim in claims]
    by_part = await asyncio.gather(*(_relevance(part, texts, context) for part in parts))
    best = [max(ratings) for ratings in zip(*by_part, strict=True)]
    bar = min(_CLEAR_NO, max(best))
    useful = [claim for claim, rating in zip(claims, best, strict=True) if rating >= bar]
    state.keep_claims(useful, "analyze_claims", "It answers no part of the question.")

    async def coverage(part: str, ratings: list[float]) -> Coverage:
        mapped = [text for text, rating in zip(texts, ratings, strict=True) if rating >= _CLEAR_NO]
        if not mapped:
            return "not"
        return "fully" if await is_complete(part, " ".join(mapped), context) else "partially"

    return await asyncio.gather(*map(coverage, parts, by_part))


async def is_complete(question: str, answer: str, context: Context) -> bool:
    return (await _ratings("complete", question, [answer], context))[0] >= _YES


async def _relevance(part: str, texts: list[str], context: Context) -> list[float]:
    ratings = await _ratings("relevant", part, texts, context)
    return [
        max(rating, _CLEAR_NO) if share_found(part, text) >= _ON_THE_SUBJECT else rating
        for text, rating in zip(texts, ratings, strict=True)
    ]


async def _ratings(prompt: str, question: str, answers: list[str], context: Context) -> list[float]:
    async def score(question: str, answer: str) -> float:
        messages = chat(prompt, context.settings, question=question, claim=answer)
        return (await context.models.call(ScoreYesNo("claim_judge", messages))).value

    plain = [score(_PLAIN_QUESTION, _PLAIN_YES)], [score(_PLAIN_QUESTION, _PLAIN_NO[prompt])]
    calibration, scores = await asyncio.gather(
        Calibration.measure(*plain), asyncio.gather(*(score(question, each) for each in answers))
    )
    return list(map(calibration.rating, scores))

"""Agent 4 maps claims to a question's parts, and marks how far each part is covered.

It compares the answer with the question, so its prompts leave the passages out.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from ragenta.schemas.records import Claim, Coverage
from ragenta.schemas.requests import Message, Models, ScoreYesNo
from ragenta.tasks.text.word_overlap import share_found

_YES = 0.5
# A claim goes only on a clear No: a weak one is no evidence against it.
_CLEAR_NO = 0.25
# A No is never clear against a claim that has this share of the question's words.
_ON_THE_SUBJECT = 0.5
_ANCHOR_QUESTION = "Who built the harbour of Port Ellery?"
_ANCHOR_YES = "The harbour of Port Ellery was built by Marit Halloran."


@dataclass(frozen=True)
class _Check:
    task: str
    plain_no: str

    async def rate(self, question: str, answers: Sequence[str], models: Models) -> list[float]:
        """1 is the model's score for a plain Yes, and 0 for a plain No.

        Raw scores will not do: a small model says No to nearly every answer, only less firmly.
        """
        pairs = [(_ANCHOR_QUESTION, _ANCHOR_YES), (_ANCHOR_QUESTION, self.plain_no)]
        pairs += [(question, answer) for answer in answers]
        yes, no, *scores = await asyncio.gather(*(self._ask(*pair, models) for pair in pairs))
        return [(score - no) / max(yes - no, 1) for score in scores]

    async def _ask(self, question: str, answer: str, models: Models) -> float:
        prompt = f"Question: {question}\nAnswer: {answer}\n\n{self.task} Reply Yes or No."
        return (await models.call(ScoreYesNo("claim_judge", (Message("user", prompt),)))).value


_RELEVANT = _Check("Is the answer relevant to the question?", "Kefir is a drink made from milk.")
_COMPLETE = _Check("Does the answer give what the question asks for?", "The harbour is small.")


async def judge_claims(
    parts: Sequence[str], claims: Sequence[Claim], models: Models
) -> tuple[list[Claim], list[Coverage]]:
    """The claims that answer something, and how far they cover each part."""
    if not claims:
        return [], ["not"] * len(parts)
    texts = [claim.text for claim in claims]
    by_part = await asyncio.gather(*(_relevance(part, texts, models) for part in parts))
    best = [max(ratings) for ratings in zip(*by_part, strict=True)]
    bar = min(_CLEAR_NO, max(best))
    useful = [claim for claim, rating in zip(claims, best, strict=True) if rating >= bar]

    async def coverage(part: str, ratings: list[float]) -> Coverage:
        mapped = [text for text, rating in zip(texts, ratings, strict=True) if rating >= _CLEAR_NO]
        if not mapped:
            return "not"
        [complete] = await _COMPLETE.rate(part, [" ".join(mapped)], models)
        return "fully" if complete >= _YES else "partially"

    return useful, await asyncio.gather(*map(coverage, parts, by_part))


async def _relevance(part: str, texts: list[str], models: Models) -> list[float]:
    ratings = await _RELEVANT.rate(part, texts, models)
    return [
        max(rating, _CLEAR_NO) if share_found(part, text) >= _ON_THE_SUBJECT else rating
        for text, rating in zip(texts, ratings, strict=True)
    ]

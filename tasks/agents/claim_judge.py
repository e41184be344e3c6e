"""Agent 4 maps claims to a question's parts, and marks how far each part is covered.

It compares the answer with the question, so its prompts leave the passages out.
"""

import asyncio
from collections.abc import Sequence

from ragenta.schemas.records import Claim, Coverage
from ragenta.schemas.requests import Message, Models, ScoreYesNo

# A claim goes only on a clear No: a small model's weak No is no evidence against it.
_CLEAR_NO = -2.0


async def judge_claims(
    parts: Sequence[str], claims: Sequence[Claim], models: Models
) -> tuple[list[Claim], list[Coverage]]:
    """The claims that answer something, and how far they cover each part."""
    if not claims:
        return [], ["not"] * len(parts)
    by_part = await asyncio.gather(*(_relevance(part, claims, models) for part in parts))
    best = [max(scores) for scores in zip(*by_part, strict=True)]
    bar = min(_CLEAR_NO, max(best))
    useful = [claim for claim, score in zip(claims, best, strict=True) if score >= bar]

    async def coverage(part: str, scores: list[float]) -> Coverage:
        mapped = [claim.text for claim, score in zip(claims, scores, strict=True) if score > 0]
        if not mapped:
            return "not"
        complete = await _ask(part, " ".join(mapped), "fully answer", models)
        return "fully" if complete > 0 else "partially"

    return useful, await asyncio.gather(*map(coverage, parts, by_part))


async def _relevance(part: str, claims: Sequence[Claim], models: Models) -> list[float]:
    return await asyncio.gather(*(_ask(part, c.text, "help to answer", models) for c in claims))


async def _ask(part: str, text: str, relation: str, models: Models) -> float:
    task = f"Does the text {relation} the question? Reply Yes or No."
    prompt = f"Question: {part}\n\nText: {text}\n\n{task}"
    return (await models.call(ScoreYesNo("claim_judge", (Message("user", prompt),)))).value

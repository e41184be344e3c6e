"""The support check, for any system's claims."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

from ragenta.schemas.inputs import ClaimToVerify
from ragenta.schemas.requests import Models
from ragenta.tasks.citations import strip_marks
from ragenta.tasks.verification.support import find_support

_AT_ONCE = 32


async def verify_claims(
    claims: Iterator[ClaimToVerify], min_support: float, models: Models
) -> AsyncIterator[dict[str, Any]]:
    """A result for each claim, in order, with the row's other fields."""

    async def verify(claim: ClaimToVerify) -> dict[str, Any]:
        every = range(1, len(claim.passages) + 1)
        support = await find_support(
            strip_marks(claim.text), claim.passages, every, min_support, models
        )
        verdict = support.score >= min_support
        return claim.fields | {
            "claim": claim.text,
            "support": support.score,
            "verdict": verdict,
            "evidence": support.evidence,
            "citations": support.citations if verdict else [],
        }

    while batch := list(islice(claims, _AT_ONCE)):
        for result in await asyncio.gather(*map(verify, batch)):
            yield result

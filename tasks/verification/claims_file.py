"""The support check, for any system's claims."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

from ragenta.tasks.state import Context
from ragenta.tasks.text.citations import strip_marks
from ragenta.tasks.text.sentences import split_sentences
from ragenta.tasks.verification.support import Checker, find_support
from ragenta.workers.io.inputs import ClaimToVerify

_AT_ONCE = 32
# A longer claim is checked a sentence at a time, and holds as far as its weakest does.
_LONG_CLAIM_WORDS = 120


async def verify_claims(
    claims: Iterator[ClaimToVerify], context: Context
) -> AsyncIterator[dict[str, Any]]:
    """A result for each claim, in order, with the row's other fields."""

    async def verify(claim: ClaimToVerify) -> dict[str, Any]:
        every = range(1, len(claim.passages) + 1)
        text = strip_marks(claim.text)
        pieces = split_sentences(text) if len(text.split()) > _LONG_CLAIM_WORDS else [text]
        supports = [await find_support(p, claim.passages, every, Checker(context)) for p in pieces]
        weakest = min(supports, key=lambda support: support.score)
        verdict = weakest.score >= context.settings.min_support
        cited = dict.fromkeys(number for support in supports for number in support.citations)
        return {
            "claim": claim.text,
            "support": weakest.score,
            "verdict": verdict,
            "evidence": weakest.evidence,
            "citations": list(cited) if verdict else [],
            "input": claim.fields,
        }

    while batch := list(islice(claims, _AT_ONCE)):
        for result in await asyncio.gather(*map(verify, batch)):
            yield result

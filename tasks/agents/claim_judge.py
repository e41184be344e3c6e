"""Agent 4 splits a question into parts, maps claims to them, and marks each part's coverage.

It compares the answer with the question, so its prompts leave the passages out.
"""

import asyncio
import json
import re
from collections.abc import Sequence

from pydantic import BaseModel, Field, ValidationError

from ragenta.schemas.questions import Question
from ragenta.schemas.records import Claim, Coverage
from ragenta.schemas.requests import Generate, Message, Models, ScoreYesNo
from ragenta.tasks.question_shape import clauses, may_have_parts, stands_alone

MAX_PARTS = 4
# A claim goes only on a clear No: a small model's weak No is no evidence against it.
_CLEAR_NO = -2.0


class _Split(BaseModel):
    questions: list[str] = Field(min_length=1, max_length=MAX_PARTS)


_SPLIT_SCHEMA = _Split.model_json_schema()
_SPLIT_EXAMPLES = {
    "Who designed the Forth Bridge and when did it open?": [
        "Who designed the Forth Bridge?",
        "When did the Forth Bridge open?",
    ],
    "Who directed Bread and Tulips?": ["Who directed Bread and Tulips?"],
    "What is kefir, and how is it stored?": ["What is kefir?", "How is kefir stored?"],
}
_SPLIT_CHAT = (
    Message(
        "system",
        "List the separate questions that the user asks, as JSON. Each must make sense alone. "
        "Keep the user's words. Do not answer, and do not add questions.",
    ),
    *(
        message
        for question, parts in _SPLIT_EXAMPLES.items()
        for message in (
            Message("user", question),
            Message("assistant", json.dumps({"questions": parts})),
        )
    ),
)


async def split_question(question: Question, models: Models) -> list[str]:
    """Each thing that the question asks, as a question that stands alone."""
    text = question.text
    if question.choices or not may_have_parts(text):
        return [text]
    pieces = clauses(text)
    if 1 < len(pieces) <= MAX_PARTS and all(map(stands_alone, pieces[1:])):
        return pieces
    request = Generate(
        "claim_judge",
        (*_SPLIT_CHAT, Message("user", text)),
        max_tokens=min(48 + 3 * len(text.split()), 256),
        json_schema=_SPLIT_SCHEMA,
    )
    reply = (await models.call(request)).text
    try:
        parts = _Split.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1]).questions
    except ValidationError:
        return [text]
    parts = list(dict.fromkeys(part.strip() for part in parts))
    return parts if len(parts) > 1 and _is_faithful(parts, text) else [text]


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
    prompt = f"Question: {part}\n\nText: {text}\n\nDoes the text {relation} the question? Reply Yes or No."
    return (await models.call(ScoreYesNo("claim_judge", (Message("user", prompt),)))).value


def _is_faithful(parts: Sequence[str], question: str) -> bool:
    """The parts ask nothing new, leave little out, and each adds something of its own."""
    asked, stems = _stems(question), [_stems(part) for part in parts]
    return (
        all(own and len(own & asked) >= 0.8 * len(own) for own in stems)
        and len(asked & set().union(*stems)) >= 0.7 * len(asked)
        and not any(own >= asked for own in stems)
    )


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}|who|how|why", text.lower())}

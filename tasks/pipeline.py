"""A question's way from retrieval to its record. Start here to follow one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Claim, FollowUp, Part
from ragenta.schemas.requests import Generation, Models, ReplyT, Request, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.tasks.agents.claim_judge import split_question
from ragenta.tasks.case import Case, Toolkit
from ragenta.tasks.citations import render_claims
from ragenta.tasks.follow_ups import cover_parts
from ragenta.tasks.recording import record
from ragenta.tasks.rounds import open_round, write_round
from ragenta.tasks.selection import select_passages

ABSTENTION = "The documents do not answer this question."


@dataclass(frozen=True)
class Stage:
    name: str
    step: Callable[[Case, Toolkit], Awaitable[None]]


def stages(settings: Settings) -> list[Stage]:
    """In order. The last one sets `case.answer`."""
    plan = [Stage("retrieve", _retrieve)]
    if settings.judge or settings.rerank:
        plan.append(Stage("judge", _judge))
    return [*plan, Stage("write", _write if settings.write else _list_hits)]


async def run_stage(stage: Stage, case: Case, toolkit: Toolkit) -> None:
    if case.answer:
        return
    try:
        await stage.step(case, replace(toolkit, models=_Metered(toolkit.models, case)))
    except QuestionError as error:
        record(case, status="failed", error=str(error))


async def answer_question(question: Question, toolkit: Toolkit) -> Case:
    case = Case(question)
    for stage in stages(toolkit.settings):
        await run_stage(stage, case, toolkit)
    return case


async def _retrieve(case: Case, toolkit: Toolkit) -> None:
    round_ = await open_round(case, case.question, toolkit)
    round_.kept = list(round_.candidates)


async def _judge(case: Case, toolkit: Toolkit) -> None:
    await select_passages(case, case.rounds[0], toolkit)


async def _list_hits(case: Case, toolkit: Toolkit) -> None:
    record(case, [candidate.passage for candidate in case.rounds[0].kept], status="answered")


async def _write(case: Case, toolkit: Toolkit) -> None:
    writing = await write_round(case.rounds[0], toolkit)
    parts: list[Part] = []
    follow_ups: list[FollowUp] = []
    if toolkit.settings.check_claims:
        case.parts = await split_question(case.question, toolkit.models)
        parts, follow_ups = await cover_parts(case, writing, toolkit)
    claims = _within_words(writing.claims, toolkit.settings.max_words)
    record(
        case,
        writing.passages,
        status="answered" if claims else "abstained",
        answer=render_claims(claims) or ABSTENTION,
        choice=writing.choice,
        final_prompt=writing.prompt,
        claims=claims,
        parts=parts,
        follow_ups=follow_ups,
    )


def _within_words(claims: list[Claim], max_words: int) -> list[Claim]:
    """Whole sentences, and at least one."""
    words = 0
    for count, claim in enumerate(claims):
        words += len(claim.text.split())
        if words > max_words and count:
            return claims[:count]
    return claims


@dataclass(frozen=True)
class _Metered:
    """Adds what each call cost to its question."""

    models: Models
    case: Case

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        reply = await self.models.call(request)
        if isinstance(reply, Generation | YesNoScore):
            self.case.usage += reply.usage
        return reply

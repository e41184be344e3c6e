"""A question's way from retrieval to its record. Start here to follow one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import FollowUp, Part
from ragenta.schemas.requests import Generation, Models, ReplyT, Request, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.tasks.agents.sub_questions import split_question
from ragenta.tasks.follow_ups import cover_parts
from ragenta.tasks.recording import record
from ragenta.tasks.rounds import open_round, write_round
from ragenta.tasks.selection import select_passages
from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.text.citations import render_claims, strip_marks, within_words
from ragenta.tasks.verification.checked_parts import answer_parts

ABSTENTION = "The documents do not answer this question."


@dataclass(frozen=True)
class Stage:
    name: str
    step: Callable[[QuestionState, Context], Awaitable[None]]


def stages(settings: Settings) -> list[Stage]:
    """In order. The last one sets `case.answer`."""
    plan = [Stage("retrieve", _retrieve)]
    if settings.judge or settings.rerank:
        plan.append(Stage("judge", _judge))
    return [*plan, Stage("write", _write if settings.write else _list_hits)]


async def run_stage(stage: Stage, case: QuestionState, context: Context) -> None:
    if case.answer:
        return
    try:
        await stage.step(case, replace(context, models=_Metered(context.models, case)))
    except QuestionError as error:
        record(case, status="failed", error=str(error))


async def answer_question(question: Question, context: Context) -> QuestionState:
    case = QuestionState(question)
    for stage in stages(context.settings):
        await run_stage(stage, case, context)
    return case


async def _retrieve(case: QuestionState, context: Context) -> None:
    case.parts = [case.question.text]
    round_ = await open_round(case, case.question, context)
    round_.kept = list(round_.candidates)


async def _judge(case: QuestionState, context: Context) -> None:
    settings, round_ = context.settings, case.rounds[0]
    if settings.verify and settings.check_claims and settings.follow_up_rounds:
        # A small model answers one thing at a time far better, so the parts are taken apart first.
        parts = await split_question(case.question, context.models)
        if case.effort.follow_ups:
            case.parts = parts
            round_.question = replace(case.question, text=parts[0])
        elif len(parts) > 1:
            case.gave_up.add("follow_ups")
    await select_passages(case, round_, context)


async def _list_hits(case: QuestionState, context: Context) -> None:
    record(case, [candidate.passage for candidate in case.rounds[0].kept], status="answered")


async def _write(case: QuestionState, context: Context) -> None:
    settings = context.settings
    parts: list[Part] = []
    follow_ups: list[FollowUp] = []
    if settings.verify:
        writing, parts, follow_ups = await answer_parts(case, context)
    else:
        writing = await write_round(case.rounds[0], context)
        if settings.check_claims:
            case.parts = await split_question(case.question, context.models)
            parts, follow_ups = await cover_parts(case, writing, context)
    claims = within_words(writing.claims, settings.max_words)
    text = render_claims(claims)
    if text and settings.verify and settings.abstain:
        gaps = [strip_marks(part.question) for part in parts if part.coverage == "not"]
        text += "".join(f" The documents do not answer “{gap}”" for gap in gaps)
    record(
        case,
        writing.passages,
        status="answered" if claims else "abstained",
        answer=text or ABSTENTION,
        choice=writing.choice,
        final_prompt=writing.prompt,
        claims=claims,
        parts=parts,
        follow_ups=follow_ups,
    )


@dataclass(frozen=True)
class _Metered:
    """Adds what each call cost to its question."""

    models: Models
    case: QuestionState

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        reply = await self.models.call(request)
        if isinstance(reply, Generation | YesNoScore):
            self.case.usage += reply.usage
        return reply

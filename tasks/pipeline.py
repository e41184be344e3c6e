"""The one loop that runs every method. Start here to follow a question.

A pass takes one sub-question through the method's steps. A step may add sub-questions, which get
the next passes. When none is left, the answer is composed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Question
from ragenta.schemas.requests import Generation, Models, ReplyT, Request, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.tasks.compose import compose, record
from ragenta.tasks.methods import steps_of
from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.steps import Step
from ragenta.tasks.steps.plan import whole_question


@dataclass(frozen=True)
class Stage:
    """Steps that a shard's questions go through together."""

    name: str
    steps: tuple[Step, ...]
    ends_pass: bool


def stages(settings: Settings) -> list[Stage]:
    groups = [(name, tuple(own)) for name, own in groupby(steps_of(settings), lambda s: s.stage)]
    return [Stage(*group, ends_pass=group is groups[-1]) for group in groups]


def schedule(method: Sequence[Stage], states: Sequence[QuestionState]) -> Iterator[Stage]:
    """The stages in turn, pass after pass, until every question has its record."""
    yield from method
    while not all(state.answer for state in states):
        yield from (s for s in method if s.ends_pass or not all(step.once for step in s.steps))


async def run_stage(stage: Stage, state: QuestionState, context: Context) -> None:
    if state.answer:
        return
    context = replace(context, models=_Metered(context.models, state))
    if not state.asked:
        state.asked.append(whole_question(state.question, context.settings))
    try:
        for step in stage.steps:
            if not (step.once and state.passes):
                await step.run(state, context)
    except QuestionError as error:
        return record(state, status="failed", error=str(error))
    if stage.ends_pass:
        state.passes += 1
        if state.waiting and state.effort.follow_ups:
            state.asked.append(state.waiting.pop(0))
        else:
            compose(state, context.settings)


async def answer_question(question: Question, context: Context) -> QuestionState:
    state = QuestionState(question)
    for stage in schedule(stages(context.settings), [state]):
        await run_stage(stage, state, context)
    return state


@dataclass(frozen=True)
class _Metered:
    """Adds what each call cost to its question."""

    models: Models
    state: QuestionState

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        reply = await self.models.call(request)
        if isinstance(reply, Generation | YesNoScore):
            self.state.usage += reply.usage
        return reply

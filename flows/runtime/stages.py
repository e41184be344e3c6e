"""Takes the questions of a shard through one stage, within the run's bounds and deadline."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ragenta.flows.runtime.display import Meter
from ragenta.flows.runtime.pacing import Pacer
from ragenta.flows.runtime.semaphore import PrioritySemaphore
from ragenta.schemas.errors import RagentaError
from ragenta.schemas.questions import Hit
from ragenta.schemas.records import ModelIdentity, StageCost
from ragenta.schemas.requests import ReplyT, Request, Usage
from ragenta.schemas.settings import Settings
from ragenta.tasks.compose import compose, record
from ragenta.tasks.pipeline import Stage, run_stage, stages
from ragenta.tasks.state import Context, QuestionState, Retriever
from ragenta.workers.budget import Budget
from ragenta.workers.cluster.loop import together
from ragenta.workers.cluster.pool import Asker, ReplicaPool
from ragenta.workers.plugins import load_plugin
from ragenta.workers.storage.redaction import describe

if TYPE_CHECKING:
    from ragenta.flows.runtime.search import RaySearch

TOO_LATE = "The deadline came before this question was answered."


def questions_at_once(settings: Settings, models: dict[str, ModelIdentity], gpus: bool) -> int:
    """For one replica: enough to fill its batches, and few enough for its prefix cache."""
    if settings.concurrency:
        return settings.concurrency
    if "writer" in models and models["writer"].engine == "transformers":
        # Small models alone keep no prefixes, and share out a batch among the cores.
        return 32 if gpus else 16 if "reader" in models else 8
    return 256 if gpus else 64


@dataclass
class _Tools:
    """The `Models` and the `Retriever` of one question's step."""

    asker: Asker
    tasks: "RaySearch | None"
    own: Retriever | None
    timed: Callable[[], AbstractContextManager[None]] = nullcontext

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        with self.timed():
            return await self.asker.call(request)

    async def search(self, query: str, top_k: int, within: tuple[str, ...] = ()) -> list[Hit]:
        limits = [within] if within else []
        with self.timed():
            if self.own:
                return await self.own.search(query, top_k, *limits)
            assert self.tasks
            return await self.tasks.search(query, top_k, self.asker, *limits)


class StageRunner:
    def __init__(
        self,
        settings: Settings,
        pool: ReplicaPool,
        search: "RaySearch | None",
        meter: Meter,
        *,
        places: int,
        passages: int,
        cutoff: float | None,
    ) -> None:
        """`places` bounds the questions at the models. Work ends at `cutoff`, if there is one."""
        self.stages = stages(settings)
        self._settings, self._pool, self._search, self._meter = settings, pool, search, meter
        self._places, self._cutoff = places, cutoff
        self._budget = Budget(settings)
        self._retriever = load_plugin(settings.retriever)(settings) if settings.retriever else None
        self._clock = asyncio.get_running_loop().time
        self._semaphore = PrioritySemaphore(places)
        self._pacer: Pacer | None = None
        if cutoff is not None:
            questions = meter.total - meter.before
            paced = list(filter(_takes_a_place, self.stages))
            self._pacer = Pacer(settings, passages, paced, questions, self._clock, cutoff)
            # Until the pace is known, only a few questions may take all the time they like.
            self._semaphore.resize(min(places, max(4, questions // 32)))

    @property
    def is_late(self) -> bool:
        return self._cutoff is not None and self._clock() >= self._cutoff

    async def run(self, stage: Stage, states: list[QuestionState], shard: int) -> StageCost:
        began, before = self._clock(), [state.usage for state in states]
        await together(*(self._advance(stage, state, shard) for state in states))
        spent = sum((state.usage for state in states), Usage()), sum(before, Usage())
        return StageCost(seconds=self._clock() - began, usage=_difference(*spent))

    async def _advance(self, stage: Stage, state: QuestionState, shard: int) -> None:
        if state.answer:
            return
        is_first_pass = not state.passes
        await self._attempt(stage, state, shard)
        skipped = self.stages[self.stages.index(stage) + 1 :] if state.answer else []
        for each in filter(_takes_a_place, [stage, *skipped]) if is_first_pass else ():
            self._meter.work += 1 / sum(map(_takes_a_place, self.stages))
            if self._pacer and each is not stage:
                self._pacer.skip(each)
        if state.answer:
            self._meter.done += 1
            self._meter.failed += state.answer.status == "failed"

    async def _attempt(self, stage: Stage, state: QuestionState, shard: int) -> None:
        if self.is_late:
            return self._end_late(state)
        tools = _Tools(Asker(self._pool, self._budget), self._search, self._retriever)
        context = Context(self._settings, tools, tools if self._search or self._retriever else None)
        try:
            async with asyncio.timeout_at(self._cutoff) as limit:
                if not _takes_a_place(stage):
                    return await run_stage(stage, state, context)
                async with self._semaphore.enter(shard):
                    with self._paced(stage, state, tools):
                        if state.passes and not state.effort.follow_ups:
                            return compose(state, self._settings)
                        await run_stage(stage, state, context)
        except RagentaError:
            raise
        except Exception as error:
            if limit.expired():
                return self._end_late(state)
            # A fault in one question's step, foreseen or not, must not end a night's run.
            record(state, status="failed", error=describe(error))
        finally:
            # After one of a step's calls has failed, the others are not worth going on with.
            tools.asker.verdict = "The question's step has ended."

    def _end_late(self, state: QuestionState) -> None:
        if state.passes:
            return compose(state, self._settings)
        record(state, status="failed", error=TOO_LATE)

    @contextmanager
    def _paced(self, stage: Stage, state: QuestionState, tools: _Tools) -> Iterator[None]:
        if not self._pacer:
            yield
            return
        with self._pacer.turn(stage, state.effort, is_follow_up=bool(state.passes)) as turn:
            state.effort, tools.timed = turn.effort, partial(self._pacer.call, turn)
            yield
        if self._pacer.has_measured:
            self._semaphore.resize(self._places)


def _takes_a_place(stage: Stage) -> bool:
    """Retrieval runs ahead of the models, and the threshold needs none."""
    return stage.name not in ("retrieve", "threshold")


def _difference(after: Usage, before: Usage) -> Usage:
    return Usage(*(getattr(after, name) - getattr(before, name) for name in Usage.__slots__))

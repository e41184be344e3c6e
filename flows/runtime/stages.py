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
from ragenta.tasks.pipeline import Stage, run_stage, stages
from ragenta.tasks.recording import record
from ragenta.tasks.state import Context, QuestionState
from ragenta.workers.budget import Budget
from ragenta.workers.cluster.loop import together
from ragenta.workers.cluster.pool import Asker, ReplicaPool
from ragenta.workers.storage.redaction import describe

if TYPE_CHECKING:
    from ragenta.flows.runtime.search import RaySearch

TOO_LATE = "The deadline came before this question was answered."


def questions_at_once(settings: Settings, models: dict[str, ModelIdentity], gpus: bool) -> int:
    """For one replica: enough to fill its batches, and few enough for its prefix cache."""
    if settings.concurrency:
        return settings.concurrency
    if "writer" in models and models["writer"].engine == "transformers":
        return 32 if gpus else 8
    return 256 if gpus else 64


@dataclass
class _Tools:
    """The `Models` and the `Retriever` of one question's step."""

    asker: Asker
    tasks: "RaySearch | None"
    timed: Callable[[], AbstractContextManager[None]] = nullcontext

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        with self.timed():
            return await self.asker.call(request)

    async def search(self, query: str, top_k: int) -> list[Hit]:
        assert self.tasks
        with self.timed():
            return await self.tasks.search(query, top_k, self.asker)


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
        self._clock = asyncio.get_running_loop().time
        self._gate = PrioritySemaphore(places)
        self._pacer: Pacer | None = None
        if cutoff is not None:
            questions = meter.total - meter.before
            names = [stage.name for stage in self.stages[1:]]
            self._pacer = Pacer(settings, passages, names, questions, self._clock, cutoff)
            # Until the pace is known, only a few questions may take all the time they like.
            self._gate.resize(min(places, max(4, questions // 32)))

    @property
    def is_late(self) -> bool:
        return self._cutoff is not None and self._clock() >= self._cutoff

    async def run(self, stage: Stage, cases: list[QuestionState], shard: int) -> StageCost:
        began, before = self._clock(), [case.usage for case in cases]
        await together(*(self._advance(stage, case, shard) for case in cases))
        spent = sum((case.usage for case in cases), Usage()), sum(before, Usage())
        return StageCost(seconds=self._clock() - began, usage=_difference(*spent))

    async def _advance(self, stage: Stage, case: QuestionState, shard: int) -> None:
        is_retrieval = stage is self.stages[0]
        if case.answer:
            if self._pacer and not is_retrieval:
                self._pacer.skip(stage.name)
        else:
            await self._attempt(stage, case, None if is_retrieval else shard)
            if case.answer:
                self._meter.done += 1
                self._meter.failed += case.answer.status == "failed"
        if not is_retrieval:
            self._meter.work += 1 / (len(self.stages) - 1)

    async def _attempt(self, stage: Stage, case: QuestionState, priority: int | None) -> None:
        if self.is_late:
            return record(case, status="failed", error=TOO_LATE)
        tools = _Tools(Asker(self._pool, self._budget), self._search)
        context = Context(self._settings, tools, tools if self._search else None)
        try:
            async with asyncio.timeout_at(self._cutoff) as limit:
                if priority is None:
                    # Retrieval runs ahead of the models.
                    return await run_stage(stage, case, context)
                async with self._gate.enter(priority):
                    with self._paced(stage, case, tools):
                        await run_stage(stage, case, context)
        except RagentaError:
            raise
        except Exception as error:
            # A fault in one question's step, foreseen or not, must not end a night's run.
            record(case, status="failed", error=TOO_LATE if limit.expired() else describe(error))
        finally:
            # After one of a step's calls has failed, the others are not worth going on with.
            tools.asker.verdict = "The question's step has ended."

    @contextmanager
    def _paced(self, stage: Stage, case: QuestionState, tools: _Tools) -> Iterator[None]:
        if not self._pacer:
            yield
            return
        with self._pacer.step(stage.name, case.effort) as step:
            case.effort, tools.timed = step.effort, partial(self._pacer.call, step)
            yield
        if self._pacer.has_measured:
            self._gate.resize(self._places)


def _difference(after: Usage, before: Usage) -> Usage:
    return Usage(*(getattr(after, name) - getattr(before, name) for name in Usage.__slots__))

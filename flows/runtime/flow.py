"""The Prefect flow of a run: a task for each shard and stage, then one to merge the shards."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from ragenta import __version__
from ragenta.flows.runtime.attempt import Attempt, searches
from ragenta.flows.runtime.display import INDEXING, Meter
from ragenta.flows.runtime.search import RaySearch
from ragenta.flows.runtime.spool import Spool
from ragenta.flows.runtime.stages import StageRunner, questions_at_once
from ragenta.flows.runtime.summary import as_markdown, summarise
from ragenta.flows.runtime.tracking import (
    Work,
    as_flow,
    as_task,
    progress_artifact,
    summary_artifact,
)
from ragenta.flows.session import Session
from ragenta.schemas.errors import RagentaError
from ragenta.schemas.records import Answer, Manifest, ModelIdentity, StageCost
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.pipeline import Stage, schedule
from ragenta.tasks.profiles import prepare_models
from ragenta.tasks.state import QuestionState
from ragenta.workers.cluster.loop import together
from ragenta.workers.cluster.ray_pool import RayPool
from ragenta.workers.retry import RetryPolicy
from ragenta.workers.storage.redaction import redact, redact_values
from ragenta.workers.storage.shards import Record, Shard, ShardSummary, Tally

ResultT = TypeVar("ResultT")


class TooManyFailuresError(RagentaError):
    """Fails the flow run. The run's files are complete."""


class Job:
    def __init__(self, attempt: Attempt, spool: Spool, session: Session, meter: Meter) -> None:
        self._attempt, self._spool, self._session, self._meter = attempt, spool, session, meter
        self._settings, self._store = attempt.settings, attempt.store
        self._outages = RetryPolicy.for_outages(self._settings)
        self._index: str | None = None
        # The settings, once their profile is chosen.
        self._method = self._settings
        self._tally = Tally()
        self._saved: dict[int, ShardSummary] = {}
        self._began = 0.0
        self._is_reopened = False

    async def run(self) -> None:
        pool = await self._session.pool(self._settings, self._attempt.resumed_model)
        await self._session.prefect_ready()
        work, out = partial(self._answer_all, pool), redact(self._store.folder.location)
        with suppress(TooManyFailuresError):
            await as_flow(work, self._attempt.plan.input_path, out, self._settings.method)

    async def _answer_all(self, pool: RayPool) -> None:
        attempt = self._attempt
        attempt.settle(await self._prepare(pool), self._index)
        await self._storage(attempt.save_plan)
        if attempt.before.is_complete(attempt.plan.input_hash, self._settings):
            return
        self._meter.before = attempt.plan.questions - attempt.before.questions_left(self._settings)
        self._meter.activity, self._meter.began = "Answering", time.monotonic()
        self._began, busy_before = self._meter.began, pool.busy_seconds()
        async with progress_artifact(self._meter):
            await self._answer_shards(pool)
            worked = (time.monotonic() - self._began) * pool.size
            busy = min(1.0, (pool.busy_seconds() - busy_before) / worked)
            if pool.ready:
                # A session's replicas load what an earlier run had no use for only on first use.
                attempt.plan.models |= await pool.identities()
            self._meter.activity, self._meter.began = "Writing the files", None
            await as_task("merge", partial(self._finish, busy))
        if self._tally.failed > self._settings.max_failed_share * self._tally.done:
            raise TooManyFailuresError(f"{self._tally.failed} of {self._tally.done} failed.")

    async def _prepare(self, pool: RayPool) -> dict[str, ModelIdentity]:
        """If the deadline comes first, every question still gets its record."""

        async def index() -> None:
            work = partial(prepare_index, self._settings, pool)
            self._index = await self._outages.retry(work)
            if self._attempt.cells:
                await self._storage(self._attempt.cells.note_unread, self._index)

        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._attempt.cutoff):
                await pool.pick()
                if searches(self._settings):
                    self._meter.activity = INDEXING
                    await as_task("index", index)
                chosen = self._settings.model_copy(update={"model": pool.model})
                self._method, models = await prepare_models(chosen, pool)
                return await pool.identities() | models
        return {}

    async def _answer_shards(self, pool: RayPool) -> None:
        settings, plan = self._method, self._attempt.plan
        search = RaySearch(settings, self._index, pool) if searches(settings) else None
        places = pool.size * questions_at_once(settings, plan.models, pool.has_gpus)
        runner = StageRunner(
            settings,
            pool,
            search,
            self._meter,
            places=places,
            passages=settings.top_k
            if search or settings.retriever
            else min(settings.top_k, self._spool.most_passages),
            cutoff=self._attempt.cutoff,
        )
        left = self._attempt.before.shards_left(settings)
        self._saved = dict(self._attempt.before.shards)

        async def work(numbers: Iterator[int]) -> None:
            for number in numbers:
                await self._answer_shard(number, runner)
                pool.note_progress()

        # Enough to fill the places, and two more: one being retrieved and one being saved.
        numbers = iter(left)
        in_flight = math.ceil(places / plan.shard_size) + 2
        try:
            await together(*(work(numbers) for _ in range(min(in_flight, len(left)))))
        finally:
            if search:
                search.close()

    async def _answer_shard(self, number: int, runner: StageRunner) -> None:
        plan, cells = self._attempt.plan, self._attempt.cells
        questions = cells.shard(plan, number) if cells else self._spool.shard(number)
        earlier: list[Record | None] = [None] * len(questions)
        if number in self._saved:
            saved = (await self._storage(self._store.read_shard, number)).records()
            # A shard that was carried over from another grid lacks the new cells.
            by_id = {record[0].id: record for record in saved}
            earlier = [by_id.get(question.id) for question in questions]
        by_place = {
            place: QuestionState(question)
            for place, (question, found) in enumerate(zip(questions, earlier, strict=True))
            if found is None or self._is_to_redo(found[0])
        }
        states = list(by_place.values())
        costs: dict[str, StageCost] = {}

        async def advance(stage: Stage) -> None:
            spent = await runner.run(stage, states, number)
            before = costs.get(stage.name, StageCost())
            costs[stage.name] = StageCost(
                seconds=before.seconds + spent.seconds, usage=before.usage + spent.usage
            )

        async def save() -> None:
            for place, state in by_place.items():
                if cells and state.answer:
                    state.answer = cells.finish(plan.positions(number)[place], state.answer)
            records = [_better(by_place.get(place), found) for place, found in enumerate(earlier)]
            await self._save(number, records, costs)

        async def step(name: str, work: Work) -> None:
            # Past the cutoff there is no time to tell Prefect.
            await (work() if runner.is_late else as_task(name, work, number))

        # Retrieve, predict and judge, threshold, write, analyze claims; again for follow-ups.
        for stage in schedule(runner.stages, states):
            await step(stage.name, partial(advance, stage))
        await step("save", save)

    def _is_to_redo(self, answer: Answer) -> bool:
        return answer.status == "failed" or bool(answer.gave_up and not self._settings.deadline)

    async def _save(self, number: int, records: list[Record], costs: dict[str, StageCost]) -> None:
        tally = Tally.of([answer for answer, _ in records], costs)
        if number in self._saved:
            tally += Tally(stages=self._saved[number].tally.stages)
        seconds, startup = self._seconds()
        summary = ShardSummary(tally=tally, run_seconds=seconds, startup_seconds=startup)
        if not self._is_reopened:
            await self._storage(self._store.reopen)
            self._is_reopened = True
        await self._storage(self._store.save_shard, number, Shard.of(records, summary))
        self._saved[number] = summary

    async def _finish(self, engine_busy: float) -> None:
        plan, profile = self._attempt.plan, self._method.profile
        await self._storage(self._store.merge, range(plan.shards))
        tally = self._tally = sum((summary.tally for summary in self._saved.values()), Tally())
        seconds, startup = self._seconds()
        manifest = Manifest(
            ragenta_version=__version__,
            input_path=plan.input_path,
            input_hash=plan.input_hash,
            settings=redact_values(self._settings.model_dump(mode="json")),
            models=plan.models,
            profile=profile if self._settings.method == "verified" and profile != "auto" else None,
            index=plan.index,
            counts={"questions": plan.questions}
            | tally.model_dump(include={"answered", "abstained", "failed"}),
            usage=tally.usage,
            stages=tally.stages,
            seconds=seconds,
            startup_seconds=startup,
            engine_busy=engine_busy,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        await self._storage(self._store.save_manifest, manifest)
        rows = summarise(redact(self._store.folder.location), manifest, tally)
        await summary_artifact(as_markdown(rows))

    def _seconds(self) -> tuple[float, float]:
        """Wall time and the start-up in it, over all attempts."""
        before, started = self._attempt.before, self._attempt.started
        return (
            before.seconds + time.monotonic() - started,
            before.startup_seconds + self._began - started,
        )

    async def _storage(self, action: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return await self._outages.retry(lambda: asyncio.to_thread(action, *arguments))


def _better(state: QuestionState | None, earlier: Record | None) -> Record:
    """A second try that fails does not replace an answer."""
    tries = [(state.answer, state.judgments) if state and state.answer else None, earlier]
    found = [each for each in tries if each]
    return next((each for each in found if each[0].status != "failed"), found[0])

"""Retrieval as Ray tasks. Searches that wait for a task go into it together."""

import asyncio
import functools
import pickle
import time
from collections.abc import Sequence
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ragenta.schemas.errors import FatalError, QuestionError, RagentaError, TransientError
from ragenta.schemas.questions import Hit
from ragenta.schemas.requests import Embed, Models, ReplyT, Request
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.schemas.settings.search import NamedIndex, ServiceSettings
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.workers.batching import deliver
from ragenta.workers.cluster.actor import adopt_import_path, portable
from ragenta.workers.cluster.outage import Patience
from ragenta.workers.cluster.pool import ReplicaPool
from ragenta.workers.cluster.replica import driver_import_path
from ragenta.workers.engines import EngineDeadError
from ragenta.workers.search.opening import full_path, named_index

_QUERIES_A_TASK = 64
_CORES_A_TASK, _MOST_TASKS = 4, 16
# Queries a second. With a smaller share of a rate limit, a full task would run into its timeout.
_LEAST_SHARE = 20

_Waiting = tuple[str, asyncio.Future[list[Hit]]]


class _EmbedderLostError(TransientError):
    pass


class RaySearch:
    """Make and use it on the session's loop."""

    def __init__(self, settings: Settings, state: str | None, pool: ReplicaPool) -> None:
        self._pool = pool
        self._patience = Patience(settings)
        self._timeout = settings.call_timeout
        self._options: dict[str, Any] = {}
        index = named_index(settings)
        cores = ray.cluster_resources().get("CPU", 0)
        if index.embedded and not index.embedded.startswith("s3://"):
            # The other nodes may not see this disk.
            here = ray.get_runtime_context().get_node_id()
            self._options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(here, soft=False)
            self._options["num_cpus"] = 0
            [node] = (node for node in ray.nodes() if node["NodeID"] == here)
            cores = node["Resources"].get("CPU", 0)
        tasks = min(_MOST_TASKS, max(1, int(cores) // _CORES_A_TASK))
        limit = min((each.queries_per_second for each in _services(index).values()), default=0)
        if limit:
            tasks = min(tasks, max(1, int(limit / _LEAST_SHARE)))
        self._seconds_a_query = tasks / limit if limit else 0
        self._free_tasks = asyncio.Semaphore(tasks)
        self._source = pickle.dumps((_for_workers(settings, tasks), state))
        self._import_path = driver_import_path()
        self._waiting: dict[int, list[_Waiting]] = {}
        self._batches: set[asyncio.Task[None]] = set()

    async def search(self, query: str, top_k: int, models: Models) -> list[Hit]:
        async def attempt() -> list[Hit]:
            while True:
                try:
                    return await self._submit(query, top_k)
                except _EmbedderLostError:
                    # Through the pool, which finds out whether this query is the cause.
                    await models.call(Embed((query,), "query"))

        return await self._patience.retry(attempt)

    def close(self) -> None:
        for batch in self._batches:
            batch.cancel()

    def _submit(self, query: str, top_k: int) -> asyncio.Future[list[Hit]]:
        if top_k not in self._waiting or len(self._waiting[top_k]) == _QUERIES_A_TASK:
            self._waiting[top_k] = []
            task = asyncio.create_task(self._serve(self._waiting[top_k], top_k))
            self._batches.add(task)
            task.add_done_callback(self._batches.discard)
        hits = asyncio.get_running_loop().create_future()
        self._waiting[top_k].append((query, hits))
        return hits

    async def _serve(self, batch: list[_Waiting], top_k: int) -> None:
        async with self._free_tasks:
            if self._waiting.get(top_k) is batch:
                del self._waiting[top_k]
            free_at = time.monotonic() + len(batch) * self._seconds_a_query
            outcomes: Sequence[list[Hit] | Exception]
            try:
                outcomes = await self._run_task([query for query, _ in batch], top_k)
            except Exception as error:
                outcomes = [portable(error, FatalError)] * len(batch)
            deliver(batch, outcomes)
            # The next task may go to a worker that knows nothing of this one's pace.
            await asyncio.sleep(free_at - time.monotonic())

    async def _run_task(self, queries: list[str], top_k: int) -> list[list[Hit] | QuestionError]:
        replica: Any = await self._pool.pick()
        task = _search.options(**self._options).remote(
            self._source, self._import_path, replica.actor, queries, top_k
        )
        try:
            async with asyncio.timeout(parse_duration(self._timeout)):
                outcome = await task
        except TimeoutError:
            ray.cancel(task, force=True)
            raise TransientError(f"A search took more than {self._timeout}.") from None
        except RayError:
            raise TransientError("A search task's process or node died.") from None
        if isinstance(outcome, RagentaError):
            raise outcome
        return outcome


def _services(index: NamedIndex) -> dict[str, ServiceSettings]:
    return {name: side for name, side in index if isinstance(side, ServiceSettings)}


def _for_workers(settings: Settings, tasks: int) -> Settings:
    """With a task's share of each rate limit, and no path that depends on this process."""
    index = named_index(settings)
    embedded = index.embedded and full_path(index.embedded)
    name = settings.index or embedded
    shares = {
        service: side.model_copy(update={"queries_per_second": side.queries_per_second / tasks})
        for service, side in _services(index).items()
    }
    indexes = {name: index.model_copy(update={"embedded": embedded, **shares})}
    return settings.model_copy(update={"corpus": None, "index": name, "indexes": indexes})


class _ActorModels:
    """Inside a task: the replica that the driver chose for it."""

    actor: Any = None

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        try:
            outcome = await self.actor.call.remote(request)
        except RayError:
            raise _EmbedderLostError from None
        if isinstance(outcome, RagentaError):
            raise _EmbedderLostError if isinstance(outcome, EngineDeadError) else outcome
        return outcome


@functools.lru_cache(maxsize=1)
def _open(source: bytes) -> tuple[HybridRetriever, _ActorModels]:
    """A worker keeps its connections from one task to the next."""
    settings, state = pickle.loads(source)
    models = _ActorModels()
    return HybridRetriever(settings, models, state), models


def _search_here(
    source: bytes, import_path: list[str], actor: Any, queries: list[str], top_k: int
) -> list[list[Hit] | QuestionError] | RagentaError:
    adopt_import_path(import_path)
    try:
        retriever, models = _open(source)
        models.actor = actor
        return asyncio.run(retriever.search_many(queries, top_k))
    except Exception as error:
        return portable(error, FatalError)


# Not a decorator: under its own name the function is sent by reference, and `_open` with it.
_search = ray.remote(num_cpus=0.5, max_retries=0)(_search_here)

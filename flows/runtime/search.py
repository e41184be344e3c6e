"""Retrieval as Ray tasks. Searches that wait for a task go into it together."""

import asyncio
import functools
import pickle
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
from ragenta.tasks.retrieval.hybrid import HybridRetriever, Search
from ragenta.workers.batching import Batcher
from ragenta.workers.cluster.actor import adopt_import_path, portable
from ragenta.workers.cluster.pool import ReplicaPool
from ragenta.workers.cluster.replica import driver_import_path
from ragenta.workers.engines import EngineDeadError
from ragenta.workers.retry import RetryPolicy
from ragenta.workers.search.opening import full_path, named_index
from ragenta.workers.search.rate_limiter import RateLimiter

_QUERIES_A_TASK = 64
_CORES_A_TASK, _MOST_TASKS = 4, 16
# Queries a second. With a smaller share of a rate limit, a full task would run into its timeout.
_LEAST_SHARE = 20


class _EmbedderLostError(TransientError):
    pass


class RaySearch:
    """Make and use it on the session's loop."""

    def __init__(self, settings: Settings, state: str | None, pool: ReplicaPool) -> None:
        self._pool = pool
        self._outages = RetryPolicy.for_outages(settings)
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
        limit = min((each.queries_per_second for each in index.services.values()), default=0)
        if limit:
            tasks = min(tasks, max(1, int(limit / _LEAST_SHARE)))
        # A task may go to a worker that knows nothing of the last one's pace.
        self._rate = RateLimiter(limit) if limit else None
        self._source = pickle.dumps((_for_workers(settings, tasks), state))
        self._import_path = driver_import_path()
        self._batches = Batcher(self._serve, _QUERIES_A_TASK, max_running=tasks)

    async def search(
        self, query: str, top_k: int, models: Models, within: Sequence[str] = ()
    ) -> list[Hit]:
        async def attempt() -> list[Hit]:
            while True:
                try:
                    return await self._batches.submit(Search(query, top_k, tuple(within)))
                except _EmbedderLostError:
                    # Through the pool, which finds out whether this query is the cause.
                    await models.call(Embed((query,), "query"))

        return await self._outages.retry(attempt)

    def close(self) -> None:
        self._batches.close()

    async def _serve(self, batch: list[Search]) -> list[list[Hit] | QuestionError]:
        if self._rate:
            await asyncio.to_thread(self._rate.wait, len(batch))
        try:
            return await self._run_task(batch)
        except Exception as error:
            raise portable(error, FatalError) from None

    async def _run_task(self, batch: list[Search]) -> list[list[Hit] | QuestionError]:
        replica: Any = await self._pool.pick()
        task = _search.options(**self._options).remote(
            self._source, self._import_path, replica.actor, batch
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


def _for_workers(settings: Settings, tasks: int) -> Settings:
    """With a task's share of each rate limit, and no path that depends on this process."""
    index = named_index(settings)
    embedded = index.embedded and full_path(index.embedded)
    name = settings.index or embedded
    shares = {
        service: side.model_copy(update={"queries_per_second": side.queries_per_second / tasks})
        for service, side in index.services.items()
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
    source: bytes, import_path: list[str], actor: Any, batch: list[Search]
) -> list[list[Hit] | QuestionError] | RagentaError:
    adopt_import_path(import_path)
    try:
        retriever, models = _open(source)
        models.actor = actor
        return asyncio.run(retriever.search_batch(batch))
    except Exception as error:
        return portable(error, FatalError)


# Not a decorator: under its own name the function is sent by reference, and `_open` with it.
_search = ray.remote(num_cpus=0.5, max_retries=0)(_search_here)

"""Spreads model calls over replicas, replaces the dead, and finds a question that kills them.

A call whose replica is lost is sent again. One that has been through two losses makes its
question a suspect. Suspects then take turns at having the replicas to themselves, and the one
that loses a replica in its own turn fails.
"""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from ragenta.schemas.errors import FatalError, QuestionError, RagentaError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import ReplyT, Request
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.workers.budget import Budget
from ragenta.workers.retry import RetryPolicy
from ragenta.workers.storage.redaction import describe

_log = logging.getLogger("ragenta")
_LOSSES_TO_SUSPECT = 2
# A model that has never loaded here is unlikely to on the tenth try.
_RESTARTS_BEFORE_FIRST_START = 2
_ROUTES_KEPT = 50_000


class ReplicaLostError(Exception):
    """Its message completes "A replica was lost: …"."""


class Replica(Protocol):
    """Every coroutine raises `ReplicaLostError` once the replica is gone."""

    busy_seconds: float

    @property
    def load(self) -> int: ...

    async def start(self) -> None: ...

    async def serve(self) -> None: ...

    async def call(self, request: Request[Any]) -> Any: ...

    async def identities(self) -> dict[str, ModelIdentity]: ...

    def stop(self, cause: str) -> None: ...


class Asker:
    """The `Models` of one question."""

    def __init__(self, pool: "ReplicaPool", budget: Budget | None = None) -> None:
        self._pool, self._budget = pool, budget
        # Once set, the question's further calls fail with it.
        self.verdict: str | None = None

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        call = partial(self._pool.call, request, self)
        return await (self._budget.spend(request, call) if self._budget else call())


class ReplicaPool:
    def __init__(self, settings: Settings, size: int, launch: Callable[[], Replica]) -> None:
        self.failure: RagentaError | None = None
        self._settings = settings
        self._outages = RetryPolicy.for_outages(settings)
        self._launch = launch
        self._ready: list[Replica] = []
        self._routes: OrderedDict[str, Replica] = OrderedDict()
        # In order of their turns, with the number of each one's calls that are still suspect.
        self._suspects: dict[Asker, int] = {}
        self._at_replicas: Counter[Asker] = Counter()
        self._changed = asyncio.Event()
        self._restarts = 0
        self._has_started = False
        self._past_busy_seconds = 0.0
        self._keepers: list[asyncio.Task[None]] = []
        self._size = 0
        self.grow(size)

    def grow(self, size: int) -> None:
        self._keepers += [asyncio.create_task(self._keep_one()) for _ in range(self._size, size)]
        self._size = max(self._size, size)

    @property
    def size(self) -> int:
        """At least one, also before the replicas are placed."""
        return max(1, self._size)

    @property
    def ready(self) -> int:
        return len(self._ready)

    async def call(self, request: Request[ReplyT], asker: Asker | None = None) -> ReplyT:
        asker = asker or Asker(self)
        return await self._outages.retry(lambda: self._call(request, asker))

    async def pick(self, key: str = "") -> Replica:
        """The least loaded replica, or the one that has `key` in its prefix cache."""
        await self._until_ready()
        idlest = min(self._ready, key=lambda replica: replica.load)
        if not key or self.size == 1:
            return idlest
        replica = self._routes.pop(key, idlest)
        # A prefix that most questions share must not leave the other replicas idle.
        if replica not in self._ready or replica.load > 2 * idlest.load + 32:
            replica = idlest
        self._routes[key] = replica
        if len(self._routes) > _ROUTES_KEPT:
            self._routes.popitem(last=False)
        return replica

    async def identities(self) -> dict[str, ModelIdentity]:
        while True:
            with suppress(ReplicaLostError):
                return await (await self.pick()).identities()
            await asyncio.sleep(0.1)

    def busy_seconds(self) -> float:
        return self._past_busy_seconds + sum(replica.busy_seconds for replica in self._ready)

    def note_progress(self) -> None:
        """Work was saved, so earlier losses no longer count against `max_restarts`."""
        self._restarts = 0

    async def close(self) -> None:
        self._fail(FatalError("The models have been unloaded."))
        await asyncio.gather(*self._keepers, return_exceptions=True)

    async def _call(self, request: Request[ReplyT], asker: Asker) -> ReplyT:
        losses = 0
        try:
            while True:
                replica = await self._admit(asker, getattr(request, "prefix_key", ""))
                is_own_turn = bool(self._suspects)
                try:
                    return await self._send(request, asker, replica)
                except ReplicaLostError as loss:
                    losses += 1
                    if losses == _LOSSES_TO_SUSPECT:
                        self._suspects[asker] = self._suspects.get(asker, 0) + 1
                    if is_own_turn and losses > _LOSSES_TO_SUSPECT:
                        asker.verdict = (
                            f"A replica was lost each time it got this question: {loss}."
                        )
        finally:
            if losses >= _LOSSES_TO_SUSPECT:
                self._suspects[asker] -= 1
                if not self._suspects[asker]:
                    del self._suspects[asker]
                    self._announce()

    async def _send(self, request: Request[ReplyT], asker: Asker, replica: Replica) -> ReplyT:
        self._at_replicas[asker] += 1
        try:
            return await replica.call(request)
        finally:
            self._at_replicas[asker] -= 1
            if not self._at_replicas[asker]:
                del self._at_replicas[asker]
                if self._suspects:
                    self._announce()

    async def _admit(self, asker: Asker, key: str) -> Replica:
        while not asker.verdict:
            replica = await self.pick(key)
            if not self._suspects:
                return replica
            if next(iter(self._suspects)) is asker and self._at_replicas.keys() <= {asker}:
                return replica
            await self._changed.wait()
        raise QuestionError(asker.verdict)

    async def _until_ready(self) -> None:
        if not self._ready and not self.failure:
            limit = self._settings.start_timeout
            try:
                async with asyncio.timeout(parse_duration(limit)):
                    while not self._ready and not self.failure:
                        await self._changed.wait()
            except TimeoutError:
                self._fail(FatalError(f"No replica was ready after {limit} (start_timeout)."))
        if self.failure:
            raise type(self.failure)(str(self.failure))

    async def _keep_one(self) -> None:
        while not self.failure:
            try:
                await self._live(self._launch())
            except ReplicaLostError as loss:
                self._count(loss)
            except RagentaError as error:
                # Once work has begun, it is too late to call anything refused.
                self._fail(FatalError(str(error)) if self._has_started else error)
            except Exception as error:
                self._fail(FatalError(f"Cannot start a replica. {describe(error)}"))

    async def _live(self, replica: Replica) -> None:
        cause = "it was stopped"
        try:
            await replica.start()
            self._has_started = True
            self._ready.append(replica)
            self._announce()
            await replica.serve()
        except ReplicaLostError as loss:
            cause = str(loss)
            raise
        finally:
            if replica in self._ready:
                self._ready.remove(replica)
                self._past_busy_seconds += replica.busy_seconds
            replica.stop(cause)

    def _count(self, loss: ReplicaLostError) -> None:
        allowed = self._settings.max_restarts
        if not self._has_started:
            allowed = min(allowed, _RESTARTS_BEFORE_FIRST_START)
        # A lost node or a deadly question can take all replicas at once.
        if self._restarts >= allowed * self.size:
            doing = "" if self._has_started else " while loading the models"
            self._fail(
                FatalError(
                    f"Gave up after {self._restarts} restarts. A replica was lost{doing}: {loss}."
                )
            )
        else:
            self._restarts += 1
            _log.warning("A replica was lost: %s. Starting another.", loss)

    def _fail(self, error: RagentaError) -> None:
        self.failure = self.failure or error
        self._announce()
        for keeper in self._keepers:
            keeper.cancel()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

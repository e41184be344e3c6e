"""The driver's end of one model actor: batches its calls, and notices when it is gone."""

import asyncio
import itertools
import os
import sys
import time
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError

from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Request
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.workers.batching import Batcher
from ragenta.workers.cluster.actor import Launch, ModelActor, Replies
from ragenta.workers.cluster.placement import Placement
from ragenta.workers.cluster.pool import ReplicaLostError
from ragenta.workers.engines import EngineDeadError


def driver_import_path() -> list[str]:
    return [os.path.realpath(entry) for entry in sys.path]


class RayReplica:
    def __init__(self, settings: Settings, placement: Placement) -> None:
        self._settings = settings
        self._launch = Launch(
            settings,
            placement.neighbours,
            os.environ.get("OMP_NUM_THREADS"),
            driver_import_path(),
            str(Path.cwd()),
        )
        self.actor = ModelActor.options(  # type: ignore[attr-defined]
            # Next to nothing, so that search tasks still get a core; but not none, which
            # would let Ray use a head node that offers no CPU.
            num_cpus=0.001,
            num_gpus=placement.gpus,
            scheduling_strategy="SPREAD",
        ).remote()
        self.busy_seconds = 0.0
        self._numbers = itertools.count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        # A request by its number, or None for one that is no longer wanted.
        self._outbox: Batcher[tuple[int, Request[Any] | None], None] = Batcher(self._send)
        self._silent_since = 0.0
        self._loss: str | None = None

    @property
    def load(self) -> int:
        return len(self._pending)

    async def start(self) -> None:
        if error := await _result(self.actor.start.remote(self._launch)):
            raise error

    async def identities(self) -> dict[str, ModelIdentity]:
        return await _result(self.actor.identities.remote())

    async def call(self, request: Request[Any]) -> Any:
        if self._loss:
            raise ReplicaLostError(self._loss)
        if not self._pending:
            self._silent_since = time.monotonic()
        number = next(self._numbers)
        self._pending[number] = asyncio.get_running_loop().create_future()
        try:
            await self._outbox.submit((number, request))
            outcome = await self._pending[number]
        except asyncio.CancelledError:
            self._outbox.submit((number, None))
            raise
        finally:
            del self._pending[number]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def serve(self) -> None:
        """Hands out replies until the replica is lost."""
        while True:
            replies = await self._collect()
            self.busy_seconds, self._silent_since = replies.busy_seconds, time.monotonic()
            death = None
            for number, outcome in replies.outcomes.items():
                if isinstance(outcome, EngineDeadError):
                    death = outcome
                elif (reply := self._pending.get(number)) and not reply.done():
                    reply.set_result(outcome)
            if death:
                raise ReplicaLostError(f"its engine died: {str(death).rstrip('.')}")

    def stop(self, cause: str) -> None:
        self._loss = cause
        for reply in self._pending.values():
            if not reply.done():
                reply.set_result(ReplicaLostError(cause))
        ray.kill(self.actor)

    async def _collect(self) -> Replies:
        limit = parse_duration(self._settings.call_timeout)
        replies = asyncio.wrap_future(self.actor.collect.remote().future())
        try:
            while not (await asyncio.wait([replies], timeout=min(1, limit)))[0]:
                if self._pending and time.monotonic() - self._silent_since > limit:
                    raise ReplicaLostError(f"it was silent for {self._settings.call_timeout}")
        finally:
            replies.cancel()
        return await _result(replies)

    async def _send(self, requests: list[tuple[int, Request[Any] | None]]) -> list[None]:
        if not self._loss:
            self.actor.submit.remote(dict(requests))
        return [None] * len(requests)


async def _result(reference: Any) -> Any:
    try:
        return await reference
    except OutOfMemoryError:
        raise ReplicaLostError("its node ran out of memory") from None
    except RayError:
        raise ReplicaLostError("its process or node died") from None

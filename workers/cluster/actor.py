"""The Ray actor around one `ModelHost`.

Requests arrive in batches, and replies leave as they are ready, so that a long generation
never holds back the short ones that came with it.
"""

import asyncio
import gc
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray

from ragenta.schemas.errors import FatalError, QuestionError, RagentaError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Request
from ragenta.schemas.settings import Settings
from ragenta.workers.cluster.internals import container_cores
from ragenta.workers.storage.redaction import describe, redact


@dataclass(frozen=True)
class Launch:
    settings: Settings
    neighbours: int
    # The user's OMP_NUM_THREADS, if any.
    threads: str | None
    # The driver's, so that a plugin that it can import is found here too.
    import_path: list[str]
    # Also the driver's: a model or the cache may be given as a relative path.
    working_folder: str


@dataclass(frozen=True)
class Replies:
    # By request number: a reply, or a `RagentaError`.
    outcomes: dict[int, Any]
    busy_seconds: float


def adopt_import_path(import_path: list[str]) -> None:
    sys.path += [entry for entry in import_path if entry not in sys.path]


def portable(error: Exception, kind: type[RagentaError]) -> RagentaError:
    """An error that the driver can unpickle and show. One of a library's becomes a `kind`."""
    if not isinstance(error, RagentaError):
        return kind(describe(error))
    error.args = (redact(str(error)),)
    return error


@ray.remote(max_concurrency=1000)
class ModelActor:
    def __init__(self) -> None:
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._outcomes: dict[int, Any] = {}

    async def start(self, launch: Launch) -> RagentaError | None:
        self._has_outcomes = asyncio.Event()
        # At Python's default of 700, the collector keeps walking all that torch has loaded.
        gc.set_threshold(50_000)
        adopt_import_path(launch.import_path)
        with suppress(OSError):
            os.chdir(launch.working_folder)
        # Ray has set this to 1, and torch reads it when it is first imported.
        cores = min(container_cores(), _usable_cores())
        os.environ["OMP_NUM_THREADS"] = launch.threads or str(max(1, cores // launch.neighbours))
        from ragenta.workers.host import ModelHost

        try:
            self._host = await ModelHost.start(launch.settings)
        except Exception as error:
            return portable(error, FatalError)
        return None

    async def call(self, request: Request[Any]) -> Any:
        try:
            return await self._host.call(request)
        except Exception as error:
            return portable(error, QuestionError)

    async def submit(self, requests: dict[int, Request[Any] | None]) -> None:
        """None withdraws the request of that number."""
        for number, request in requests.items():
            if request is not None:
                self._tasks[number] = asyncio.create_task(self._serve(number, request))
            elif task := self._tasks.pop(number, None):
                task.cancel()

    async def collect(self) -> Replies:
        """Waits until there is at least one."""
        await self._has_outcomes.wait()
        self._has_outcomes.clear()
        outcomes, self._outcomes = self._outcomes, {}
        return Replies(outcomes, self._host.busy_seconds())

    async def identities(self) -> dict[str, ModelIdentity]:
        return self._host.identities()

    async def _serve(self, number: int, request: Request[Any]) -> None:
        try:
            outcome = await self._host.call(request)
        except Exception as error:
            outcome = portable(error, QuestionError)
        except SystemExit:
            # In a task it would stop the event loop, and leave the process up but deaf.
            os._exit(1)
        self._tasks.pop(number, None)
        self._outcomes[number] = outcome
        self._has_outcomes.set()


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

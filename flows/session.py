"""Prefect, Ray and the loaded models, started together and kept for any number of runs."""

import asyncio
import os
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ragenta.schemas.errors import FatalError, InputError, RagentaError
from ragenta.schemas.requests import ReplyT, Request
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.engine import EngineSettings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.cluster import internals, loop
from ragenta.workers.cluster.prefect_server import temporary_server
from ragenta.workers.encoders import ROLES
from ragenta.workers.logs import is_verbose
from ragenta.workers.storage.redaction import describe, redact

if TYPE_CHECKING:
    from ragenta.workers.cluster.ray_pool import RayPool

ResultT = TypeVar("ResultT")

# A run in which one of these differs gets new replicas.
_REPLICA_SETTINGS = {
    *EngineSettings.model_fields,
    *("query_prefix", "passage_prefix"),
    *ROLES.values(),
    *("replicas", "max_restarts", "start_timeout", "call_timeout", "outage_limit"),
}


class Session:
    """`with Session(settings) as session:` returns while Prefect and the models still start.

    Flows that are called inside the block use the session's Prefect server. The session is
    itself a `Models`, from any event loop.
    """

    def __init__(self, settings: Settings, needs_prefect: bool = True) -> None:
        """Without `needs_prefect`, Prefect is used only where the user has a server."""
        self.settings = settings
        self.has_prefect = needs_prefect
        self.ray_address = settings.ray_address or os.environ.get("RAY_ADDRESS") or None
        self._exits = ExitStack()
        self._prefect_settings: dict[Any, Any] = {}
        self._pool: RayPool | None = None
        self._is_connected = False
        self._switching = asyncio.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            exits.callback(lambda: loop.wait(self._stop_ray()))
            # The models take longest and wait for Ray, so Prefect must not slow Ray's start.
            # The first use tries again and raises, where a backfill can record the error.
            with suppress(RagentaError):
                loop.wait(self.pool())
            self._start_prefect(exits)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def models(self) -> Self:
        return self

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        return await asyncio.wrap_future(loop.start(self._call(request)))

    def run(self, work: Coroutine[Any, Any, ResultT]) -> ResultT:
        """Run a coroutine, such as an async flow, on the loop that the replicas are served by."""
        with self._prefect_context():
            return loop.wait(work)

    async def pool(self, settings: Settings | None = None, resumed: str | None = None) -> "RayPool":
        """Replicas for these settings, perhaps still loading. Await it inside `run`.

        `resumed` is the default model that an earlier attempt of the run got on a GPU.
        """
        async with self._switching:
            if settings and self._pool and not self._serves(self._pool, settings, resumed):
                await self._pool.close()
                self._pool = None
            if self._pool is None:
                self.settings = settings or self.settings
                self._pool = self._start_replicas(resumed)
            return self._pool

    async def prefect_ready(self) -> None:
        from prefect.client.orchestration import get_client

        async with get_client() as client:
            if error := await client.api_healthcheck():
                url = redact(str(client.api_url))
                raise InputError(f"Cannot reach the Prefect server at {url}. {describe(error)}")

    async def _call(self, request: Request[ReplyT]) -> ReplyT:
        return await (await self.pool()).call(request)

    def _serves(self, pool: "RayPool", settings: Settings, resumed: str | None) -> bool:
        is_same = all(
            getattr(settings, name) == getattr(self.settings, name) for name in _REPLICA_SETTINGS
        )
        has_model = resumed in (pool.resumed, pool.model) if resumed else not pool.resumed
        return is_same and has_model and not pool.failure

    def _start_replicas(self, resumed: str | None) -> "RayPool":
        from ragenta.workers.cluster import connection
        from ragenta.workers.cluster.ray_pool import RayPool

        if not self._is_connected:
            connection.connect(self.ray_address)
            self._is_connected = True
        return RayPool(self.settings, with_preload, self.ray_address is not None, resumed)

    async def _stop_ray(self) -> None:
        async with self._switching:
            has_failed = bool(self._pool and isinstance(self._pool.failure, FatalError))
            if self._pool:
                await self._pool.close()
            if self._is_connected:
                from ragenta.workers.cluster import connection

                connection.disconnect(keep_logs=has_failed)
            self._pool, self._is_connected = None, False

    def _start_prefect(self, exits: ExitStack) -> None:
        from prefect.settings import get_current_settings

        has_server = bool(get_current_settings().api.url)
        self.has_prefect |= has_server
        if not self.has_prefect:
            return
        if not has_server:
            url = exits.enter_context(temporary_server())
            self._prefect_settings = {"api.url": url, "logging.to_api.enabled": False}
            exits.enter_context(_without_proxy("127.0.0.1"))
        context = self._prefect_context()
        context.__enter__()
        exits.callback(_leave, context)
        exits.enter_context(internals.prefect_logging(to_terminal=is_verbose()))
        # Nobody will look at a temporary server's last events.
        seconds = 1 if self._prefect_settings else 30
        exits.callback(lambda: loop.wait(internals.send_last_prefect_events(seconds)))

    @contextmanager
    def _prefect_context(self) -> Iterator[None]:
        from prefect.settings import temporary_settings

        with temporary_settings(self._prefect_settings):
            yield


def _leave(context: Any) -> None:
    # A notebook may close the session from another cell, whose context variables are its own.
    with suppress(ValueError):
        context.__exit__(None, None, None)


@contextmanager
def _without_proxy(host: str) -> Iterator[None]:
    before = os.environ.get("no_proxy")
    listed = before or os.environ.get("NO_PROXY")
    if listed != "*":
        os.environ["no_proxy"] = f"{listed},{host}" if listed else host
    try:
        yield
    finally:
        os.environ.pop("no_proxy", None)
        os.environ.update({} if before is None else {"no_proxy": before})

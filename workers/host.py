"""One replica: every model of a run, behind the result cache."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

from ragenta.schemas.errors import FatalError, QuestionError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import (
    Embed,
    Generate,
    Generation,
    Identify,
    ReplyT,
    Request,
    ScoreYesNo,
    YesNoScore,
)
from ragenta.schemas.settings import Settings
from ragenta.workers.batching import Batcher
from ragenta.workers.busy import BUSY
from ragenta.workers.cache import ResultCache, as_cache_hit
from ragenta.workers.encoders import ROLES, Encoders
from ragenta.workers.engines import (
    Engine,
    EngineDeadError,
    active_agents,
    agent_models,
    engine_class,
)
from ragenta.workers.engines.compute import compute
from ragenta.workers.engines.defaults import for_hardware
from ragenta.workers.hardware import usable_gpus

__all__ = ["EngineDeadError", "ModelHost"]

# Enough to fill an encoder's batches, and few enough that a language model soon has its turn.
_ENCODER_REQUESTS = 64


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Any]
    callers: int = 0


class ModelHost:
    """Implements `Models`. Use it from the event loop that started it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._agent_models = agent_models(settings)
        self._cache = ResultCache(settings)
        self._engines: dict[str, Engine] = {}
        self._encoders = Encoders(settings)
        self._encoder_identities: dict[str, ModelIdentity] = {}
        self._encoder_batches: Batcher[Request[Any], Any] = Batcher(
            partial(compute, self._run_encoders), _ENCODER_REQUESTS, max_running=1
        )
        self._loading: dict[object, asyncio.Task[Any]] = {}
        self._flights: dict[str, _Flight] = {}
        self._has_gpu = bool(usable_gpus(settings).cards)
        self._busy_before = BUSY.seconds

    @classmethod
    async def start(cls, settings: Settings) -> Self:
        """Load the models in `settings.preload`. Anything else loads on first use."""
        settings = for_hardware(settings, await asyncio.to_thread(usable_gpus, settings))
        host = cls(settings)
        try:
            await host._cache.check()
            # Encoders go first, because vLLM takes a share of whatever GPU memory is left.
            await compute(host._encoders.preload)
            for agent in active_agents(settings):
                await host._engine(host._agent_models[agent])
        except BaseException:
            await host.close()
            raise
        return host

    async def call(self, request: Request[ReplyT]) -> ReplyT:
        if isinstance(request, Identify):
            return cast(ReplyT, await self._identity(request.role))
        if isinstance(request, Embed) and request.kind == "passage":
            # The index keeps these.
            return await self._work(request)
        role = request.agent if isinstance(request, Generate | ScoreYesNo) else ROLES[type(request)]
        key = self._cache.key(await self._identity(role), request)
        joined = key in self._flights
        if not joined:
            self._flights[key] = _Flight(asyncio.create_task(self._reply(key, request)))
        flight = self._flights[key]
        flight.callers += 1
        try:
            reply = await asyncio.shield(flight.task)
        finally:
            flight.callers -= 1
            if not flight.callers:
                del self._flights[key]
                flight.task.cancel()
        return as_cache_hit(reply) if joined else reply

    def identities(self) -> dict[str, ModelIdentity]:
        """The loaded models, by agent or encoder role."""
        agents: dict[str, ModelIdentity] = {
            agent: self._engines[model].identity
            for agent, model in self._agent_models.items()
            if model in self._engines
        }
        return agents | self._encoders.identities()

    def busy_seconds(self) -> float:
        """For how long a model has had work, in all."""
        return BUSY.seconds - self._busy_before

    async def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
        while self._engines:
            await self._engines.popitem()[1].close()

    async def _identity(self, role: Any) -> ModelIdentity:
        if role in self._agent_models:
            return (await self._engine(self._agent_models[role])).identity
        if role not in self._encoder_identities:
            self._encoder_identities[role] = await self._load_once(
                ("encoder", role), lambda: compute(self._encoders.identity, role)
            )
        return self._encoder_identities[role]

    async def _engine(self, model: str) -> Engine:
        if model not in self._engines:
            await self._load_once(model, lambda: self._start_engine(model))
        return self._engines[model]

    async def _start_engine(self, model: str) -> None:
        # Not beside an encoder's load: transformers cannot be imported by two threads at once.
        engine = (await compute(engine_class, model, self._settings))(model, self._settings)
        await engine.start()
        if server := self._settings.server_for(model):
            engine.identity = await self._cache.recognise(engine.identity, server.base_url)
        self._engines[model] = engine

    async def _load_once(self, name: object, load: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(load())
            # Forgotten when it ends, so that a load that failed can be tried again.
            self._loading[name].add_done_callback(lambda _: self._loading.pop(name))
        return await asyncio.shield(self._loading[name])

    async def _reply(self, key: str, request: Request[Any]) -> Any:
        reply = await self._cache.get(key, request)
        if reply is None:
            reply = await self._work(request)
            await self._cache.put(key, request, reply)
        return reply

    async def _ask_model(self, request: Request[Any]) -> Any:
        if not isinstance(request, Generate | ScoreYesNo):
            return await self._encoder_batches.submit(request)
        model = self._agent_models[request.agent]
        reply: Generation | YesNoScore
        if isinstance(request, Generate):
            reply = await self._engines[model].generate(request)
            if not reply.text.strip():
                raise QuestionError(f"The {request.agent}'s model gave an empty reply.")
        else:
            reply = await self._engines[model].score(request)
            if not math.isfinite(reply.value):
                raise QuestionError("The model's Yes and No probabilities are not numbers.")
        if price := self._settings.prices.get(model):
            return replace(reply, usage=replace(reply.usage, cost=price.of(reply.usage)))
        return reply

    async def _work(self, request: Request[Any]) -> Any:
        # On a GPU the encoders time their own passes, and so leave out their work on the CPU.
        times_itself = self._has_gpu and not isinstance(request, Generate | ScoreYesNo)
        with nullcontext() if times_itself else BUSY:
            return await self._ask_model(request)

    def _run_encoders(self, requests: list[Request[Any]]) -> list[Any]:
        try:
            return self._encoders.run(requests)
        except Exception as error:
            if len(requests) == 1 or isinstance(error, FatalError):
                return [error] * len(requests)
        # One bad request must not fail those that shared its batch.
        return [self._run_encoders([request])[0] for request in requests]

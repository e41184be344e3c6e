"""Stops a run before its language models cost more than `max_cost`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ragenta.schemas.errors import FatalError
from ragenta.schemas.requests import Generate, ReplyT, Request, ScoreYesNo, Usage
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import agent_models

# Both err on the dear side: prose has about four bytes a token.
_BYTES_A_TOKEN, _OTHER_TOKENS = 2, 64


class Budget:
    """A call starts only if the most that it and all open calls should cost is still left."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_cost
        models = agent_models(settings)
        self._prices = {agent: settings.prices.get(model) for agent, model in models.items()}
        self._spent = 0.0
        self._reserved: list[float] = []
        # By agent. Only a paid call shows how much a model thinks.
        self._dearest: dict[str, float] = {}
        self._turn = asyncio.Lock()
        self._settled = asyncio.Event()

    async def spend(self, request: Request[ReplyT], call: Callable[[], Awaitable[Any]]) -> ReplyT:
        if self._limit is None or not isinstance(request, Generate | ScoreYesNo):
            return await call()
        price, agent = self._prices[request.agent], request.agent
        if not price or not (price.input or price.output):
            return await call()
        size = sum(len(message.content.encode()) for message in request.messages)
        written = request.max_tokens if isinstance(request, Generate) else 16
        expected = price.of(Usage(1, size // _BYTES_A_TOKEN + _OTHER_TOKENS, 0, written))
        async with self._turn:
            while True:
                most = max(expected, self._dearest.get(agent, 0))
                fits = self._spent + sum(self._reserved) + most <= self._limit
                if fits and (agent in self._dearest or not self._reserved):
                    break
                if not self._reserved:
                    raise FatalError(
                        f"Stopped before spending more than {self._limit:g} (max_cost), "
                        f"having spent {self._spent:.4g}."
                    )
                self._settled.clear()
                await self._settled.wait()
            self._reserved.append(most)
        # A call that fails or is given up may have been billed.
        cost = most
        try:
            reply = await call()
            if cost := reply.usage.cost:
                self._dearest[agent] = max(cost, self._dearest.get(agent, 0))
            return reply
        finally:
            self._spent += cost
            self._reserved.remove(most)
            self._settled.set()

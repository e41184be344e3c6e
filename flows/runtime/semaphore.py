"""Bounds the questions at the models, and serves the oldest shard first."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PrioritySemaphore:
    """A semaphore with priorities.

    Without it a Judge call would queue behind every other question's Predictor calls, long
    enough for its passage to leave the prefix cache, and all shards would finish at once.
    """

    def __init__(self, places: int) -> None:
        self._places = places
        self._inside = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def resize(self, places: int) -> None:
        self._places = places
        self._admit()

    @asynccontextmanager
    async def enter(self, priority: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._inside -= 1
                self._admit()

    def _admit(self) -> None:
        while self._waiting and self._inside < self._places:
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._inside += 1
                turn.set_result(None)

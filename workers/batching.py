"""Turns calls that are made at the same time into one call with a list."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Batcher(Generic[ItemT, ResultT]):
    """`process` returns a result or an exception for each item. If it raises, all items do.

    Whatever arrives while `max_running` batches run makes the next. An item whose caller has
    given up by then is left out.
    """

    def __init__(
        self,
        process: Callable[[list[ItemT]], Awaitable[Sequence[ResultT | BaseException]]],
        max_size: float = math.inf,
        max_running: float = math.inf,
    ) -> None:
        self._process, self._max_size, self._max_running = process, max_size, max_running
        self._waiting: deque[tuple[ItemT, asyncio.Future[ResultT]]] = deque()
        self._running: set[asyncio.Task[None]] = set()

    def submit(self, item: ItemT) -> asyncio.Future[ResultT]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._start_batches)
        result: asyncio.Future[ResultT] = loop.create_future()
        self._waiting.append((item, result))
        return result

    def close(self) -> None:
        self._waiting.clear()
        for task in self._running:
            task.cancel()

    def _start_batches(self, finished: asyncio.Task[None] | None = None) -> None:
        self._running.discard(finished)
        while self._waiting and len(self._running) < self._max_running:
            size = int(min(len(self._waiting), self._max_size))
            taken = [self._waiting.popleft() for _ in range(size)]
            if batch := [(item, result) for item, result in taken if not result.done()]:
                task = asyncio.create_task(self._run(batch))
                self._running.add(task)
                task.add_done_callback(self._start_batches)

    async def _run(self, batch: list[tuple[ItemT, asyncio.Future[ResultT]]]) -> None:
        try:
            outcomes = await self._process([item for item, _ in batch])
        except Exception as error:
            outcomes = [error] * len(batch)
        for (_, result), outcome in zip(batch, outcomes, strict=True):
            if result.done():
                continue
            if isinstance(outcome, BaseException):
                result.set_exception(outcome)
            else:
                result.set_result(outcome)

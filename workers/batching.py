"""Turns calls that are made at the same time into one call with a list."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Batcher(Generic[ItemT, ResultT]):
    """`process` returns a result or an exception for each item. If it raises, all items do."""

    def __init__(
        self,
        process: Callable[[list[ItemT]], Awaitable[Sequence[ResultT | BaseException]]],
        max_size: int,
    ) -> None:
        self._process = process
        self._max_size = max_size
        self._waiting: list[tuple[ItemT, asyncio.Future[ResultT]]] = []
        self._running: set[asyncio.Task[None]] = set()

    async def submit(self, item: ItemT) -> ResultT:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        result: asyncio.Future[ResultT] = loop.create_future()
        self._waiting.append((item, result))
        return await result

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for start in range(0, len(waiting), self._max_size):
            task = asyncio.create_task(self._run(waiting[start : start + self._max_size]))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _run(self, batch: list[tuple[ItemT, asyncio.Future[ResultT]]]) -> None:
        try:
            outcomes = await self._process([item for item, _ in batch])
        except Exception as error:
            outcomes = [error] * len(batch)
        deliver(batch, outcomes)


def deliver(batch: Sequence[tuple[Any, asyncio.Future[Any]]], outcomes: Sequence[Any]) -> None:
    """Hand each caller that still waits its result or its exception."""
    for (_, result), outcome in zip(batch, outcomes, strict=True):
        if result.done():
            continue
        if isinstance(outcome, BaseException):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)

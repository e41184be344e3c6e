"""One event loop in a thread of its own, so that callers may have a running loop themselves.

The thread lasts as long as the process, because Linux ends Ray's processes with the thread
that started them.
"""

import asyncio
import concurrent.futures
import functools
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

ResultT = TypeVar("ResultT")

_SECONDS_TO_WIND_DOWN = 15


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ragenta", daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, ResultT]) -> concurrent.futures.Future[ResultT]:
    """The coroutine sees the caller's context variables, and so its Prefect flow."""
    return asyncio.run_coroutine_threadsafe(work, _loop())


def wait(work: Coroutine[Any, Any, ResultT]) -> ResultT:
    """On Ctrl-C, cancel the coroutine and let it clean up."""
    ended = threading.Event()

    async def watched() -> ResultT:
        try:
            return await work
        finally:
            ended.set()

    future = start(watched())
    try:
        # A signal that reaches another thread is noticed only when this one wakes.
        while not ended.wait(0.2):
            pass
        return future.result()
    finally:
        if not ended.is_set():
            future.cancel()
            ended.wait(_SECONDS_TO_WIND_DOWN)


async def together(*work: Coroutine[Any, Any, Any]) -> None:
    """Run all. The first error cancels the rest and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for each in work:
                group.create_task(each)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None

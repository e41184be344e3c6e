"""Shares out independent pieces of torch work among a CPU's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

# A tenth of a small model's pass is Python, so more streams would wait for its lock.
_MOST_STREAMS = 4


def side_by_side(work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """The result for each item, in order. Put the largest first, so that the streams end together.

    Two passes on a core each take two thirds of the time of the same two on both cores in turn.
    """
    cores = torch.get_num_threads()
    streams = min(cores, len(items), _MOST_STREAMS)
    if streams < 2:
        return list(map(work, items))
    try:
        with ThreadPoolExecutor(streams, initializer=_use, initargs=(cores // streams,)) as pool:
            return list(pool.map(work, items))
    finally:
        # Torch starts each new thread with the number that was set last.
        torch.set_num_threads(cores)


def _use(cores: int) -> None:
    # A thread's first call resets its number, so that call must come before ours.
    torch.get_num_threads()
    torch.set_num_threads(cores)

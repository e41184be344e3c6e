"""Waiting out a service that is down."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ragenta.schemas.errors import FatalError, TransientError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.workers.storage.redaction import redact

ResultT = TypeVar("ResultT")

_log = logging.getLogger("ragenta")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0
_SECONDS_BETWEEN_NOTICES = 30


class Patience:
    def __init__(self, settings: Settings) -> None:
        self._limit = settings.outage_limit
        self._next_notice = 0.0

    async def retry(self, attempt: Callable[[], Awaitable[ResultT]]) -> ResultT:
        """Repeat on `TransientError` until the limit, and then stop the run."""
        give_up, pause = None, _FIRST_PAUSE
        while True:
            try:
                return await attempt()
            except TransientError as error:
                now, cause = time.monotonic(), redact(str(error))
            give_up = give_up or now + parse_duration(self._limit)
            if now >= give_up:
                raise FatalError(f"Gave up after {self._limit} (outage_limit). {cause}")
            if now >= self._next_notice:
                self._next_notice = now + _SECONDS_BETWEEN_NOTICES
                _log.warning("Trying again for up to %s. %s", self._limit, cause)
            await asyncio.sleep(min(pause * random.uniform(0.5, 1), give_up - now))
            pause = min(2 * pause, _LONGEST_PAUSE)

"""The one policy for faults that may pass: when to try again, and when to give up."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from tenacity import AsyncRetrying, RetryCallState, Retrying, retry_if_exception_type, wait_random

from ragenta.schemas.errors import FatalError, TransientError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.workers.storage.redaction import redact

ResultT = TypeVar("ResultT")

_log = logging.getLogger("ragenta")
_LONGEST_PAUSE = 20.0
_SECONDS_BETWEEN_NOTICES = 30


class RetryableError(TransientError):
    """A fault for which the service may have named the seconds to wait."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass
class RetryPolicy:
    """Repeats a call on `TransientError`, with pauses that double.

    After `attempts` tries, the last error is raised. After `seconds` with no progress, counted
    from the call's first failure, a `FatalError` that starts with `giving_up` stops the run.
    """

    attempts: float = math.inf
    seconds: float = math.inf
    giving_up: str = ""
    # Logged now and then while it waits.
    notice: str = ""
    first_pause: float = 0.25
    _progress_at: float = field(default=-math.inf, init=False)
    _notice_at: float = field(default=-math.inf, init=False)

    @classmethod
    def for_outages(cls, settings: Settings) -> Self:
        limit = settings.outage_limit
        return cls(
            seconds=parse_duration(limit),
            giving_up=f"Gave up after {limit} (outage_limit).",
            notice=f"Trying again for up to {limit}.",
        )

    async def retry(self, attempt: Callable[[], Awaitable[ResultT]]) -> ResultT:
        # tenacity would not await what a plain function, such as a lambda, returns.
        async def awaited() -> ResultT:
            return await attempt()

        return await AsyncRetrying(**self._rules())(awaited)

    def retry_blocking(self, attempt: Callable[[], ResultT]) -> ResultT:
        return Retrying(**self._rules())(attempt)

    def note_progress(self) -> None:
        """The service has answered, so every waiting call's `seconds` start again."""
        self._progress_at = time.monotonic()

    def _rules(self) -> dict[str, Any]:
        failing_since = math.inf

        def pause(state: RetryCallState) -> float:
            nonlocal failing_since
            error, now = state.outcome and state.outcome.exception(), time.monotonic()
            failing_since = min(failing_since, now)
            left = max(failing_since, self._progress_at) + self.seconds - now
            if left <= 0:
                raise FatalError(f"{self.giving_up} {redact(str(error))}")
            if self.notice and now >= self._notice_at:
                self._notice_at = now + _SECONDS_BETWEEN_NOTICES
                _log.warning("%s %s", self.notice, redact(str(error)))
            most = min(self.first_pause * 2 ** min(state.attempt_number - 1, 20), _LONGEST_PAUSE)
            backoff = wait_random(most / 2, most)(state)
            longest = _LONGEST_PAUSE if math.isinf(left) else left
            return min(max(backoff, getattr(error, "retry_after", 0)), longest)

        return {
            "retry": retry_if_exception_type(TransientError),
            "stop": lambda state: state.attempt_number >= self.attempts,
            "wait": pause,
            "reraise": True,
        }

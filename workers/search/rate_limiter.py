"""Spaces requests out. A run divides its rate limit among its workers, which each keep one."""

import threading
import time


class RateLimiter:
    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._free_at = 0.0
        self._lock = threading.Lock()

    def wait(self, requests: int) -> None:
        with self._lock:
            now = time.monotonic()
            start = max(now, self._free_at)
            self._free_at = start + requests / self._per_second
        time.sleep(start - now)

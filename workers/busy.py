"""The time for which this process has had a model at work."""

import threading
import time


class BusyClock:
    """Runs while any thread or task is inside `with clock:`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._since = self._past = 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._since = time.monotonic()
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._past += time.monotonic() - self._since

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._past + (time.monotonic() - self._since if self._inside else 0)


BUSY = BusyClock()

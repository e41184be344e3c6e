"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from ragenta.workers.storage.redaction import redact

# Indexing draws a bar of its own.
INDEXING = "Preparing the index"
_SECONDS_BETWEEN_LINES = 30


@dataclass
class Meter:
    """Written by the run, and read by whatever shows it."""

    total: int
    # Done in earlier attempts.
    before: int
    activity: str = "Loading the models"
    done: int = 0
    failed: int = 0
    # In questions. One that is part of the way through its stages counts in part.
    work: float = 0.0
    began: float | None = None

    @property
    def share(self) -> float:
        return min(1.0, (self.before + self.work) / self.total)

    def describe(self) -> str:
        if self.began is None:
            return self.activity
        parts = [f"{self.before + self.done:,}/{self.total:,} questions"]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        seconds = time.monotonic() - self.began
        # A first stage may take no time at all, and says nothing of the pace.
        if self.work and seconds and (self.done or seconds > 30):
            left = max(0, self.total - self.before - self.work) * seconds / self.work
            parts += [f"{3600 * self.work / seconds:,.0f} an hour", f"{clock(left)} left"]
        return f"{self.activity}: {', '.join(parts)}"


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def showing(meter: Meter) -> Iterator[None]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    is_live = console.is_interactive or console.is_jupyter
    bar = Progress(
        SpinnerColumn(),
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    row, ended = bar.add_task("", total=1), threading.Event()

    def refresh() -> None:
        activity, next_line = None, 0.0
        while not ended.wait(0.2):
            if is_live and meter.activity != INDEXING:
                bar.update(row, completed=meter.share, description=meter.describe())
                bar.start()
            elif meter.activity != activity or (meter.began and time.monotonic() > next_line):
                activity, next_line = meter.activity, time.monotonic() + _SECONDS_BETWEEN_LINES
                bar.live.stop()
                console.print(meter.describe())

    refresher = threading.Thread(target=refresh, daemon=True)
    refresher.start()
    try:
        with _notices_on(console):
            yield
    finally:
        ended.set()
        refresher.join()
        bar.live.stop()


@contextmanager
def _notices_on(console: Console) -> Iterator[None]:
    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(redact(record.getMessage()))

    logger, handler = logging.getLogger("ragenta"), Notices()
    before, logger.propagate = logger.propagate, False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.propagate = before
        logger.removeHandler(handler)

"""Gets the source of passages ready for a run."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import MofNCompleteColumn
from rich.progress import Progress as ProgressBar

from ragenta.schemas.requests import Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.update import IndexReport, Progress, Update
from ragenta.tasks.retrieval.checks import check_embedder, check_one_source
from ragenta.workers.search.backend import DenseBackend
from ragenta.workers.search.opening import open_backends, state_of

_SKIPPED_SHOWN = 10
_SECONDS_BETWEEN_LINES = 30


async def prepare_index(
    settings: Settings, models: Models, progress: Progress | None = None, known: str | None = None
) -> str | None:
    """Updates the index of `settings.corpus`, or checks `settings.index`. Returns its state.

    Without `progress`, it shows a bar of its own. What is left out is logged, unless the state
    is the `known` one of an earlier call.
    """
    if not settings.retrieve or not (settings.corpus or settings.index):
        return None
    check_one_source(settings)
    backends = open_backends(settings)
    if settings.corpus:
        with nullcontext(progress) if progress else progress_bar() as advance:
            report = await Update(settings, models, backends, progress=advance).run()
        if report.skipped and report.state != known:
            logging.getLogger("ragenta").warning(skipped_files(report, _SKIPPED_SHOWN))
        return report.state
    if isinstance(dense := backends.get("dense"), DenseBackend):
        await check_embedder(dense, settings, models)
    return await asyncio.to_thread(state_of, backends)


def skipped_files(report: IndexReport, limit: int | None = None) -> str:
    lines = [f"  {name}: {reason}" for name, reason in list(report.skipped.items())[:limit]]
    if more := len(report.skipped) - len(lines):
        lines.append(f"  and {more:,} more, which `ragenta index CORPUS` lists")
    return "\n".join(["Left out of the index:", *lines])


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Appears only once there is something to index. In a log, it is a line now and then."""
    columns = (*ProgressBar.get_default_columns(), MofNCompleteColumn())
    bar = ProgressBar(*columns, console=Console(stderr=True), redirect_stdout=False)
    next_line = 0.0

    def advance(done: int, total: int) -> None:
        nonlocal next_line
        if not (bar.console.is_interactive or bar.console.is_jupyter):
            if time.monotonic() >= next_line:
                next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
                bar.console.out(f"Indexing documents: {done:,}/{total:,}")
            return
        if not bar.tasks:
            bar.add_task("Indexing documents", total=total)
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total)

    try:
        yield advance
    finally:
        if bar.tasks:
            bar.stop()

"""Shows a run's work to Prefect. The work never depends on Prefect's server staying up."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from prefect import Task, flow
from prefect.artifacts import (
    acreate_markdown_artifact,
    acreate_progress_artifact,
    aupdate_progress_artifact,
)
from prefect.cache_policies import NO_CACHE

from ragenta.flows.runtime.display import Meter
from ragenta.schemas.errors import InputError
from ragenta.workers.storage.redaction import describe

ResultT = TypeVar("ResultT")
Work = Callable[[], Awaitable[None]]

_SECONDS_BETWEEN_REPORTS = 5
# If its server is gone, Prefect would keep trying for minutes.
_SECONDS_FOR_A_REPORT = 10


async def as_flow(work: Work, questions: str, out: str, method: str) -> None:
    """The parameters are for Prefect's pages. The settings, which may hold secrets, are not."""
    outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()

    @flow(name="ragenta-run", flow_run_name="{out}", persist_result=False)
    async def answer_questions(questions: str, out: str, method: str) -> None:
        try:
            await work()
        except Exception as error:
            outcome.set_result(error)
            raise
        outcome.set_result(None)

    flow_run = asyncio.create_task(answer_questions(questions, out, method))
    # Marks its error as seen: it is the one in `outcome`, or Prefect's own.
    flow_run.add_done_callback(lambda done: done.cancelled() or done.exception())
    either: list[asyncio.Future[Any]] = [outcome, flow_run]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        flow_run.cancel()
        raise
    finally:
        await asyncio.wait([flow_run], timeout=_SECONDS_FOR_A_REPORT)
        if flow_run.cancel():
            logging.getLogger("ragenta").warning("Prefect's server was not told how the run ended.")
    if not outcome.done():
        cause = describe(flow_run.exception() or RuntimeError("It gave no reason."))
        raise InputError(f"Prefect did not start the run. {cause}")
    if error := outcome.result():
        raise error


async def _perform(work: Work) -> None:
    await work()


async def as_task(name: str, work: Work, shard: int | None = None) -> None:
    """It is handed a function and returns nothing, so Prefect walks and keeps no question."""
    task = Task(
        _perform,
        name=name,
        task_run_name=name if shard is None else f"shard {shard}: {name}",
        cache_policy=NO_CACHE,
        persist_result=False,
    )
    await task(work)


@asynccontextmanager
async def progress_artifact(meter: Meter) -> AsyncIterator[None]:
    created = asyncio.create_task(_best_effort(acreate_progress_artifact(100 * meter.share)))

    async def update(percent: float, text: str) -> None:
        if artifact := await asyncio.shield(created):
            await _best_effort(aupdate_progress_artifact(artifact, percent, text))

    async def keep_updating() -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)
            await update(100 * meter.share, meter.describe())

    updater = asyncio.create_task(keep_updating())
    try:
        yield
    finally:
        updater.cancel()
    await update(100, "Done")


async def summary_artifact(markdown: str) -> None:
    await _best_effort(acreate_markdown_artifact(markdown, "ragenta-summary"))


async def _best_effort(report: Awaitable[ResultT]) -> ResultT | None:
    with suppress(Exception):
        return await asyncio.wait_for(report, _SECONDS_FOR_A_REPORT)
    return None

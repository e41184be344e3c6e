"""The flows that Prefect deploys. Their parameters are stored by Prefect, so none is a secret."""

import asyncio
import datetime
import logging
import re
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_origin

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Completed, Failed, State
from prefect.types.entrypoint import EntrypointType
from pydantic import BaseModel, ConfigDict, Field, create_model

from ragenta.flows.backfill import FileJob, answer_jobs, job_table, plan_job
from ragenta.flows.backfill.files import absolute, find_files, select_files
from ragenta.flows.watch import answer_new_files
from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.loading import load_settings
from ragenta.workers.cluster.prefect_client import configured_server
from ragenta.workers.storage.redaction import redact

# Only the nested settings, such as `indexes`, can hold a secret.
_FLAGS = [
    name
    for name, field in Settings.model_fields.items()
    if get_origin(field.annotation) is not dict
]


def _optional(name: str) -> tuple[Any, Any]:
    field = Settings.model_fields[name]
    return field.rebuild_annotation() | None, Field(None, description=field.description)


if TYPE_CHECKING:
    Flags = BaseModel
else:
    Flags = create_model(
        "Flags",
        __doc__="Settings that beat the worker's own variables and settings file.",
        __config__=ConfigDict(extra="forbid"),
        __module__=__name__,
        config=(str | None, Field(None, description="A settings file that the worker can read.")),
        **{name: _optional(name) for name in _FLAGS},
    )

_NO_FLAGS = Flags()


@flow(name="ragenta-watch", persist_result=False)
def watch_flow(watch: str, out: str, flags: Flags = _NO_FLAGS) -> State:
    """Answer each new or changed question file once.

    Args:
        watch: A folder, an s3:// prefix or a glob.
        out: Each file gets a run below this folder or prefix.
    """
    settings = load_settings(**flags.model_dump())
    return _conclude(answer_new_files(watch, out, settings), settings)


@flow(name="ragenta-backfill", persist_result=False)
def backfill_flow(
    source: str,
    out: str,
    first: datetime.date | None = None,
    last: datetime.date | None = None,
    flags: Flags = _NO_FLAGS,
) -> State:
    """Answer one question file or many, skipping what is done.

    Args:
        source: A file, a folder, an s3:// prefix or a glob.
        out: Each file gets a run below this folder or prefix.
        first: Only files with this date or a later one in their path.
        last: And with this date or an earlier one.
    """
    settings = load_settings(**flags.model_dump())
    jobs = [plan_job(file, out, settings) for file in select_files([source], out, first, last)]
    answer_jobs(jobs, settings)
    return _conclude(jobs, settings)


def serve_deployments(
    watch: str | None, out: str, flags: dict[str, Any], cron: str, timezone: str, name: str | None
) -> None:
    """Until it is stopped. Refuses at once what would otherwise fail at night."""
    settings = load_settings(**flags)
    out, watch = absolute(out), watch and absolute(watch)
    name = name or re.sub(r"\W+", "-", watch or out).strip("-")
    shared = {"out": out, "flags": Flags(**flags).model_dump(mode="json", exclude_none=True)}
    if redact(repr((watch, shared))) != repr((watch, shared)):
        raise InputError("Prefect would store a password that is in a flag. Put it in a variable.")
    try:
        deployments = [_deployment(backfill_flow, name, shared)]
        if watch:
            schedule = Cron(cron, timezone=timezone)
            deployments.append(_deployment(watch_flow, name, shared | {"watch": watch}, schedule))
    except ValueError as error:
        raise InputError(f"Check --cron, --timezone and --name: {error}") from None
    if watch:
        find_files(watch, out)
    if settings.corpus or settings.index:
        from ragenta.tasks.methods import check_method

        check_method(settings)
    url = configured_server()
    if url is None:
        raise InputError(
            "Schedules need a Prefect server. Start one with\n"
            "  PREFECT_SERVER_ANALYTICS_ENABLED=false prefect server start\n"
            "and set PREFECT_API_URL=http://127.0.0.1:4200/api."
        )
    print(*(f"{each.flow_name}/{name}" for each in deployments), sep="\n", flush=True)
    # It would note at every poll that a long run keeps later ticks waiting.
    logging.getLogger("prefect.runner").setLevel(logging.WARNING)
    # One flow run at a time, because each takes all the GPUs.
    asyncio.run(_Runner(limit=1, pause_on_shutdown=True).serve(deployments))
    print("Stopped. The same command resumes what is unfinished.", file=sys.stderr)


class _Runner(Runner):
    """Prefect's own exits at a signal, and leaves the flow run in progress as RUNNING for good."""

    _stop: asyncio.Task[None] | None = None

    async def serve(self, deployments: list[RunnerDeployment]) -> None:
        for deployment in deployments:
            await self.aadd_deployment(deployment)
        signal.signal(signal.SIGINT, self.handle_sigterm)
        await self.start()

    def handle_sigterm(self, *_: Any, **__: Any) -> None:
        if not self.started:
            sys.exit(0)
        asyncio.get_running_loop().call_soon_threadsafe(self._begin_to_stop)

    def _begin_to_stop(self) -> None:
        self._stop = self._stop or asyncio.create_task(self.astop())


def _deployment(
    served: Any, name: str, parameters: dict[str, Any], schedule: Any = None
) -> RunnerDeployment:
    return served.to_deployment(
        name, parameters=parameters, schedule=schedule, entrypoint_type=EntrypointType.MODULE_PATH
    )


def _conclude(jobs: Sequence[FileJob], settings: Settings) -> State:
    if not jobs:
        return Completed(message="Nothing new.")
    create_markdown_artifact(_as_markdown(job_table(jobs)), "ragenta-files")
    problems = [job.problem for job in jobs if job.problem] + [
        f"{job.file.name}: {job.failed} of {job.questions.count} questions failed."
        for job in jobs
        if job.questions and job.failed > settings.max_failed_share * job.questions.count
        if job.state == "finished"
    ]
    for problem in problems:
        get_run_logger().error("%s", problem)
    message = f"Files answered: {sum(job.state == 'finished' for job in jobs)}."
    if problems:
        return Failed(message=f"{message} Problems: {len(problems)}. {problems[0]}")
    return Completed(message=message)


def _as_markdown(rows: list[dict[str, str | int]]) -> str:
    """A file's name must not become markup."""

    def escape(cell: object) -> str:
        return re.sub(r"[\\`*_\[\]<>|&!~\n\r]", lambda mark: f"&#{ord(mark[0])};", str(cell))

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(escape, line))} |" for line in lines)

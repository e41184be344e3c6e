"""Many question files, with the models loaded once. What is done is skipped."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ragenta.flows.backfill.files import FoundFile
from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.workers.io.inputs import MalformedFileError, QuestionFile, check_questions
from ragenta.workers.storage.progress import Progress, read_progress
from ragenta.workers.storage.redaction import redact

State = Literal["to do", "done before", "finished", "stopped", "running elsewhere", "refused"]


@dataclass
class FileJob:
    """A question file and its run."""

    file: FoundFile
    state: State
    # None where the file itself was refused.
    questions: QuestionFile | None = None
    out: str = ""
    progress: Progress | None = None
    left: int = 0
    problem: str = ""
    # Only a change to the file can mend the problem.
    is_malformed: bool = False
    # With `each`: the run of an earlier version of the file, whose cells the new run starts with.
    like: str | None = None

    @property
    def failed(self) -> int:
        return self.progress.tally.failed if self.progress else 0

    @property
    def is_complete(self) -> bool:
        return self.state in ("done before", "finished") and not self.left


def plan_job(file: FoundFile, out: str, settings: Settings, once: bool = False) -> FileJob:
    """With `once`, a finished run stays as it is, whatever its settings and failed questions.

    A grid whose documents have changed is not finished.
    """
    try:
        questions = check_questions(file.location, settings.limit, settings)
    except InputError as error:
        is_malformed = isinstance(error, MalformedFileError)
        return FileJob(file, "refused", problem=redact(str(error)), is_malformed=is_malformed)
    job = FileJob(file, "to do", questions, file.place(out, questions.hash), left=questions.count)
    try:
        job.progress = progress = read_progress(job.out)
        is_current = not settings.each or _count_cells(job, questions, out, settings)
    except InputError as error:
        job.state, job.problem = "refused", str(error)
        return job

    differences = progress.plan.differences(questions.hash, settings) if progress else []
    if progress and not progress.shards:
        differences = []
    elif (
        progress
        and is_current
        and not differences
        and not (settings.overwrite and progress.finished)
    ):
        job.left = progress.questions_left(settings)
    if progress and progress.running:
        job.state = "running elsewhere"
    elif progress and progress.finished and is_current and (once or not job.left):
        job.state, job.left = "done before", 0
    elif differences and not settings.overwrite:
        job.state = "refused"
        job.problem = (
            f"{job.out} was made with other settings: {'; '.join(differences)}. "
            "Give another --out, or --overwrite."
        )
    elif settings.retrieve and not (settings.corpus or settings.index or questions.with_passages):
        job.state = "refused"
        job.problem = f"{file.location} has no passages: give --corpus or --index."
    return job


def _count_cells(job: FileJob, questions: QuestionFile, out: str, settings: Settings) -> bool:
    """Makes the job count cells. Returns whether its run has all of today's documents."""
    # Not at the top, so that a schedule's idle tick stays light.
    from ragenta.flows.runtime.attempt import earlier_grid, new_plan
    from ragenta.flows.runtime.cells import Cells

    location = job.file.location
    settings = settings.asking(job.file.source or location)
    plan = new_plan(location, questions, settings, Cells(location, settings))
    job.questions, job.left = replace(questions, count=plan.questions), plan.questions
    has_begun = job.progress and job.progress.shards
    if job.progress and has_begun and job.progress.plan.has_layout_of(plan):
        return True
    for place in [job.out] if has_begun else job.file.places(out):
        if earlier := earlier_grid(place, plan, settings):
            # A cell that failed is asked again, which this count may miss.
            left = plan.questions - earlier.cells_kept(plan)
            if left < job.left:
                job.left, job.like = left, None if has_begun else place
    return False


def answer_jobs(jobs: Sequence[FileJob], settings: Settings) -> None:
    """Updates the jobs. What stops one run stops the rest, which would only fail the same way."""
    waiting = list(_distinct([job for job in jobs if job.state == "to do"]))
    if not waiting:
        return
    # Not at the top, so that a schedule's idle tick stays light.
    from ragenta.flows.run import run_questions
    from ragenta.flows.session import Session
    from ragenta.tasks.methods import check_method

    settings = settings.asking(*(job.file.source or job.file.location for job in jobs))
    check_method(settings)
    end = settings.deadline and time.monotonic() + parse_duration(settings.deadline)
    with Session(settings) as session:
        for position, job in enumerate(waiting):
            own = settings
            if end:
                share = job.left / max(1, sum(each.left for each in waiting[position:]))
                seconds = max(1.0, share * (end - time.monotonic()))
                own = settings.model_copy(update={"deadline": f"{seconds:.0f}s"})
            print(f"File {position + 1} of {len(waiting)}: {job.file.location}", file=sys.stderr)
            job.state = "stopped"
            try:
                run_questions(job.file.location, job.out, own, session, like=job.like)
            except InputError as error:
                job.state, job.problem = "refused", redact(str(error))
            except RagentaError as error:
                job.problem = redact(str(error))
                return
            else:
                job.state = "finished"
            finally:
                _update(job, settings)


def job_table(jobs: Sequence[FileJob]) -> list[dict[str, str | int]]:
    return [
        {
            "File": job.file.name,
            "State": job.state,
            "Questions": job.questions.count if job.questions else "",
            "Left": job.left if job.questions else "",
            "Failed": job.failed if job.progress else "",
            "Run": job.out,
        }
        for job in jobs
    ]


def _update(job: FileJob, settings: Settings) -> None:
    # After an outage of the storage, the table shows what was known before.
    with suppress(RagentaError):
        if job.state != "refused" and (progress := read_progress(job.out)):
            job.progress, job.left = progress, progress.questions_left(settings)


def _distinct(jobs: list[FileJob]) -> Iterator[FileJob]:
    """monday.csv and monday.xlsx may hold the same questions, and then share a run."""
    places = set()
    for job in jobs:
        if job.out in places:
            job.state, job.left = "done before", 0
        else:
            places.add(job.out)
            yield job

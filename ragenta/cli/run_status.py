"""What `ragenta status` says of a run."""

from typing import Literal

from pydantic import BaseModel

from ragenta.flows.runtime.display import clock
from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Usage
from ragenta.workers.storage.progress import read_progress
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.shards import Tally
from ragenta.workers.storage.store import RunStore


class Status(BaseModel):
    state: Literal["running", "stopped", "finished"]
    input_path: str
    questions: int
    done: int
    answered: int
    abstained: int
    failed: int
    gave_up: int
    # Failed questions by cause, the most common first.
    failures: dict[str, int]
    usage: Usage
    seconds: float
    questions_per_hour: float | None
    seconds_left: float | None

    def __str__(self) -> str:
        lines = [
            f"{self.state.capitalize()}: {self.done:,} of {self.questions:,} questions "
            f"({100 * self.done // self.questions}%) from {self.input_path}",
            f"Records   {self.answered:,} answered, {self.abstained:,} abstained, "
            f"{self.failed:,} failed",
            f"Tokens    {self.usage.prompt_tokens:,} prompt, "
            f"{self.usage.completion_tokens:,} completion",
        ]
        if self.questions_per_hour:
            left = f", about {clock(self.seconds_left)} left" if self.seconds_left else ""
            pace = f"{self.questions_per_hour:,.0f} questions an hour"
            lines.append(f"Time      {clock(self.seconds)}, {pace}{left}")
        if self.failures:
            lines.append("Failures by cause")
            lines += [f"{count:>8,}  {cause!r}" for cause, count in self.failures.items()]
            if others := self.failed - sum(self.failures.values()):
                lines.append(f"{others:>8,}  other causes")
        if self.gave_up:
            lines.append(
                f"{self.gave_up:,} records gave up work for a deadline. "
                "The same command without one redoes them."
            )
        if self.state == "stopped":
            lines.append("The same command resumes it.")
        elif self.state == "finished" and self.failed:
            lines.append("The same command tries the failed questions again.")
        return "\n".join(lines)


def read_status(location: str) -> Status:
    state: Literal["running", "stopped", "finished"]
    if progress := read_progress(location):
        state = "running" if progress.running else "finished" if progress.finished else "stopped"
        source, total, tally = progress.plan.input_path, progress.total, progress.tally
        seconds, pace = progress.seconds, progress.questions_per_hour
    # A copy of a run may have only its public files.
    elif manifest := RunStore(location).manifest():
        state, source, total = "finished", manifest.input_path, manifest.counts["questions"]
        tally, seconds = _tally(Run(location)), manifest.seconds
        working = seconds - manifest.startup_seconds
        pace = 3600 * total / working if working > 0 else None
    else:
        raise InputError(f"There is no run at {location}.")
    return Status(
        state=state,
        input_path=source,
        questions=total,
        done=tally.done,
        seconds=seconds,
        questions_per_hour=pace,
        seconds_left=3600 * (total - tally.done) / pace if pace else None,
        **tally.model_dump(exclude={"stages"}),
    )


def _tally(run: Run) -> Tally:
    return sum((Tally.of([answer], {}) for answer in run.records()), Tally())

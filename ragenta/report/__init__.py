"""One HTML file about one or several runs, which opens from disk and fetches nothing."""

from collections.abc import Sequence
from pathlib import Path

from ragenta.evaluation.qrels import read_qrels
from ragenta.evaluation.subjects import Subject
from ragenta.report.page import render_report
from ragenta.report.sources import SourceLinks
from ragenta.report.summary import summarize
from ragenta.report.wording import run_names
from ragenta.schemas.errors import InputError
from ragenta.workers.storage.files import locate, writing
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.sweep import list_runs

FILE_NAME = "report.html"


def write_report(
    locations: Sequence[str],
    to: str | None = None,
    *,
    questions: str | None = None,
    qrels: str | None = None,
    baseline: str | None = None,
    corpus: str | None = None,
    overwrite: bool = False,
) -> str:
    """Returns where it went. A location is a run, or a folder of runs such as a sweep's.

    `questions` and `qrels` are files of gold, `baseline` names the run to put first, and `corpus`
    is the folder of the source files.
    """
    found = [*map(_runs_in, locations)]
    runs = _named([run for finished, _ in found for run in finished], baseline)
    target = to or locations[0]
    place = locate(target)
    with place.faults():
        if target.endswith("/") or place.files.isdir(place.root):
            target = f"{target.rstrip('/')}/{FILE_NAME}"
    judgments = read_qrels(qrels) if qrels else None
    links = [SourceLinks(run, corpus) for _, run in runs]
    summaries = [
        summarize(run, name, Subject(run.location, questions, judgments).evaluate())
        for name, run in runs
    ]
    page = render_report(summaries, links, [name for _, names in found for name in names])
    with writing(
        target, command="report", inputs=[questions, qrels], overwrite=overwrite
    ) as stream:
        stream.write(page)
    return target


def _runs_in(location: str) -> tuple[list[Run], list[str]]:
    """The finished runs, and the names of those that are not."""
    folder = locate(location)
    if folder.read("run.json") is None and (found := list_runs(location))[0]:
        return found
    run = Run(location)
    _ = run.manifest  # Refuses what is not a finished run.
    return [run], []


def _named(runs: list[Run], baseline: str | None) -> list[tuple[str, Run]]:
    """Each run with its name in the report, the baseline first."""

    def full(location: str) -> str:
        return location.rstrip("/") if "://" in location else str(Path(location).resolve())

    named = [*zip(run_names([full(run.location) for run in runs]), runs, strict=True)]
    if baseline is None:
        return named
    for place, (name, run) in enumerate(named):
        if name == baseline or full(run.location) == full(baseline):
            return [named.pop(place), *named]
    known = "; ".join(name for name, _ in named)
    raise InputError(f"--baseline {baseline} is none of the finished runs: {known}.")

"""`ragenta run`, the main job."""

import gc
import shlex
import signal
import sys
import time
from contextlib import ExitStack, redirect_stdout
from enum import StrEnum
from typing import Annotated, Any

import typer

from ragenta.cli.options import ALL, settings_flags


class OutputFormat(StrEnum):
    JSONL = "jsonl"
    JSON = "json"
    DEBUG = "debug"


_EXTRA_FILES = {OutputFormat.JSON: "answers.json", OutputFormat.DEBUG: "debug.json"}


def _original(name: str, description: str) -> Any:
    spellings = (f"--{name}", f"--{name.replace('_', '-')}")
    return typer.Option(*spellings, help=description, rich_help_panel="The original script's flags")


@settings_flags(*ALL)
def command(
    flags: dict[str, Any],
    questions: Annotated[
        str | None, typer.Argument(help="The question file, local or s3://.", show_default=False)
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(help="The run's folder or s3:// prefix. Default: a new one in --output_dir."),
    ] = None,
    data_file: Annotated[str | None, _original("data_file", "The question file.")] = None,
    single_question: Annotated[
        str | None, _original("single_question", "Answer and print this one question.")
    ] = None,
    output_format: Annotated[
        OutputFormat, _original("output_format", "Also write answers.json, or debug.json.")
    ] = OutputFormat.JSONL,
    output_dir: Annotated[
        str, _original("output_dir", "Where a run without --out goes.")
    ] = "results",
) -> None:
    """Answer a file of questions, with citations. Running it again resumes.

    Example: `ragenta run questions.jsonl --corpus docs/ --out runs/first`
    """
    started = time.monotonic()
    # At Python's default of 700, the collector keeps walking all that the libraries have loaded.
    gc.set_threshold(50_000)
    # SIGTERM stops the run as Ctrl-C does. A shell starts background jobs with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    from ragenta.schemas.errors import FatalError, InputError

    if [questions, data_file, single_question].count(None) != 2:
        raise InputError("Give one question file, or --single_question. See `ragenta run --help`.")
    resume = ["ragenta", *sys.argv[1:]]
    try:
        from ragenta.cli import original_script
        from ragenta.flows.run import run_questions
        from ragenta.schemas.settings.loading import load_settings

        settings = load_settings(**flags)
        # Ray prints the death of a worker to standard output.
        with ExitStack() as exits, redirect_stdout(sys.stderr):
            if single_question is not None:
                questions = exits.enter_context(
                    original_script.single_question_file(single_question)
                )
            questions = questions or data_file or ""
            if out is None:
                out = original_script.new_run_folder(output_dir, questions)
                resume += ["--out", out]
            if output_format in _EXTRA_FILES and not settings.overwrite:
                original_script.check_replaceable(out, _EXTRA_FILES[output_format])
            run = run_questions(questions, out, settings, started=started)
    except (KeyboardInterrupt, FatalError) as stop:
        from ragenta.workers.storage.redaction import redact

        print(f"Error: {stop}" if isinstance(stop, FatalError) else "Stopped.", file=sys.stderr)
        print(
            f"Finished shards are saved. To resume: {redact(shlex.join(resume))}", file=sys.stderr
        )
        raise typer.Exit(1) from None
    import asyncio

    from ragenta.workers.retry import RetryPolicy

    async def conclude() -> None:
        _conclude(run, output_format, print_answer=single_question is not None)

    # The summary is read from storage, which may be down just now.
    asyncio.run(RetryPolicy.for_outages(settings).retry(conclude))


def _conclude(run: Any, output_format: OutputFormat, print_answer: bool) -> None:
    from ragenta.cli.original_script import write_json
    from ragenta.flows.runtime.summary import summarise
    from ragenta.workers.storage.progress import read_progress

    progress = read_progress(run.location)
    assert progress
    rows = summarise(run.location, run.manifest, progress.tally)
    if name := _EXTRA_FILES.get(output_format):
        rows.append(("Also", write_json(run, name, output_format == OutputFormat.DEBUG)))
    if print_answer:
        answer = next(run.records())
        print(answer.answer)
        for number, passage in enumerate(answer.passages, 1):
            if f"[{number}]" in answer.answer or not answer.answer:
                print(f"[{number}] {', '.join(passage.doc_IDs)}")
    for label, value in rows:
        print(f"{label:<12} {value}", file=sys.stderr if print_answer else sys.stdout)
    if progress.tally.failed:
        print("Run it again to try the failed questions once more.", file=sys.stderr)
        raise typer.Exit(1)

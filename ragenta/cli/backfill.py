import signal
from datetime import datetime
from typing import Annotated, Any

import typer

from ragenta.cli.options import ALL, settings_flags

_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d"], "metavar": "YYYY-MM-DD"}


@settings_flags(*ALL)
def command(
    sources: Annotated[
        list[str], typer.Argument(help="Question files, folders, s3:// prefixes or quoted globs.")
    ],
    out: Annotated[str, typer.Option(help="Each file gets a run below this folder or prefix.")],
    flags: dict[str, Any],
    first: Annotated[
        datetime | None,
        typer.Option(
            "--from", help="Only files with this date or a later one in their path.", **_DAY
        ),
    ] = None,
    last: Annotated[
        datetime | None, typer.Option("--to", help="And with this date or an earlier one.", **_DAY)
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only show the questions left and the tokens to expect."),
    ] = False,
) -> None:
    """Answer many question files with the models loaded once, skipping what is done.

    Example: `ragenta backfill inbox/ --from 2026-03-01 --to 2026-03-31 --corpus docs/ --out runs`
    """
    from ragenta.flows.backfill import answer_jobs, job_table, plan_job
    from ragenta.flows.backfill.estimate import estimate_tokens
    from ragenta.flows.backfill.files import select_files
    from ragenta.schemas.settings.loading import load_settings

    settings = load_settings(**flags)
    files = select_files(sources, out, first and first.date(), last and last.date())
    jobs = [plan_job(file, out, settings) for file in files]
    # SIGTERM stops it as Ctrl-C does. A shell starts background jobs with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        if not dry_run:
            answer_jobs(jobs, settings)
    except KeyboardInterrupt:
        typer.echo("Stopped.", err=True)
    _print_table(job_table(jobs))
    for problem in dict.fromkeys(job.problem for job in jobs if job.problem):
        typer.echo(f"Error: {problem}", err=True)
    if not dry_run and any(job.left and job.state != "refused" for job in jobs):
        typer.echo("What is finished is saved. The same command does the rest.", err=True)

    if dry_run:
        left = sum(job.left for job in jobs if job.state == "to do")
        print(
            f"\n{left:,} questions left"
            + (f": {estimate_tokens(jobs, settings)}." if left else ".")
        )
    if all(job.state == "refused" for job in jobs):
        raise typer.Exit(2)
    if any(job.state == "refused" if dry_run else not job.is_complete for job in jobs):
        raise typer.Exit(1)


def _print_table(rows: list[dict[str, Any]]) -> None:
    """Never wrapped, so that a run's path can be copied."""
    widths = {name: max(len(name), *(len(str(row[name])) for row in rows)) for name in rows[0]}
    header: dict[str, Any] = {name: name for name in widths}
    for row in (header, *rows):
        print("  ".join(f"{row[name]:{width}}" for name, width in widths.items()).rstrip())

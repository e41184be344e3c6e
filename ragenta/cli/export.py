"""`ragenta export`"""

import sys
from typing import Annotated

import typer

from ragenta.cli.output import Overwrite

# A copy of the list in `schemas.submissions`, whose import would slow `--help` with pydantic.
FORMATS = "liverag, trec-rag-2024, trec-rag-2025, trec-rag-2026, trec-run, alce or csv."


def command(
    run: Annotated[str, typer.Argument(help="A finished run.")],
    format_name: Annotated[
        str, typer.Option("--format", help=f"xlsx, {FORMATS} For a grid, also parquet.")
    ],
    to: Annotated[str, typer.Option(help="The file to write.")],
    team_id: Annotated[str | None, typer.Option(help="Your team, for TREC RAG.")] = None,
    run_id: Annotated[
        str | None, typer.Option(help="The run's tag, for TREC. Default: its folder's name.")
    ] = None,
    run_desc: Annotated[
        str | None, typer.Option(help="For TREC RAG 2026. Default: the method and the model.")
    ] = None,
    kept: Annotated[
        bool, typer.Option("--kept", help="With trec-run, list only the documents that were kept.")
    ] = False,
    answer_column: Annotated[
        str | None, typer.Option(help="With xlsx, by header or letter. Default: found, or added.")
    ] = None,
    evidence_column: Annotated[
        str | None, typer.Option(help="With xlsx, by header or letter. Default: found, or added.")
    ] = None,
    questions: Annotated[
        str | None, typer.Option(help="With xlsx, the run's workbook, if that has moved.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run as a workbook, as CSV, or in a competition's format, within its limits.

    Example: `ragenta export runs/first --format liverag --to answers.jsonl`
    """
    from ragenta.submissions.export import export_run
    from ragenta.workers.storage.run import Run

    source = Run(run)
    notes = export_run(
        source,
        format_name,
        to,
        team_id=team_id,
        run_id=run_id,
        run_desc=run_desc,
        kept=kept,
        answer_column=answer_column,
        evidence_column=evidence_column,
        questions=questions,
        overwrite=overwrite,
    )
    count = source.manifest.counts["questions"]
    unit = "cells" if source.manifest.settings.get("each") else "questions"
    print(f"Wrote {count} {unit}.", *notes, sep="\n", file=sys.stderr)
    if to != "/dev/stdout":
        print(to)

"""`ragenta sweep`"""

import sys
from contextlib import redirect_stdout
from pathlib import PurePath
from typing import Annotated, Any

import typer

from ragenta.cli import scoring
from ragenta.cli.options import ALL, settings_flags


@settings_flags(*ALL)
def command(
    questions: Annotated[str, typer.Argument(help="The question file, with its gold.")],
    vary: Annotated[
        list[str], typer.Option(help="A setting and its values, as in n=0,0.5,1. May be repeated.")
    ],
    flags: dict[str, Any],
    out: Annotated[
        str | None, typer.Option(help="Holds a folder for each run. Default: results/sweep-NAME.")
    ] = None,
    qrels: scoring.Qrels = None,
    k: scoring.Cutoffs = None,
    metric: scoring.Metric = None,
    as_json: scoring.Json = False,
) -> None:
    """Run every combination of settings, and compare each run with the first.

    The engine starts once. Running it again resumes.

    Example: `ragenta sweep questions.jsonl --method main-rag --vary n=0,0.5,1 --out runs/n`
    """
    from ragenta.evaluation.qrels import read_qrels
    from ragenta.flows.sweep import expand_grid, run_sweep

    grid = expand_grid(vary, flags)
    if qrels:
        read_qrels(qrels)  # A bad file is refused before the runs, not after them.
    out = out or f"results/sweep-{PurePath(questions).stem}"
    # Ray prints the death of a worker to standard output.
    with redirect_stdout(sys.stderr):
        runs = run_sweep(questions, out, grid, print)
    print(f"The runs are in {out}.", file=sys.stderr)
    evaluations = scoring.score([run.location for run in runs.values()], flags, None, qrels, k)
    scoring.print_comparisons([*runs], evaluations, metric, as_json)
    if failed := [name for name, run in runs.items() if run.manifest.counts.get("failed")]:
        print(f"Some questions failed in: {'; '.join(failed)}.", file=sys.stderr)
        raise typer.Exit(1)

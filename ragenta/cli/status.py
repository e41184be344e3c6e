from typing import Annotated

import typer


def command(
    run: Annotated[str, typer.Argument(help="A run's folder or s3:// prefix.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show a run's progress, pace and failures by cause, from its files.

    Example: `ragenta status s3://bucket/runs/today`
    """
    from ragenta.cli.run_status import read_status

    status = read_status(run)
    print(status.model_dump_json(indent=2) if as_json else status)

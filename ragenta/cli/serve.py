from typing import Annotated, Any

import typer

from ragenta.cli.options import ALL, settings_flags


@settings_flags(*ALL)
def command(
    flags: dict[str, Any],
    out: Annotated[str, typer.Option(help="Each file gets a run below this folder or prefix.")],
    watch: Annotated[
        str | None,
        typer.Argument(help="A folder, s3:// prefix or glob. Without it there is no schedule."),
    ] = None,
    cron: Annotated[str, typer.Option(help="When to look for new files.")] = "*/5 * * * *",
    timezone: Annotated[str, typer.Option(help="Of --cron, such as Europe/Berlin.")] = "UTC",
    name: Annotated[
        str | None, typer.Option(help="The deployments' name. Default: from the watched path.")
    ] = None,
) -> None:
    """Answer each new or changed question file once, on a schedule of your Prefect server.

    Example: `ragenta serve s3://bucket/inbox --out s3://bucket/runs --corpus docs/`
    """
    from ragenta.flows.deployments import serve_deployments

    serve_deployments(watch, out, flags, cron, timezone, name)

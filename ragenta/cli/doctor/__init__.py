from typing import Annotated, Any

import typer

from ragenta.cli.options import ALL, settings_flags

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@settings_flags(*ALL)
def command(
    flags: dict[str, Any],
    questions: Annotated[str | None, typer.Argument(help="A question file to check too.")] = None,
    out: Annotated[str | None, typer.Option(help="Where the run would go.")] = None,
    load: Annotated[
        bool, typer.Option("--load", help="Also download and load the models, in this process.")
    ] = False,
) -> None:
    """Check the settings, services, storage, models and hardware. Takes the flags of `run`.

    Example: `ragenta doctor questions.jsonl --corpus docs/ --out s3://bucket/runs/today`
    """
    from ragenta.cli.doctor.checks import Finding, diagnose
    from ragenta.schemas.settings.loading import load_settings
    from ragenta.tasks.indexing.embedders import with_embedder

    def show(finding: Finding) -> None:
        level = typer.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        typer.echo(f"{level} {finding.subject}: {finding.detail}")
        if finding.fix:
            typer.echo(f"{'':8} {finding.fix}")

    settings = with_embedder(load_settings(**flags))
    show(Finding("Settings", "ok", f"Valid, with the method {settings.method}."))
    has_problem = False
    for finding in diagnose(settings, questions, out, load):
        show(finding)
        has_problem |= finding.level == "problem"
    raise typer.Exit(int(has_problem))

"""`ragenta report`"""

from typing import Annotated

import typer

from ragenta.cli import scoring
from ragenta.cli.output import Overwrite


def command(
    runs: Annotated[
        list[str],
        typer.Argument(help="Finished runs, the baseline first; or the folder of a sweep."),
    ],
    to: Annotated[
        str | None, typer.Option(help="The file to write. Default: report.html in the first RUN.")
    ] = None,
    questions: scoring.Questions = None,
    qrels: scoring.Qrels = None,
    baseline: Annotated[
        str | None, typer.Option(help="The run to compare the others with. Default: the first.")
    ] = None,
    corpus: Annotated[
        str | None, typer.Option(help="The folder of source files to link to. Default: the run's.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file with the totals, and every answer beside its evidence.

    It opens from disk and fetches nothing. Several runs are also compared.

    Example: `ragenta report runs/first`
    """
    from ragenta.report import write_report

    gold = {"questions": questions, "qrels": qrels}
    print(write_report(runs, to, baseline=baseline, corpus=corpus, overwrite=overwrite, **gold))

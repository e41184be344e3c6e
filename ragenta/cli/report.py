"""`ragenta report`"""

from typing import Annotated

import typer

from ragenta.cli.output import Overwrite


def command(
    runs: Annotated[
        list[str],
        typer.Argument(help="Finished runs, the baseline first; or the folder of a sweep."),
    ],
    to: Annotated[
        str | None, typer.Option(help="The file to write. Default: report.html in the first RUN.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file with the totals, and every answer beside its evidence.

    It opens from disk and fetches nothing. Several runs are also compared.

    Example: `ragenta report runs/first`
    """
    from ragenta.report import write_report

    print(write_report(runs, to, overwrite=overwrite))

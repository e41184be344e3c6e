"""What the commands that write one file share."""

from typing import Annotated

import typer

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
]

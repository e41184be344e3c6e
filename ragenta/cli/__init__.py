"""The `ragenta` command. Its modules import heavy libraries only inside the commands."""

import importlib
import sys
from typing import Annotated

import typer

from ragenta import __version__
from ragenta.schemas.errors import InputError, RagentaError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")

# Each is the function `command` in the module of its name.
_COMMANDS = (
    *("run", "ask", "index", "verify"),
    *("eval", "compare", "sweep", "export", "validate", "report"),
    *("status", "doctor", "backfill", "serve", "cache"),
)
for _name in _COMMANDS:
    app.command(_name)(importlib.import_module(f"ragenta.cli.{_name}").command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ragenta {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Answer questions from your documents, with checked evidence for every sentence.

    Example: `ragenta run questions.jsonl --corpus docs/ --out runs/first`
    """


def main() -> None:
    try:
        app(prog_name="ragenta")
    except RagentaError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

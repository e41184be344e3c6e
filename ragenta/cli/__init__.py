"""The `ragenta` command. Its modules import heavy libraries only inside the commands."""

import functools
import importlib
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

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


def _show_logs(wanted: bool) -> None:
    if wanted:
        from ragenta.workers.logs import show_logs

        show_logs()


Verbose = Annotated[
    bool,
    typer.Option(
        "--verbose",
        callback=_show_logs,
        help="Show the logs, and what Ray and the engines print.",
    ),
]


def _with_verbose(command: Callable[..., None]) -> Callable[..., None]:
    """So that the flag may follow the command's name as well as precede it."""

    @functools.wraps(command)
    def call(verbose: bool, **arguments: Any) -> None:
        command(**arguments)

    flag = Parameter("verbose", Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)
    parameters = [*signature(command).parameters.values(), flag]
    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call


for _name in _COMMANDS:
    app.command(_name)(_with_verbose(importlib.import_module(f"ragenta.cli.{_name}").command))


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
    verbose: Verbose = False,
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

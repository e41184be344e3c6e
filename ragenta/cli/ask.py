"""`ragenta ask`."""

import sys
from typing import Annotated, Any

import typer

from ragenta.cli.options import METHOD, MODEL, SEARCH, settings_flags


@settings_flags(*SEARCH, *METHOD, *MODEL)
def command(
    question: Annotated[str, typer.Argument(help="The question, in quotes.")],
    flags: dict[str, Any],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole record.")] = False,
) -> None:
    """Answer one question, and show its sources.

    Example: `ragenta ask "Who designed the railway?" --corpus examples/docs`
    """
    from ragenta.api import RAGentA
    from ragenta.cli.presenting import present
    from ragenta.schemas.errors import QuestionError

    with RAGentA(**flags) as agent:
        if sys.stderr.isatty():
            print("Loading the models…", file=sys.stderr)
        answer = agent.answer(question)
    if answer.error:
        raise QuestionError(answer.error)
    print(answer.model_dump_json() if as_json else present(answer))

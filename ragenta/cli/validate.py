"""`ragenta validate`"""

from collections import Counter
from typing import Annotated

import typer

from ragenta.cli.export import FORMATS

_SHOWN_FOR_A_RULE = 20


def command(
    file: Annotated[str, typer.Argument(help="A submission, from any system.")],
    format_name: Annotated[str, typer.Option("--format", help=FORMATS)],
    questions: Annotated[
        str | None, typer.Option(help="Also check that it answers exactly these questions.")
    ] = None,
) -> None:
    """Check a submission, and name the line and the rule of each problem.

    Example: `ragenta validate answers.jsonl --format liverag --questions questions.jsonl`
    """
    from ragenta.submissions.validation import validate_file

    findings = validate_file(file, format_name, questions)
    if not findings.problems:
        print(f"Valid {format_name}: {len(findings.questions)} questions.")
        return
    broken: Counter[str] = Counter()
    for problem in findings.problems:
        broken[problem.rule] += 1
        if broken[problem.rule] <= _SHOWN_FOR_A_RULE:
            print(problem)
    totals = ", ".join(f"{rule} {count}" for rule, count in broken.items())
    print(f"Not valid {format_name}. Problems by rule: {totals}.")
    raise typer.Exit(1)

"""`ragenta validate`"""

from collections import Counter
from typing import Annotated, Any

import typer

from ragenta.cli.export import FORMATS
from ragenta.cli.options import LAYOUT, settings_flags

_SHOWN_FOR_A_RULE = 20


@settings_flags("config", *LAYOUT)
def command(
    file: Annotated[str, typer.Argument(help="A submission, from any system.")],
    format_name: Annotated[str, typer.Option("--format", help=FORMATS)],
    flags: dict[str, Any],
    questions: Annotated[
        str | None, typer.Option(help="Also check that it answers exactly these questions.")
    ] = None,
) -> None:
    """Check a submission, and name the line and the rule of each problem.

    Example: `ragenta validate answers.jsonl --format liverag --questions questions.jsonl`
    """
    from ragenta.schemas.settings.loading import load_settings
    from ragenta.submissions.validation import validate_file

    layout = load_settings(**flags) if questions else None
    findings = validate_file(file, format_name, questions, layout)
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

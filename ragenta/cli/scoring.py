"""What `eval`, `compare` and `sweep` share: their scoring flags, and printing the results."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ragenta.schemas.errors import InputError

if TYPE_CHECKING:
    from ragenta.evaluation import Evaluation


def _grading(help: str, *spellings: str) -> Any:
    return typer.Option(*spellings, help=help, rich_help_panel="Metrics that need a model")


Questions = Annotated[
    str | None,
    typer.Option("--questions", "--gold", help="Take the gold from this file, by question id."),
]
Qrels = Annotated[str | None, typer.Option(help="Gold documents, in TREC's or BEIR's layout.")]
Cutoffs = Annotated[
    list[int] | None,
    typer.Option(
        "--k", min=1, max=10_000, help="Retrieval cutoff; may be repeated. Default: 5, 10 and 20."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Metric = Annotated[
    str | None, typer.Option(help="What wins or loses a question. Default: the main metric.")
]
Citations = Annotated[bool, _grading("ALCE's citation recall and precision.", "--citations")]
EntailmentModel = Annotated[
    str | None, _grading("For --citations. Default: one that is not the run's verifier.")
]
JudgeModel = Annotated[
    str | None, _grading("The language model that judges correctness and faithfulness.")
]
Mauve = Annotated[bool, _grading("MAUVE, which needs the mauve extra.", "--mauve")]
MauveModel = Annotated[str | None, _grading("For --mauve. Default: gpt2-large.")]

ENGINE_FLAGS = ("config", "engine", "base_url", "cache")
LISTED = 10


def score(
    locations: Sequence[str],
    flags: dict[str, Any],
    questions: str | None = None,
    qrels: str | None = None,
    cutoffs: list[int] | None = None,
    check: Callable[[list["Evaluation"]], object] | None = None,
    **wanted: Any,
) -> list["Evaluation"]:
    """Notes go to standard error. `check` may refuse the runs before any model loads."""
    from rich.console import Console
    from rich.progress import Progress

    from ragenta.evaluation.graders import Graders, add_model_metrics, further_metrics
    from ragenta.evaluation.qrels import read_qrels
    from ragenta.evaluation.ranking_metrics import CUTOFFS
    from ragenta.evaluation.subjects import Subject
    from ragenta.schemas.settings.loading import load_settings

    judgments = read_qrels(qrels) if qrels else None
    layout = load_settings(**flags) if questions else None
    subjects = [Subject(location, questions, judgments, layout) for location in locations]
    graders = Graders.choose(subjects, **wanted)
    evaluations = [subject.evaluate(sorted(set(cutoffs or CUTOFFS))) for subject in subjects]
    if check:
        check(evaluations)

    scored = list(zip(subjects, evaluations, strict=True))
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def start_bar(title: str, total: int) -> Callable[[int], None]:
            bar = bars.add_task(title, total=total)
            return lambda done: bars.advance(bar, done)

        add_model_metrics(scored, graders, lambda: load_settings(**flags), start_bar)

    for subject, evaluation in scored:
        for note in evaluation.notes:
            shared = all(note in each.notes for each in evaluations)
            if subject is subjects[0] or not shared:
                print(note if shared else f"{subject.location}: {note}", file=sys.stderr)
    if len(scored) == 1 and (offers := further_metrics(evaluations[0], graders)):
        print(f"Add {'; '.join(offers)}.", file=sys.stderr)
    return evaluations


def print_comparisons(
    names: Sequence[str],
    evaluations: Sequence["Evaluation"],
    metric: str | None,
    as_json: bool,
    shared: bool = False,
    listed: int = LISTED,
) -> None:
    """Each run against the first."""
    from ragenta.evaluation import compare
    from ragenta.evaluation.tables import comparison_json, comparison_text

    others = zip(names[1:], evaluations[1:], strict=True)
    comparisons = {name: compare(evaluations[0], other, shared) for name, other in others}
    for name, comparison in comparisons.items():
        if metric and metric not in comparison.differences:
            known = ", ".join(comparison.differences)
            raise InputError(f"{names[0]} and {name} share no metric {metric}. They have: {known}.")
    if as_json:
        print(json.dumps({name: comparison_json(each) for name, each in comparisons.items()}))
        return
    texts = (
        comparison_text(each, names[0], name, metric, listed) for name, each in comparisons.items()
    )
    print("\n\n\n".join(texts))

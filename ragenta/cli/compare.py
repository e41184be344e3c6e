"""`ragenta compare`"""

from typing import Annotated, Any

import typer

from ragenta.cli import scoring
from ragenta.cli.options import LAYOUT, settings_flags
from ragenta.schemas.errors import InputError


@settings_flags(*scoring.ENGINE_FLAGS, *LAYOUT)
def command(
    runs: Annotated[list[str], typer.Argument(help="Runs or submissions, the baseline first.")],
    flags: dict[str, Any],
    questions: scoring.Questions = None,
    qrels: scoring.Qrels = None,
    k: scoring.Cutoffs = None,
    metric: scoring.Metric = None,
    show: Annotated[
        int, typer.Option(min=0, help="How many of the questions won, and lost, to list.")
    ] = scoring.LISTED,
    shared: Annotated[
        bool, typer.Option("--shared", help="Compare only the questions that both runs have.")
    ] = False,
    as_json: scoring.Json = False,
    citations: scoring.Citations = False,
    entailment_model: scoring.EntailmentModel = None,
    judge_model: scoring.JudgeModel = None,
) -> None:
    """Say whether a change helped: paired differences, and the questions won and lost.

    Example: `ragenta compare runs/before runs/after`
    """
    if len(runs) < 2:
        raise InputError("Give at least two runs. To score one, use `ragenta eval`.")
    from ragenta.evaluation.comparison import pair_questions

    evaluations = scoring.score(
        runs,
        flags,
        questions,
        qrels,
        k,
        check=lambda found: [pair_questions(found[0], other, shared) for other in found[1:]],
        citations=citations,
        entailment_model=entailment_model,
        judge_model=judge_model,
    )
    scoring.print_comparisons(runs, evaluations, metric, as_json, shared, show)

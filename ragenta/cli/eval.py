"""`ragenta eval`"""

import json
from typing import Annotated, Any

import typer

from ragenta.cli import scoring
from ragenta.cli.options import LAYOUT, settings_flags
from ragenta.cli.output import Overwrite


@settings_flags(*scoring.ENGINE_FLAGS, *LAYOUT)
def command(
    run: Annotated[
        str, typer.Argument(help="A finished run, or a LiveRAG, TREC or ALCE file of any system.")
    ],
    flags: dict[str, Any],
    questions: scoring.Questions = None,
    qrels: scoring.Qrels = None,
    k: scoring.Cutoffs = None,
    by: Annotated[
        str | None, typer.Option(help="Break the results down by this field of the input.")
    ] = None,
    as_json: scoring.Json = False,
    scores_to: Annotated[
        str | None, typer.Option(help="Also write each question's scores to this JSONL file.")
    ] = None,
    overwrite: Overwrite = False,
    citations: scoring.Citations = False,
    entailment_model: scoring.EntailmentModel = None,
    judge_model: scoring.JudgeModel = None,
    mauve: scoring.Mauve = False,
    mauve_model: scoring.MauveModel = None,
) -> None:
    """Score a run on every metric that its gold allows, each with a 95% interval.

    Example: `ragenta eval runs/first --by category`
    """
    from ragenta.evaluation import accuracy_by_coverage
    from ragenta.evaluation.tables import coverage_json, coverage_text, metrics_json, metrics_text
    from ragenta.workers.storage.files import writing

    [evaluation] = scoring.score(
        [run],
        flags,
        questions,
        qrels,
        k,
        check=lambda found: by and found[0].groups(by),
        citations=citations,
        entailment_model=entailment_model,
        judge_model=judge_model,
        mauve=mauve,
        mauve_model=mauve_model,
    )
    if scores_to:
        inputs = [run, questions, qrels]
        with writing(scores_to, command="eval", inputs=inputs, overwrite=overwrite) as stream:
            for each in evaluation.questions:
                print(json.dumps({"id": each.id, "status": each.status} | each.scores), file=stream)

    groups, models = evaluation.by(by) if by else {}, evaluation.graded_by
    coverage = accuracy_by_coverage(evaluation.questions)
    if as_json and by:
        print(json.dumps({value: metrics_json(found, models) for value, found in groups.items()}))
    elif as_json:
        print(json.dumps(metrics_json(evaluation.metrics, models) | coverage_json(coverage)))
    else:
        print(metrics_text(evaluation.metrics, models))
        if coverage:
            print(f"\n{coverage_text(coverage)}")
        for value, found in groups.items():
            print(f"\n{by} = {value!r}\n{metrics_text(found, models)}")

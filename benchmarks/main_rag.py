"""MAIN-RAG's experiment (Chang et al., ACL 2025): three methods, and ablations of n and of order.

    python -m benchmarks.main_rag --data DATA/given --limit 10
    python -m benchmarks.main_rag --popqa popqa_longtail_w_gs.jsonl --rows all --model MODEL

The variants share one start of the engine and the result cache, so a draft, a judgment or a
prompt is paid for once, also by a later run with a larger --limit.
"""

import argparse
import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from ragenta.evaluation import Estimate, Evaluation, compare, evaluate_run
from ragenta.evaluation.mauve import FEATURIZER, MIN_QUESTIONS, add_mauve, require_mauve
from ragenta.evaluation.tables import metrics_json
from ragenta.flows.run import run_questions
from ragenta.flows.session import Session
from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.settings.loading import load_settings
from ragenta.workers.io.inputs import check_questions, read_rows

SETS: dict[str, dict[str, Any]] = {
    "triviaqa": {"length": "short"},
    "popqa": {"length": "short"},
    "arc": {},
    # MAUVE reads no further than 100 words.
    "asqa": {"length": "long", "max_words": 100},
}
COLUMNS = {
    "TriviaQA": ("triviaqa", "accuracy"),
    "PopQA": ("popqa", "accuracy"),
    "ARC-C": ("arc", "accuracy"),
    "ASQA str-em": ("asqa", "str_em"),
    "ASQA ROUGE": ("asqa", "rouge_l"),
    "ASQA MAUVE": ("asqa", "mauve"),
}
PLAIN, FILTERED = "Plain RAG", "MAIN-RAG"
VARIANTS: dict[str, dict[str, Any]] = {
    "Closed-book": {"method": "closed-book"},
    PLAIN: {"method": "rag"},
    FILTERED: {},
    **{f"n = {n}": {"n": n} for n in (0.5, 1, 1.5)},
    **{f"{order.title()} order": {"order": order} for order in ("ascending", "random")},
}
# Without citations, plain RAG differs from MAIN-RAG by the filter alone.
COMMON = {"method": "main-rag", "n": 0, "order": "descending", "cite": False, "abstain": False}
PUBLISHED = {
    "Llama-3-8B, plain RAG": (73.1, 61.8, 55.6, 37.1, 36.5, 63.0),
    "Llama-3-8B, MAIN-RAG": (74.1, 64.0, 61.9, 39.2, 42.0, 70.6),
    "Mistral-7B, plain RAG": (69.4, 55.5, 57.1, None, None, None),
    "Mistral-7B, MAIN-RAG": (71.0, 58.9, 58.9, None, None, None),
}

# By set, then by variant.
Results = dict[str, dict[str, Evaluation]]


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="a folder with SET.jsonl for each set")
    for name in SETS:
        parser.add_argument(f"--{name}", metavar="FILE", help="questions, gold and passages")
    parser.add_argument("--sets", nargs="+", choices=SETS, help="default: all that have a file")
    parser.add_argument(
        "--rows",
        choices=("second-half", "all"),
        default="second-half",
        help="the first half of a file is for tuning; published figures are on all of it",
    )
    parser.add_argument("--limit", type=int, help="questions a set")
    parser.add_argument("--no-ablations", action="store_true", help="only the three methods")
    parser.add_argument("--out", type=Path, default=Path("results/main-rag"))
    parser.add_argument("--mauve", nargs="?", const=FEATURIZER, metavar="FEATURIZER")
    for flag in ("config", "model", "engine", "base-url", "cache", "top-k"):
        parser.add_argument(f"--{flag}", help="as for `ragenta run`")
    options = parser.parse_args(arguments)
    if options.limit is not None and options.limit < 1:
        parser.error("--limit must be at least 1")
    return options


def take_rows(source: str, target: Path, rows: str, limit: int | None) -> str:
    described = check_questions(source)
    if not described.with_passages:
        raise InputError(f"{source} has no retrieved passages (`ctxs` or `docs`).")
    start = described.count // 2 if rows == "second-half" else 0
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w", encoding="utf-8") as stream:
        for position, (_, row) in islice(
            enumerate(read_rows(source)), start, limit and start + limit
        ):
            # Not every published file has ids, so the place in the file serves.
            print(json.dumps(row | {"id": position}), file=stream)
    return str(target)


def run_experiment(options: argparse.Namespace) -> tuple[Results, str]:
    """Also returns the model that wrote the answers."""
    files = {}
    for name in options.sets or SETS:
        if source := getattr(options, name) or (options.data and options.data / f"{name}.jsonl"):
            target = options.out / name / "questions.jsonl"
            files[name] = take_rows(str(source), target, options.rows, options.limit)
    if not files:
        raise InputError("Give --data, or a file for at least one set.")
    if options.mauve:
        require_mauve()

    names = ("config", "model", "engine", "base_url", "cache", "top_k")
    flags = {name: getattr(options, name) for name in names} | COMMON | {"overwrite": True}
    variants = dict(islice(VARIANTS.items(), 3 if options.no_ablations else None))
    results: Results = {name: {} for name in files}
    with Session(load_settings(**flags)) as session:
        for name, questions in files.items():
            for variant, changes in variants.items():
                print(f"{name}: {variant}", file=sys.stderr)
                out = options.out / name / variant.lower().replace(" = ", "=").replace(" ", "-")
                settings = load_settings(**flags | SETS[name] | changes)
                run = run_questions(questions, str(out), settings, session)
                results[name][variant] = evaluate_run(run)
    for evaluation in results.get("asqa", {}).values() if options.mauve else ():
        add_mauve(evaluation, options.mauve)
    writer = run.manifest.models["writer"]
    return results, f"{writer.name} ({', '.join(filter(None, (writer.engine, writer.dtype)))})"


def render(results: Results, model: str) -> str:
    """Two tables in Markdown, in percent."""

    def score(variant: str, name: str, metric: str) -> str:
        found = results[name][variant].metrics.get(metric)
        return _percent(found, ".1f") if found else "-"

    def change(baseline: str, variant: str, name: str, metric: str) -> str:
        found = compare(results[name][baseline], results[name][variant]).differences.get(metric)
        return _percent(found.change, "+.1f") + "*" * (not found.within_noise) if found else "-"

    columns = {title: column for title, column in COLUMNS.items() if column[0] in results}
    variants = list(next(iter(results.values())))
    scores = {variant: [score(variant, *each) for each in columns.values()] for variant in variants}
    for label, figures in PUBLISHED.items():
        by_title = dict(zip(COLUMNS, figures, strict=True))
        scores[f"Published: {label}"] = [str(by_title[title] or "-") for title in columns]
    steps = [("Closed-book", PLAIN), (PLAIN, FILTERED), *((FILTERED, v) for v in variants[3:])]
    changes = {
        f"{variant} against {baseline}": [change(baseline, variant, *c) for c in columns.values()]
        for baseline, variant in steps
    }
    sizes = ", ".join(f"{name} {len(runs[PLAIN].questions)}" for name, runs in results.items())
    lines = [
        f"{model}. Questions: {sizes}. MAIN-RAG is n = 0 in descending order. 95% intervals.",
        _table(["", *columns], scores),
        _table(["Paired difference (* beyond noise)", *columns], changes),
    ]
    if "asqa" in results and "mauve" not in results["asqa"][PLAIN].metrics:
        lines.append(f"MAUVE needs --mauve, the mauve extra and {MIN_QUESTIONS} questions.")
    lines += [
        f"{name}, {variant}: {failed} questions failed, and count as wrong."
        for name, runs in results.items()
        for variant, evaluation in runs.items()
        if (failed := sum(each.status == "failed" for each in evaluation.questions))
    ]
    return "\n\n".join(lines)


def _percent(found: Estimate, spec: str) -> str:
    return format(Estimate(100 * found.value, 100 * found.low, 100 * found.high, found.n), spec)


def _table(header: list[str], rows: dict[str, list[str]]) -> str:
    lines = [header, ["---"] * len(header), *([label, *cells] for label, cells in rows.items())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def main(arguments: list[str] | None = None) -> None:
    options = parse_arguments(arguments)
    try:
        results, model = run_experiment(options)
    except RagentaError as error:
        sys.exit(f"Error: {error}")
    table = render(results, model)
    metrics = {
        name: {
            variant: metrics_json(each.metrics, each.graded_by) for variant, each in runs.items()
        }
        for name, runs in results.items()
    }
    (options.out / "metrics.json").write_text(json.dumps(metrics, indent=1), encoding="utf-8")
    (options.out / "table.md").write_text(f"{table}\n", encoding="utf-8")
    print(table)


if __name__ == "__main__":
    main()

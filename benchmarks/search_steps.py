"""Whether the optional steps find and choose more of the gold documents of `web/`.

    python -m benchmarks.search_steps --data DATA [--rows 40] [--config FILE] [--only choose]

It takes the first half of the questions. Each gain is over the first row of its table, question
by question, with a 95% interval. --config names the writer, which makes the queries.
"""

import argparse
import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.answering import Answerer
from ragenta.evaluation import estimate
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.state import Candidate, QuestionState
from ragenta.workers.host import ModelHost

Measure = Callable[[QuestionState], float]


def _recall(state: QuestionState, candidates: Sequence[Candidate]) -> float:
    gold = set(state.question.fields["document_ids"])
    return len(gold & {each.passage.doc_id for each in candidates}) / len(gold)


def _reciprocal_rank(state: QuestionState) -> float:
    gold = state.question.fields["document_ids"]
    documents = dict.fromkeys(each.passage.doc_id for each in state.current.candidates)
    return next((1 / rank for rank, each in enumerate(documents, 1) if each in gold), 0)


def _precision(state: QuestionState) -> float:
    gold = state.question.fields["document_ids"]
    return sum(each.passage.doc_id in gold for each in state.current.kept[:5]) / 5


# Each table's lists of steps, and its measures.
TABLES: dict[str, tuple[list[list[str]], dict[str, Measure]]] = {
    "search": (
        [
            ["retrieve"],
            ["rewrite_queries", "retrieve"],
            ["hypothetical_answer", "retrieve"],
            ["rewrite_queries", "hypothetical_answer", "retrieve"],
        ],
        {
            "Recall in 20 passages": lambda state: _recall(state, state.current.candidates),
            "Recall in 5": lambda state: _recall(state, state.current.candidates[:5]),
            "MRR": _reciprocal_rank,
        },
    ),
    "choose": (
        [["retrieve", "rerank"], ["retrieve", "rerank", "diversify"]],
        {
            "Recall in the 5 chosen": lambda state: _recall(state, state.current.kept[:5]),
            "Share of them from gold documents": _precision,
        },
    ),
}


async def compare(answerer: Answerer, table: str) -> None:
    variants, measures = TABLES[table]
    print("\n| Steps |", *(f"{name} | Gain |" for name in measures), "Failed | Rows |")
    print("| --- " * (2 * len(measures) + 3) + "|")
    first: dict[str, list[float]] = {}
    for steps in variants:
        # Under the large profile `rerank` only orders, so every row chooses five passages.
        states = await answerer.answer(
            "web/questions.jsonl", steps=steps, method="retrieve", profile="large"
        )
        cells = []
        for name, measure in measures.items():
            scores = [*map(measure, states)]
            gains = (a - b for a, b in zip(scores, first.setdefault(name, scores), strict=True))
            cells.append(f"{estimate(scores).value:.3f} | {estimate(gains):+.3f} |")
        failed = sum(not each.answer or each.answer.status == "failed" for each in states)
        print(f"| {', '.join(steps)} |", *cells, f"{failed} | {len(states)} |", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--config")
    parser.add_argument("--only", choices=TABLES)
    options = parser.parse_args()
    host = ModelHost(load_settings(options.config))
    try:
        for table in [options.only] if options.only else TABLES:
            await compare(Answerer(options.data, host, True, options.rows), table)
    finally:
        await host.close()


if __name__ == "__main__":
    asyncio.run(main())

"""The quality of `verified` on public data, beside plain RAG, and what each of its steps buys.

    python -m benchmarks.quality --data DATA

Everything was chosen on the first half of each file, so the figures come from the second.
The result cache makes a second or a larger run pay only for what is new.
"""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.answering import Answerer
from benchmarks.jobs import HELD_OUT, TUNING
from ragenta.evaluation import Estimate, Scored, estimate, evaluate, summarize
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Entail, Models
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.finders.quoting import FACT_WORDS
from ragenta.tasks.state import Context
from ragenta.tasks.verification.claims_file import verify_claims
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import read_claims

SECTIONS = (
    "kinds",
    "documents",
    "jobs",
    "wiki",
    "sets",
    "claims",
    "contracts",
    "citations",
    "ablation",
)
KINDS = {
    "table_lookup": "accuracy",
    "arithmetic": "accuracy",
    "yes_no": "accuracy",
    "two_hops": "accuracy",
    "lists": "item_recall",
    "explanations": "token_f1",
    **{f"language_{code}": "accuracy" for code in ("en", "de", "es", "zh")},
}
SETS = {
    "given/popqa.jsonl": "accuracy",
    "given/triviaqa.jsonl": "accuracy",
    "given/nq.jsonl": "accuracy",
    "given/asqa.jsonl": "str_em",
    "given/musique.jsonl": "accuracy",
    "web/questions.jsonl": "token_f1",
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "abstention": {"abstain": False},
    "rerank": {"rerank": False, "top_k": 5},
    "read": {"read": False},
}
# A corpus's chunks are long, so that 20 would take minutes a question.
_RAG_CHUNKS = 5
_YES_NO = (["yes"], ["no"])


class Benchmark:
    def __init__(self, options: argparse.Namespace, models: Models) -> None:
        self._options = options
        self._answerer = Answerer(options.data, models, options.tuning, options.rows, options.jobs)

    async def kinds(self) -> None:
        ours, plain = [], []
        for name, metric in KINDS.items():
            scored = await self._row(f"kinds/{name}.jsonl", metric)
            ours, plain = ours + scored[0], plain + scored[1]
        metrics = [summarize(each).get("wrong_answer_rate") for each in (ours, plain)]
        _print("kinds", "answered and wrong", *metrics)
        _confidence("kinds", ours)

    async def documents(self) -> None:
        for file in ("filings/questions.jsonl", "questionnaire/gold.jsonl"):
            await self._row(file, "right")

    async def jobs(self) -> None:
        if not self._options.jobs:
            return
        every = []
        for job in TUNING if self._options.tuning else HELD_OUT:
            scored, _ = await self._row(f"{job}/questions.jsonl", "right")
            _print(job, "answered and wrong", summarize(scored).get("wrong_answer_rate"))
            every += scored
        _confidence("jobs", every)

    async def wiki(self) -> None:
        answerable, _ = await self._row("wiki/questions.jsonl", "accuracy")
        silent, _ = await self._row("wiki/unanswerable.jsonl", "abstention_rate")
        await self._row("wiki/two_part.jsonl", "str_em")
        _confidence("wiki", answerable + silent)

    async def sets(self) -> None:
        gains = []
        for file, metric in SETS.items():
            ours, plain = await self._row(file, metric, self._options.set_rows, paired=True)
            if not plain:
                continue
            gains.append(
                [a.scores[metric] - b.scores[metric] for a, b in zip(ours, plain, strict=True)]
            )
            _print(file, "verified - rag", estimate(gains[-1]))
        if gains:
            _print("six sets", "verified - rag", _mean_of_means(gains))

    async def claims(self) -> None:
        """Each label counts for as much as the other, as in balanced accuracy."""
        context = Context(load_settings(), self._answerer.models)
        for name in ("ragtruth", "factcheck", "expertqa"):
            claims = self._answerer.half(
                list(read_claims(self._options.data / f"claims/{name}.jsonl"))
            )
            results = [each async for each in verify_claims(iter(claims), context)]
            by_label = [
                [
                    each["verdict"] == label
                    for each in results
                    if each["input"]["supported"] == label
                ]
                for label in (True, False)
            ]
            _print(f"claims/{name}", "balanced accuracy", _mean_of_means(by_label))

    async def contracts(self) -> None:
        file = "contracts/gold.jsonl"
        states = await self._answerer.answer(file)
        _print(file, "right", _mean(evaluate(self._answers(states)).questions, "right"))
        strays = [
            any(each.passage.doc_id not in state.question.within for each in sub.candidates)
            for state in states
            for sub in state.asked
        ]
        _print(file, "saw another document", estimate(strays))

    async def citations(self) -> None:
        """ALCE's recall: the share of an answer's sentences that their citations entail."""
        referee, shares = ModelHost(load_settings(verifier=self._options.referee)), []
        for answer in self._answers(await self._answerer.answer("wiki/questions.jsonl")):
            entailed = []
            for claim in answer.claims:
                cited = [answer.passages[number - 1] for number in claim.citations]
                premise = "\n".join(f"{each.title}: {each.passage}" for each in cited)
                entailed.append((await referee.call(Entail(claim.text, (premise,))))[0] >= 0.5)
            shares += [np.mean(entailed)] if entailed else []
        _print("wiki", f"citation recall by {self._options.referee}", estimate(shares))

    async def ablation(self) -> None:
        rows = self._options.set_rows
        for name, changes in {"nothing": {}, **ABLATIONS}.items():
            for file in ("wiki/questions.jsonl", "wiki/unanswerable.jsonl"):
                _print(
                    file,
                    f"right without {name}",
                    _mean(await self._score(file, rows, **changes), "right"),
                )

    async def _row(
        self, file: str, metric: str, rows: int | None = None, paired: bool = False
    ) -> tuple[list[Scored], list[Scored]]:
        ours = await self._score(file, rows)
        fewer = {} if file.startswith(("kinds", "given")) else {"top_k": _RAG_CHUNKS}
        rag_rows = self._options.rag_rows and (rows if paired else self._options.rag_rows)
        plain = await self._score(file, rag_rows, method="rag", **fewer) if rag_rows else []
        _print(file, metric, _mean(ours, metric), _mean(plain, metric))
        return ours, plain

    async def _score(self, file: str, rows: int | None, **changes: Any) -> list[Scored]:
        questions = self._answerer.questions(file)[:rows]
        scored = evaluate(self._answers(await self._answerer.answer(file, questions, **changes)))
        for each in scored.questions:
            # A long answer would hold the gold by chance. A sum's working is not counted.
            is_prose = each.input.get("kind") in ("howto", "why", "list")
            is_fact = (
                "accuracy" in each.scores
                and "number" not in each.input
                and each.input.get("kind") != "sum"
                and not is_prose
            )
            if (
                is_fact
                and len(each.answer.split()) > FACT_WORDS
                and each.input.get("answers") not in _YES_NO
            ):
                each.scores |= {"accuracy": 0, "wrong_answer_rate": 1}
        return scored.questions

    def _answers(self, states: Sequence[Any]) -> list[Answer]:
        answers = [state.answer for state in states]
        if self._options.save:
            with self._options.save.open("a", encoding="utf-8") as saved:
                saved.writelines(each.model_dump_json() + "\n" for each in answers)
        return answers


def _mean(questions: list[Scored], metric: str) -> Estimate | None:
    """`right` is a right answer, or a right abstention."""
    scores = [bool(each.right) if metric == "right" else each.scores[metric] for each in questions]
    return estimate(scores) if scores else None


def _confidence(data: str, questions: list[Scored]) -> None:
    for metric in ("confidence_auc", "calibration_error"):
        _print(data, metric, summarize(questions).get(metric))


def _mean_of_means(groups: Sequence[Sequence[float]]) -> Estimate:
    """Each group is resampled by itself."""
    random = np.random.default_rng(0)
    means = np.mean([random.choice(each, (2000, len(each))).mean(1) for each in groups], axis=0)
    low, high = np.percentile(means, [2.5, 97.5])
    value = np.mean([np.mean(group) for group in groups])
    return Estimate(float(value), float(low), float(high), sum(map(len, groups)))


def _print(data: str, measure: str, ours: Estimate | None, plain: Estimate | None = None) -> None:
    results = " | ".join(f"{each} | {each.n}" if each else " | " for each in (ours, plain))
    print(f"| {data.removesuffix('.jsonl')} | {measure} | {results} |", flush=True)


def parse_options(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", type=Path, help="where `benchmarks.jobs` put its documents")
    parser.add_argument("--rows", type=int, default=100, help="at most this many of each half")
    parser.add_argument(
        "--set-rows", type=int, default=20, help="for the six sets and the ablation"
    )
    parser.add_argument(
        "--rag-rows", type=int, default=10, help="for plain RAG, which is slow. 0 leaves it out"
    )
    parser.add_argument("--tuning", action="store_true", help="use the first half of each file")
    parser.add_argument("--referee", default="facebook/bart-large-mnli")
    parser.add_argument("--save", type=Path, help="append every answer to this JSONL file")
    return parser.parse_args(arguments)


async def run(options: argparse.Namespace, models: Models) -> None:
    benchmark = Benchmark(options, models)
    print("| Data | Measure | `verified` | Rows | `rag` | Rows |\n" + "| --- " * 6 + "|")
    for section in options.sections:
        await getattr(benchmark, section)()


if __name__ == "__main__":
    asyncio.run(run(parse_options(), ModelHost(load_settings())))

"""The quality of `verified` on public data, beside plain RAG, and what each of its steps buys.

    python -m benchmarks.quality --data ../shared/data wiki unanswerable two_part claims sets

Settings were chosen on the first half of each file, so the figures come from the second.
The result cache makes a second or a larger run pay only for what is new.
"""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ragenta.evaluation import Estimate, estimate, evaluate
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Entail
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.pipeline import answer_question
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.tasks.state import Context
from ragenta.tasks.verification.claims_file import verify_claims
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import read_claims, read_questions

RowT = TypeVar("RowT")

SECTIONS = ("wiki", "unanswerable", "two_part", "claims", "sets", "ablation", "close_steps")
SETS = {
    "given/popqa.jsonl": "accuracy",
    "given/triviaqa.jsonl": "accuracy",
    "given/nq.jsonl": "accuracy",
    "given/asqa.jsonl": "str_em",
    "given/musique.jsonl": "accuracy",
    "web/questions.jsonl": "token_f1",
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "Nothing": {},
    "Reranker and reader": {"rerank": False, "read": False, "top_k": 3},
    "Reader": {"read": False},
    "Judge": {"judge": False},
    "Other sources' answers": {"other_answers": 0},
    "Support check, repair, abstention": {"verify": False, "check_claims": False},
    "Abstention": {"abstain": False},
}
_AT_ONCE = 16


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._host = ModelHost(load_settings())
        self._referee = ModelHost(load_settings(verifier=options.referee))

    async def wiki(self) -> None:
        answers = await self._answer("wiki/questions.jsonl")
        for metric in ("accuracy", "abstention_rate", "words_per_answer"):
            _print("wiki", metric, estimate(_scores(answers, metric)))
        cited = [bool(claim.citations) for answer in answers for claim in answer.claims]
        _print("wiki", "sentences cited", estimate(cited))
        _print("wiki", f"citation recall by {self._options.referee}", await self._recall(answers))

    async def unanswerable(self) -> None:
        answers = await self._answer("wiki/unanswerable.jsonl")
        _print("unanswerable", "abstention_rate", estimate(_scores(answers, "abstention_rate")))

    async def two_part(self) -> None:
        await self._against_rag("wiki/two_part.jsonl", "str_em")

    async def claims(self) -> None:
        """Every claim counts for as much as its file and its label do, as in balanced accuracy."""
        min_support, groups = load_settings().min_support, []
        for name in ("factcheck", "expertqa"):
            claims = self._half(list(read_claims(self._options.data / f"claims/{name}.jsonl")))
            results = [each async for each in verify_claims(iter(claims), min_support, self._host)]
            by_label = [
                [
                    each["verdict"] == label
                    for each in results
                    if each["input"]["supported"] == label
                ]
                for label in (True, False)
            ]
            _print(name, "balanced accuracy", _mean_of_means(by_label))
            groups += by_label
        _print("claims", "mean balanced accuracy", _mean_of_means(groups))

    async def sets(self) -> None:
        gains = [await self._against_rag(file, metric) for file, metric in SETS.items()]
        _print("six sets", "verified - rag", _mean_of_means([every for every, _ in gains]))
        _print("six sets", "where it answers", _mean_of_means([some for _, some in gains]))

    async def ablation(self) -> None:
        whole = _scores(await self._answer("wiki/questions.jsonl"), "accuracy")
        for name, changes in ABLATIONS.items():
            step, answers = (
                f"Without: {name}",
                await self._answer("wiki/questions.jsonl", **changes),
            )
            right = _scores(answers, "accuracy")
            _print(step, "accuracy", estimate(right))
            _print(step, "change", estimate(a - b for a, b in zip(right, whole, strict=True)))
            _print(step, "citation recall", await self._recall(answers))
            answers = await self._answer("wiki/unanswerable.jsonl", **changes)
            _print(step, "unanswerable", estimate(_scores(answers, "abstention_rate")))
        for rounds in (1, 0):
            answers = await self._answer("wiki/two_part.jsonl", follow_up_rounds=rounds)
            _print(f"two_part, {rounds} follow-ups", "str_em", estimate(_scores(answers, "str_em")))

    async def close_steps(self) -> None:
        """The steps that act on few questions, on the four sets of facts with given passages."""
        for name in ("Judge", "Other sources' answers"):
            changes = []
            for file, metric in list(SETS.items())[:4]:
                whole = _scores(await self._answer(file), metric)
                less = _scores(await self._answer(file, **ABLATIONS[name]), metric)
                changes.append([a - b for a, b in zip(less, whole, strict=True)])
            _print(f"Without: {name}", "change on four sets", _mean_of_means(changes))

    async def _against_rag(self, file: str, metric: str) -> tuple[list[float], list[float]]:
        """The gain on every question, and on those that `verified` answers."""
        answers = await self._answer(file)
        ours, abstained = _scores(answers, metric), _scores(answers, "abstention_rate")
        _print(file, "abstention_rate", estimate(abstained))
        _print(file, f"{metric}, verified", estimate(ours))
        fewer = {"top_k": self._options.web_top_k} if file.startswith("web/") else {}
        plain = await self._answer(file, method="rag", **fewer)
        theirs = _scores(plain, metric)
        _print(file, f"{metric}, rag", estimate(theirs))
        gains = [our - their for our, their in zip(ours, theirs, strict=True)]
        _print(file, "verified - rag", estimate(gains))
        return gains, [gain for gain, skip in zip(gains, abstained, strict=True) if not skip]

    async def _answer(self, file: str, **changes: Any) -> list[Answer]:
        path = self._options.data / file
        corpus = path.with_name("corpus.jsonl")
        settings = load_settings(corpus=corpus if corpus.exists() else None, **changes)
        retriever = None
        if settings.corpus:
            state = await prepare_index(settings, self._host)
            retriever = HybridRetriever(settings, self._host, state)
        context = Context(settings, self._host, retriever)
        questions, answers = self._half(list(read_questions(path))), []
        for start in range(0, len(questions), _AT_ONCE):
            batch = questions[start : start + _AT_ONCE]
            cases = await asyncio.gather(*(answer_question(each, context) for each in batch))
            answers += [case.answer for case in cases if case.answer]
            if self._options.save:
                with self._options.save.open("a", encoding="utf-8") as saved:
                    saved.writelines(each.model_dump_json() + "\n" for each in answers[start:])
        return answers

    async def _recall(self, answers: list[Answer]) -> Estimate:
        """ALCE's: the share of an answer's sentences that their citations together entail."""
        shares = []
        for answer in filter(lambda answer: answer.claims, answers):
            entailed = 0
            for claim in answer.claims:
                if cited := [answer.passages[number - 1] for number in claim.citations]:
                    premise = "\n".join(f"{each.title}: {each.passage}" for each in cited)
                    [probability] = await self._referee.call(Entail(claim.text, (premise,)))
                    entailed += probability >= 0.5
            shares.append(entailed / len(answer.claims))
        return estimate(shares)

    def _half(self, rows: list[RowT]) -> list[RowT]:
        middle = len(rows) // 2
        return (rows[:middle] if self._options.tuning else rows[middle:])[: self._options.rows]


def _scores(answers: list[Answer], metric: str) -> list[float]:
    return [question.scores[metric] for question in evaluate(answers).questions]


def _mean_of_means(groups: Sequence[Sequence[float]]) -> Estimate:
    """Each group is resampled by itself."""
    random = np.random.default_rng(0)
    means = np.mean([random.choice(each, (2000, len(each))).mean(1) for each in groups], axis=0)
    low, high = np.percentile(means, [2.5, 97.5])
    value = np.mean([np.mean(group) for group in groups])
    return Estimate(float(value), float(low), float(high), sum(map(len, groups)))


def _print(data: str, measure: str, result: Estimate) -> None:
    print(f"| {data} | {measure} | {result} | {result.n} |", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, help="at most this many of each half")
    parser.add_argument("--tuning", action="store_true", help="use the first half of each file")
    parser.add_argument(
        "--web-top-k", type=int, default=5, help="chunks of web pages for plain RAG"
    )
    parser.add_argument("--referee", default="facebook/bart-large-mnli")
    parser.add_argument("--save", type=Path, help="append every answer to this JSONL file")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    print("| Data | Measure | Mean [95% interval] | Rows |\n| --- | --- | --- | --- |")
    for section in options.sections:
        await getattr(benchmark, section)()


if __name__ == "__main__":
    asyncio.run(main())

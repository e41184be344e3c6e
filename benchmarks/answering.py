"""Answers one half of a public set in this process, for the quality benchmarks."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import jobs
from ragenta.evaluation import evaluate
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Models
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.indexing.embedders import MULTILINGUAL, with_embedder
from ragenta.tasks.pipeline import answer_question
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.tasks.state import Context, QuestionState
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import read_questions

RowT = TypeVar("RowT")

CORPORA = {
    "wiki": "corpus.jsonl",
    "web": "corpus.jsonl",
    "filings": "documents",
    "questionnaire": "policies",
    "contracts": "documents",
}
_AT_ONCE = 16


class Answerer:
    def __init__(
        self,
        data: Path,
        models: Models,
        tuning: bool,
        rows: int | None,
        documents: Path | None = None,
    ) -> None:
        """`tuning` takes the first half of each file, and `rows` at most so many of a half.

        A job is answered whole, from its folder in `documents`.
        """
        self._documents = documents
        self.data, self.models, self._tuning, self._rows = data, models, tuning, rows

    def half(self, rows: list[RowT]) -> list[RowT]:
        middle = len(rows) // 2
        return rows[:middle] if self._tuning else rows[middle:]

    def questions(self, file: str) -> list[Question]:
        if file.startswith("contracts/"):
            return self.half(self._cells())
        if (jobs.FOLDER / file).is_file():
            return list(read_questions(jobs.FOLDER / file))[: self._rows]
        return self.half(list(read_questions(self.data / file)))[: self._rows]

    async def answer(
        self, file: str, questions: Sequence[Question] | None = None, **changes: Any
    ) -> list[QuestionState]:
        folder = file.partition("/")[0]
        corpus = self.data / folder / CORPORA[folder] if folder in CORPORA else None
        if folder in (*jobs.TUNING, *jobs.HELD_OUT) and self._documents:
            corpus = self._documents / folder / "documents"
        settings = load_settings(**({"corpus": corpus, "profile": "small"} | changes))
        retriever = None
        if corpus:
            settings = with_embedder(settings)
            # The other models stay loaded from one corpus to the next.
            is_default = settings.embedder != MULTILINGUAL
            embedder = self.models if is_default else ModelHost(settings)
            retriever = HybridRetriever(settings, embedder, await prepare_index(settings, embedder))
        context, states = Context(settings, self.models, retriever), []
        questions = self.questions(file) if questions is None else questions
        for start in range(0, len(questions), _AT_ONCE):
            batch = questions[start : start + _AT_ONCE]
            states += await asyncio.gather(*(answer_question(each, context) for each in batch))
        return states

    def _cells(self) -> list[Question]:
        """Each statement of the checklist within each contract, contract by contract."""
        checklist = {q.id: q for q in read_questions(self.data / "contracts/checklist.jsonl")}
        lines = (self.data / "contracts/gold.jsonl").read_text(encoding="utf-8").splitlines()
        words = {True: ["yes"], False: ["no"], None: []}
        return [
            replace(
                checklist[row["question_id"]],
                id=f"{row['question_id']}@{row['document']}",
                within=(row["document"],),
                fields={"answers": words[row["value"]]},
            )
            for row in sorted(map(json.loads, lines), key=lambda row: row["document"])
        ]


def is_right(answers: Sequence[Answer]) -> list[bool]:
    """By `eval`. An explanation has no one right wording, and counts from a word F1 of 0.4."""
    return [
        each.scores["token_f1"] >= 0.4 if each.right is None else each.right
        for each in evaluate(answers).questions
    ]

"""What `eval` and `compare` score: a run or another system's file, with gold from anywhere."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any

from ragenta.evaluation.cells import read_cell_gold
from ragenta.evaluation.ranking_metrics import CUTOFFS
from ragenta.evaluation.results import Evaluation
from ragenta.evaluation.scoring import Qrels, evaluate, evaluate_run
from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.schemas.submissions import spelled_as
from ragenta.submissions.reading import is_trec_run, read_submission
from ragenta.workers.io.inputs import find_field, read_questions, read_rows
from ragenta.workers.io.inputs.fields import QUESTION_IDS
from ragenta.workers.io.inputs.rows import NoQuestionsError, refusal
from ragenta.workers.storage.files import locate
from ragenta.workers.storage.run import Run


class Subject:
    def __init__(
        self,
        location: str,
        questions: str | None = None,
        qrels: Qrels | None = None,
        layout: QuestionSettings | None = None,
    ) -> None:
        """The fields of the rows in `questions` replace those that the answers came with."""
        self.location, self._questions, self._qrels = location, questions, qrels
        folder = locate(location)
        with folder.faults():
            self.run = None if folder.files.isfile(folder.root) else Run(location)
        self.wrote = (
            self.run.manifest.settings.get("write", True) if self.run else not is_trec_run(location)
        )
        self._layout = layout or QuestionSettings()
        self._notes: list[str] = []

    def evaluate(self, cutoffs: Sequence[int] = CUTOFFS) -> Evaluation:
        if self.run:
            evaluation = evaluate_run(self.run, self._qrels, cutoffs, self.records())
        else:
            evaluation = evaluate(
                self.records(), qrels=self._qrels, cutoffs=cutoffs, wrote=self.wrote
            )
        evaluation.notes += self._notes
        return evaluation

    def records(self) -> Iterator[Answer]:
        seen = set()
        gold_ids = self._gold if self._questions else self._qrels or {}
        in_gold = spelled_as(gold_ids)
        for answer in self.run.records() if self.run else read_submission(self.location):
            if not self.run and isinstance(answer.id, str):
                answer.id = in_gold(answer.id)
            seen.add(self._key(answer))
            yield self._with_gold(answer) if self._questions else answer

        if self._questions and seen.isdisjoint(gold_ids):
            raise InputError(
                f"{self._questions} is for other questions: its ids look like "
                f"{min(gold_ids, default='')!r}, those of {self.location} like "
                f"{min(seen, default='')!r}, and none is in both."
            )
        # A run has a record for every question that it was asked. Another system's file may not.
        missing = [key for key in gold_ids if key not in seen]
        if missing and not self.run and not seen.isdisjoint(gold_ids):
            self._notes = [f"{len(missing)} questions have no entry, and count as failed."]
            for key in missing:
                yield self._with_gold(Answer(id=key, question="", status="failed"))

    def _key(self, answer: Answer) -> str:
        """A cell with no gold of its own has that of its question."""
        is_own = answer.within is None or str(answer.id) in self._gold
        return str(answer.id if is_own else answer.question_id)

    def _with_gold(self, answer: Answer) -> Answer:
        question = self._gold.get(self._key(answer))
        if question is None:
            return answer.model_copy(update={"input": {}})
        if question.text and answer.question and question.text.split() != answer.question.split():
            raise InputError(
                f"{self._questions} is for other questions: the id {answer.id} is "
                f"{question.text[:80]!r} there and {answer.question[:80]!r} in {self.location}."
            )
        # A file of gold alone has no choices of its own.
        choices = {name: value for name, value in answer.input.items() if name == "choices"}
        text = answer.question or question.text
        return answer.model_copy(update={"question": text, "input": choices | question.fields})

    @cached_property
    def _gold(self) -> dict[str, Question]:
        if not self._questions:
            return {}
        is_grid = self.run and self.run.manifest.settings.get("each")
        if is_grid and (cells := _by_id(read_cell_gold(self._questions))):
            return cells
        layout, name = self._layout, PurePath(self._questions).name
        if self.run and PurePath(self.run.manifest.input_path).name == name:
            layout = layout.or_those_of(self.run.manifest.settings)
        try:
            return _by_id(read_questions(self._questions, None, layout))
        except NoQuestionsError:
            if layout.question_column:
                raise
            return _by_id(_bare_gold(self._questions))


def _by_id(questions: Iterator[Question]) -> dict[str, Question]:
    return {str(each.id): Question(each.id, each.text, fields=each.fields) for each in questions}


def _bare_gold(path: str) -> Iterator[Question]:
    """Rows of an id and gold fields, without the question."""
    seen: set[Any] = set()
    for line, row in read_rows(path):
        name = find_field(row, *QUESTION_IDS)
        if name is None or (key := str(row.pop(name)).strip()) in seen:
            raise refusal(path, line, "each row needs a `question`, or an `id` of its own.")
        seen.add(key)
        yield Question(key, "", fields=row)

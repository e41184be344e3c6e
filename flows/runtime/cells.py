"""The cells of a run with `--each`: every question, of each document or folder."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.settings import Settings
from ragenta.workers.io.corpus.finding import NO_DOCUMENT, Corpus
from ragenta.workers.io.inputs import read_questions
from ragenta.workers.search.backend import SearchBackend, digest
from ragenta.workers.search.opening import full_path, open_backends
from ragenta.workers.storage.grid import Grid
from ragenta.workers.storage.plan import Plan

_NAMES_SHOWN = 3


class Cells:
    """Makes a shard's questions when they are wanted. Raises `InputError` if there are none."""

    def __init__(self, questions: str, settings: Settings) -> None:
        if not (settings.retrieve and (settings.corpus or settings.index)):
            raise InputError("--each needs --corpus or --index, and a method that searches them.")
        self._settings = settings
        self.questions = list(read_questions(questions, settings.limit, settings))
        for question in self.questions:
            if question.within:
                raise InputError(
                    f"Question {question.id} has a `within` of its own, and --each asks it of "
                    f"every {settings.each}. Leave out one of the two."
                )
        self.grid = Grid(
            rows=self._rows(), columns=[(each.id, _asked(each)) for each in self.questions]
        )
        # By row: what could not be read, and whether anything else could.
        self._unread: dict[str, list[str]] = defaultdict(list)
        self._readable: set[str | None] = set()

    def shard(self, plan: Plan, number: int) -> list[Question]:
        return [*map(self._cell, plan.positions(number))]

    def note_unread(self, state: str | None) -> None:
        """Learns from the index, once that is up to date, what it could not read. It blocks."""
        backends = open_backends(self._settings, state).values()
        for name, reason in _skipped(backends).items():
            self._unread[self._row_of(name) or ""].append(f"{name}: {reason}")
        if self._unread:
            self._readable = {self._row_of(name) for each in backends for name in each.documents()}

    def finish(self, position: int, answer: Answer) -> Answer:
        """With its place in the grid. What was not read is never said to state nothing."""
        question_id, within = self.grid.names(position)
        answer = answer.model_copy(update={"question_id": question_id, "within": within})
        if not (unread := "; ".join(self._unread.get(within, [])[:_NAMES_SHOWN])):
            return answer
        if within not in self._readable:
            error = f"Could not be read. {unread}"
        elif answer.status == "abstained":
            error = f"The answer may be in what could not be read. {unread}"
        else:
            return answer
        failure = {"status": "failed", "error": error, "answer": "", "reason": None}
        return answer.model_copy(update=failure)

    def _cell(self, position: int) -> Question:
        _, within = self.grid.names(position)
        return replace(
            self.questions[position % len(self.questions)],
            id=self.grid.cell_id(position),
            passages=None,
            within=(f"{within}/" if self._settings.each == "folder" else within,),
        )

    def _row_of(self, document: str) -> str | None:
        if self._settings.each == "document":
            return document
        folder, slash, _ = document.partition("/")
        return folder if slash and folder else None

    def _rows(self) -> list[tuple[str, str]]:
        sums: dict[str, int] = defaultdict(int)
        loose = set()
        for name, version in _documents(self._settings):
            if row := self._row_of(name):
                sums[row] += int(digest(name, version), 16)
            else:
                loose.add(name)
        if not sums:
            raise InputError(
                "--each folder found no folder of documents. Try --each document."
                if loose
                else "--each found no documents. It needs a corpus, or an index that "
                "`ragenta index` has written or updated."
            )
        if loose:
            logging.getLogger("ragenta").warning(
                "%s documents, such as %s, are in no folder, and are left out of the grid.",
                f"{len(loose):,}",
                min(loose),
            )
        return [(row, digest(str(total))) for row, total in sorted(sums.items())]


def _asked(question: Question) -> str:
    """Its id and its other fields may change, since they change no answer."""
    return digest(
        repr((question.text, question.choices, question.answer_as, question.answer_instructions))
    )


def _documents(settings: Settings) -> Iterator[tuple[str, str]]:
    """Ids, each with a text that changes when the document does. An id may come again."""
    if settings.corpus:
        corpus = Corpus(full_path(settings.corpus), settings.question_files)
        corpus.check()
        for source in corpus.sources():
            yield source.doc_id, digest(source.title, str(source.page), source.content)
        skipped = _of_documents(corpus.skipped)
    else:
        backends = open_backends(settings).values()
        for backend in backends:
            backend.state()  # Refuses an index that is not there.
            yield from set(backend.versions())
        skipped = _skipped(backends)
    yield from skipped.items()


def _skipped(backends: Iterable[SearchBackend]) -> dict[str, str]:
    corpora = (contents for each in backends for contents in each.corpora().values() if contents)
    return _of_documents({name: why for each in corpora for name, why in each.skipped.items()})


def _of_documents(skipped: dict[str, str]) -> dict[str, str]:
    return {name: reason for name, reason in skipped.items() if reason not in NO_DOCUMENT}

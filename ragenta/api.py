"""The Python API."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.pipeline import answer_question
from ragenta.tasks.retrieval import HybridRetriever, check_source
from ragenta.tasks.state import Context, Retriever
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import question_from_text
from ragenta.workers.io.inputs.fields import RowError
from ragenta.workers.io.inputs.passages import parse_passages

if TYPE_CHECKING:
    from ragenta.workers.storage.run import Run

ResultT = TypeVar("ResultT")
Location = str | os.PathLike[str]


class RAGentA:
    """Answers questions. Takes any setting as a keyword, as the command takes it as a flag.

    Models load with the first answer, and stay until `close` or the end of a `with` block.
    """

    def __init__(
        self, model: str | None = None, config: Location | None = None, **settings: Any
    ) -> None:
        self.settings = load_settings(config, model=model, **settings)
        check_source(self.settings)
        self._host: ModelHost | None = None
        self._retriever: Retriever | None = None
        self._starting = asyncio.Lock()
        # A loop of our own, because a notebook's is already running.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def answer(self, question: str, passages: list[Any] | str | None = None) -> Answer:
        """One question, in this process. `passages`, texts or dicts, stand in for the corpus."""
        asked = question_from_text(question)
        if passages is not None:
            try:
                asked = replace(asked, passages=parse_passages(passages))
            except RowError as error:
                raise InputError(str(error)) from None
        elif self.settings.retrieve and not (self.settings.corpus or self.settings.index):
            raise InputError(
                "There are no passages to answer from. Give a corpus or an index, "
                "or use the method closed-book."
            )
        return self._wait_for(self._answer(asked))

    def run(self, questions: Location, out: Location) -> "Run":
        """A question file, on Prefect and Ray, as `ragenta run` does it."""
        from ragenta.flows.run import run_questions

        # The run's replicas need the memory that this process's models hold.
        self.close()
        return run_questions(os.fspath(questions), os.fspath(out), self.settings)

    def close(self) -> None:
        """Unload the models. A later call loads them again."""
        host, self._host, self._retriever = self._host, None, None
        if host:
            self._wait_for(host.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if loop := getattr(self, "_loop", None):
            loop.call_soon_threadsafe(loop.stop)

    async def _answer(self, question: Question) -> Answer:
        settings = self.settings
        searches = settings.retrieve and question.passages is None
        async with self._starting:
            host = self._host = self._host or await ModelHost.start(settings)
            if searches and not self._retriever:
                state = await prepare_index(settings, host)
                self._retriever = HybridRetriever(settings, host, state)
        context = Context(settings, host, self._retriever if searches else None)
        case = await answer_question(question, context)
        assert case.answer
        return case.answer

    def _wait_for(self, work: Coroutine[Any, Any, ResultT]) -> ResultT:
        result = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return result.result()
        finally:
            result.cancel()

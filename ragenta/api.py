"""The Python API."""

import asyncio
import os
import threading
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Question
from ragenta.schemas.records import Answer
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.indexing.cache import using_cached_index
from ragenta.tasks.indexing.embedders import with_embedder
from ragenta.tasks.methods import check_method
from ragenta.tasks.pipeline import answer_question
from ragenta.tasks.profiles import with_preload, with_profile
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.tasks.state import Context, Retriever
from ragenta.workers.cluster import loop
from ragenta.workers.engines import agent_models
from ragenta.workers.engines.defaults import CPU_MODEL
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import question_from_text
from ragenta.workers.io.inputs.fields import RowError
from ragenta.workers.io.inputs.passages import parse_passages
from ragenta.workers.plugins import load_plugin
from ragenta.workers.search.opening import named_index

if TYPE_CHECKING:
    from ragenta.workers.storage.run import Run

Location = str | os.PathLike[str]


class RAGentA:
    """Answers questions. Takes any setting as a keyword, as the command takes it as a flag.

    Models load when first needed, and stay until `close` or the end of a `with` block.
    Each answer is from the documents as they are then.
    """

    def __init__(
        self, model: str | None = None, config: Location | None = None, **settings: Any
    ) -> None:
        self.settings = load_settings(config, model=model, **settings)
        check_method(self.settings)
        self._host: ModelHost | None = None
        self._retriever: Retriever | None = None
        # The settings, once their profile is chosen.
        self._method: Settings | None = None
        self._state: str | None = None
        self._starting = asyncio.Lock()
        self._choosing = threading.Lock()

    def answer(self, question: str, passages: list[Any] | str | None = None) -> Answer:
        """One question, in this process. `passages`, texts or dicts, stand in for the corpus."""
        asked = question_from_text(question)
        if passages is not None:
            try:
                asked = replace(asked, passages=parse_passages(passages))
            except RowError as error:
                raise InputError(str(error)) from None
        elif self.settings.retrieve and not (
            self.settings.corpus or self.settings.index or self.settings.retriever
        ):
            raise InputError(
                "There are no passages to answer from. Give a corpus or an index, "
                "or use the method closed-book."
            )
        if passages is None:
            self._choose_embedder()
        with using_cached_index(self.settings) if passages is None else nullcontext():
            return loop.wait(self._answer(asked))

    def run(self, questions: Location, out: Location) -> "Run":
        """A question file, on Prefect and Ray, as `ragenta run` does it.

        With the setting `each`, the result's `grid()` is a polars frame.
        """
        from ragenta.flows.run import run_questions

        # The run's replicas need the memory that this process's models hold.
        self.close()
        return run_questions(os.fspath(questions), os.fspath(out), self.settings)

    def close(self) -> None:
        """Unload the models. A later call loads them again."""
        host, self._host, self._retriever = self._host, None, None
        if host:
            loop.wait(host.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _choose_embedder(self) -> None:
        with self._choosing:
            chosen = with_embedder(self.settings)
            if chosen.embedder != self.settings.embedder:
                self.close()
                self._method = None
            self.settings = chosen

    async def _answer(self, question: Question) -> Answer:
        settings = self.settings
        searches = settings.retrieve and question.passages is None
        async with self._starting:
            host = self._host = self._host or await _start_host(settings)
            self._method = self._method or await with_profile(settings, host)
            retriever = await self._current_retriever(host) if searches else None
        context = Context(self._method, host, retriever)
        state = await answer_question(question, context)
        assert state.answer
        return state.answer

    async def _current_retriever(self, host: ModelHost) -> Retriever:
        """Documents may have changed since the last answer. A service shows that by itself."""
        settings = self.settings
        if settings.retriever:
            self._retriever = self._retriever or load_plugin(settings.retriever)(settings)
            return self._retriever
        if self._retriever:
            if not named_index(settings).embedded:
                return self._retriever
            settings = settings.model_copy(update={"check_embedder": False})
        state = await prepare_index(settings, host, known=self._state)
        if not self._retriever or state != self._state:
            self._retriever, self._state = HybridRetriever(self.settings, host, state), state
        return self._retriever


async def _start_host(settings: Settings) -> ModelHost:
    """One question needs few of the small models. A larger one takes what they leave of a GPU."""
    is_small = set(agent_models(settings).values()) == {CPU_MODEL}
    return await ModelHost.start(settings if is_small else with_preload(settings))

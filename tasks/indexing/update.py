"""Brings the backends of an index in line with a corpus.

Record ids name the version of their document, so the index itself says what is done: an update
that was killed goes on from there, and there is no other state to lose.
"""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count as attempts
from typing import Any, TypeVar

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.chunking import Chunker, Cut
from ragenta.tasks.indexing.moving import earlier_names
from ragenta.tasks.indexing.removal import delete_corpus
from ragenta.tasks.retrieval.checks import check_embedder
from ragenta.tasks.retrieval.hybrid import embed
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.io.corpus.sources import READER_VERSION, Source
from ragenta.workers.search.backend import (
    BusyError,
    Contents,
    DenseBackend,
    Kind,
    RecordId,
    SearchBackend,
    digest,
    owner_of,
    searched_text,
)
from ragenta.workers.search.opening import corpus_name, full_path, recipe, state_of

ResultT = TypeVar("ResultT")
# Called with the documents done and the documents to do.
Progress = Callable[[int, int], None]
Cutter = Callable[[list[Source]], Awaitable[list[Cut]]]

_BATCH_DOCUMENTS, _BATCH_BYTES = 128, 2**19
_EMBED_PASSAGES = 128


@dataclass
class IndexReport:
    state: str = ""
    # In the corpus, and how many of them were new or changed.
    documents: int = 0
    updated: int = 0
    # Passages.
    written: int = 0
    embedded: int = 0
    removed: int = 0
    # What was left out, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    other_corpora: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Missing:
    source: Source
    version: str
    # The records that an earlier attempt wrote.
    held: set[tuple[Kind, str]]


def chunker_for(settings: Settings) -> Chunker:
    from ragenta.workers.encoders.embedder import token_counter

    return Chunker(*token_counter(settings), settings.chunk_tokens)


class Update:
    def __init__(
        self,
        settings: Settings,
        models: Models,
        backends: dict[Kind, SearchBackend],
        *,
        cut: Cutter | None = None,
        in_flight: int = 2,
        progress: Progress | None = None,
    ) -> None:
        """`cut` parses and chunks elsewhere, with up to `in_flight` batches under way."""
        self._settings = settings
        self._models = models
        self._backends = backends
        self._cut = cut or self._cut_here
        self._in_flight = in_flight
        self._progress = progress or (lambda done, total: None)
        self._corpus = Corpus(full_path(settings.corpus or ""), settings.question_files)
        self._name = corpus_name(settings)
        self._owner = owner_of(self._name)
        self._report = IndexReport()
        self._done = self._to_do = 0
        self._unreadable: list[str] = []
        self._moved_from: set[str] = set()
        self._to_retry: list[str] = []
        # The ledger and the backends each get one thread, so that neither needs a lock.
        self._reader, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def run(self) -> IndexReport:
        fingerprint = await asyncio.to_thread(self._fingerprint)
        if isinstance(dense := self._backends.get("dense"), DenseBackend):
            await check_embedder(dense, self._settings, self._models)
        corpora = [await asyncio.to_thread(backend.corpora) for backend in self._backends.values()]
        known = [each[self._name] for each in corpora if each.get(self._name)]
        current = [each for each in known if each and each.fingerprint == fingerprint]
        if len(current) == len(corpora):
            contents = current[0]
        else:
            contents = await self._update(fingerprint)
        report = self._report
        report.documents, report.skipped = contents.documents, contents.skipped
        report.other_corpora = sorted(set().union(*corpora) - {self._name, *self._moved_from})
        report.state = await asyncio.to_thread(state_of, self._backends)
        return report

    def _fingerprint(self) -> str:
        """While it stays the same, an update would change nothing."""
        from ragenta.workers.io.documents.pdf.ocr import has_tesseract

        reader, corpus = f"{READER_VERSION} {has_tesseract()}", self._corpus
        return digest(recipe(self._settings), reader, corpus.fingerprint(), *sorted(corpus.asked))

    async def _update(self, fingerprint: str) -> Contents:
        ledger = Ledger(self._owner, recipe(self._settings))
        with closing(ledger), ExitStack() as updating, self._reader, self._writer:
            # The whole corpus is checked before the index is touched.
            count, whole = await _on(self._reader, ledger.want, self._corpus.sources())
            if not count:
                raise self._corpus.empty()
            for backend in self._backends.values():
                await self._take_turn(backend, updating)
            for kind, backend in self._backends.items():
                is_named = bool(self._settings.corpus_name)
                moved = await _on(
                    self._reader, earlier_names, backend, self._name, ledger, is_named
                )
                self._moved_from.update(moved)
                await _on(self._reader, ledger.hold, kind, backend.ids(self._owner))
            self._to_do = await _on(self._reader, ledger.find_missing, len(self._backends))
            if self._to_do:
                await self._add_all(self._batches(ledger))
            if len(self._unreadable) == count:
                raise self._corpus.empty()
            await _on(self._reader, ledger.drop, self._unreadable)
            contents = Contents(
                fingerprint="" if self._to_retry else fingerprint,
                digest=digest(whole, *sorted(self._to_retry)) if self._to_retry else whole,
                documents=count - len(self._unreadable),
                skipped=dict(sorted(self._corpus.skipped.items())),
            )
            for kind, backend in self._backends.items():
                removed = await _on(self._writer, ledger.delete_stale, kind, backend.delete)
                for name in self._moved_from:
                    removed += await _on(self._writer, delete_corpus, backend, name)
                self._report.removed = max(self._report.removed, removed)
            for backend in self._backends.values():
                await _on(self._writer, backend.commit, self._name, contents, ledger.documents())
            return contents

    async def _take_turn(self, backend: SearchBackend, updating: ExitStack) -> None:
        for attempt in attempts():
            try:
                await _on(self._writer, updating.enter_context, backend.updating(self._name))
                return
            except BusyError:
                if attempt == 5:
                    logging.getLogger("ragenta").warning(
                        "%s is being updated: waiting.", backend.name
                    )
                # Two that stepped back for each other must not meet again.
                await asyncio.sleep(random.uniform(0.1, min(0.5 + attempt / 2, 10)))

    def _batches(self, ledger: Ledger) -> Iterator[list[_Missing]]:
        batch: list[_Missing] = []
        size = 0
        for source in self._corpus.sources(ledger.missing_version):
            version = ledger.missing_version(source.key) or ""
            batch.append(_Missing(source, version, ledger.held(version)))
            size += len(source.content)
            if len(batch) == _BATCH_DOCUMENTS or size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    async def _add_all(self, batches: Iterator[list[_Missing]]) -> None:
        async def work() -> None:
            while batch := await _on(self._reader, next, batches, None):
                await self._add(batch)
                self._done += len(batch)
                self._progress(self._done, self._to_do)

        self._progress(0, self._to_do)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self._in_flight):
                    group.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _add(self, batch: list[_Missing]) -> None:
        passages = []
        cuts = await self._cut([each.source for each in batch])
        for each, cut in zip(batch, cuts, strict=True):
            if cut.problem:
                self._corpus.skipped[each.source.key] = cut.problem
            if cut.may_pass:
                self._to_retry.append(each.source.key)
            if not cut.chunks:
                self._unreadable.append(each.source.key)
            # A document with an unread part never counts as whole. So each update reads it again,
            # and lists that part again, whatever became of the update before.
            total = len(cut.chunks) + (1 + int(digest(cut.problem)[:6], 16) if cut.problem else 0)
            last = str(RecordId(self._owner, each.version, len(cut.chunks) - 1, total))
            is_known = cut.problem and all((kind, last) in each.held for kind in self._backends)
            self._report.updated += bool(cut.chunks) and not is_known
            for order, (page, text, section) in enumerate(cut.chunks):
                record = RecordId(self._owner, each.version, order, total)
                passages.append(
                    Passage(str(record), each.source.doc_id, text, cut.title, page, section)
                )

        held = set().union(*(each.held for each in batch))
        ids = {passage.id for passage in passages}
        for kind, backend in self._backends.items():
            # Another release of a parser may have cut a half-written document differently.
            if outdated := [record for at, record in held if at == kind and record not in ids]:
                await _on(self._writer, backend.delete, outdated)
        # Passages of like length share a batch, which spares the embedder padding.
        passages.sort(key=lambda passage: len(passage.text))
        for start in range(0, len(passages), _EMBED_PASSAGES):
            await self._write(passages[start : start + _EMBED_PASSAGES], held)

    async def _write(self, passages: list[Passage], held: set[tuple[Kind, str]]) -> None:
        written = set()
        for kind, backend in self._backends.items():
            if new := [passage for passage in passages if (kind, passage.id) not in held]:
                vectors = None
                if kind == "dense":
                    vectors = await embed(self._models, [*map(searched_text, new)], "passage")
                    self._report.embedded += len(new)
                await _on(self._writer, backend.write, new, vectors)
                written |= {passage.id for passage in new}
        self._report.written += len(written)

    @cached_property
    def _chunker(self) -> Chunker:
        return chunker_for(self._settings)

    async def _cut_here(self, sources: list[Source]) -> list[Cut]:
        return await asyncio.to_thread(lambda: [*map(self._chunker.cut, sources)])


async def _on(thread: ThreadPoolExecutor, call: Callable[..., ResultT], *arguments: Any) -> ResultT:
    return await asyncio.get_running_loop().run_in_executor(thread, call, *arguments)

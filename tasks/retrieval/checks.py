"""Refuses a source of passages that cannot work, before any question is searched."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.requests import Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.hybrid import embed
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.inputs import is_table_file
from ragenta.workers.search.backend import DenseBackend, SearchBackend, searched_text
from ragenta.workers.search.opening import full_path, open_backends, state_of
from ragenta.workers.search.run_file import read_run_file

# The same model reaches this in any numeric format, and with another prefix or title.
_SAME_EMBEDDER = 0.8


def check_source(settings: Settings) -> None:
    """Quick, and needs no model."""
    if not settings.retrieve:
        return
    check_one_source(settings)
    if settings.run_file:
        if not (settings.corpus or settings.index or settings.retriever):
            raise InputError("A run file holds no texts. Give --corpus or --index with it.")
        # It may have changed since an earlier run in this process.
        read_run_file.cache_clear()
        read_run_file(settings.run_file)
    if settings.corpus:
        Corpus(full_path(settings.corpus), settings.question_files).check()
    elif settings.index:
        with refusing():
            backends = open_backends(impatient(settings))
            state_of(backends)
            for location in settings.question_files:
                _refuse_if_indexed(location, next(iter(backends.values())))


def _refuse_if_indexed(questions: str, backend: SearchBackend) -> None:
    """An index that was built beforehand could not know which of its files would be asked."""
    path = questions if "://" in questions else full_path(questions)
    for corpus, contents in backend.corpora().items():
        name = path.removeprefix(f"{corpus}/")
        if name == path or (contents and name in contents.skipped) or not is_table_file(name):
            continue
        ids = {name}
        with suppress(InputError):
            # Each row may have become a document, under its own id or under its line.
            first = next(Corpus(path).sources(), None)
            ids |= {first.doc_id, name[: name.rfind("/") + 1] + first.doc_id} if first else set()
        if ids & backend.documents():
            raise InputError(
                f"{backend.name} holds {name} as a document, so its questions would be answered "
                f"from themselves. Move it out of {corpus} or list it under `question_files`, and "
                "run `ragenta index` again."
            )


def check_one_source(settings: Settings) -> None:
    """Searching must never write a corpus into an index that a settings file happens to name."""
    if settings.corpus and settings.index:
        raise InputError(
            f"Both a corpus ({settings.corpus}) and an index ({settings.index}) are set. Keep one: "
            "--index '' or --corpus '' unsets the other. `ragenta index` puts a corpus in an index."
        )


def impatient(settings: Settings) -> Settings:
    """A mistyped host should not take minutes to be refused."""
    return settings.model_copy(update={"search_retries": min(settings.search_retries, 2)})


@contextmanager
def refusing() -> Iterator[None]:
    """Before any work, whatever is wrong with an index is wrong with the input."""
    try:
        yield
    except RagentaError as error:
        raise InputError(str(error)) from None


async def check_embedder(backend: DenseBackend, settings: Settings, models: Models) -> None:
    """Two models of one dimension give no error together, only a meaningless ranking."""
    dimension = await asyncio.to_thread(backend.dimension)
    if dimension is None:
        return
    [probe] = await embed(models, ["What is this about?"], "query")
    if len(probe) != dimension:
        raise InputError(
            f"{backend.name} holds vectors of {dimension} dimensions, and {settings.embedder} "
            f"makes {len(probe)}. Set --embedder to the model that built the index."
        )
    if settings.check_embedder and (sample := await asyncio.to_thread(backend.sample, probe, 3)):
        # Someone else's index may have been embedded without titles.
        texts = [text for passage, _ in sample for text in (searched_text(passage), passage.text)]
        stored = np.repeat([vector for _, vector in sample], 2, axis=0)
        products = (await embed(models, texts, "passage") * stored).sum(axis=1)
        similarity = (products / np.linalg.norm(stored, axis=1).clip(1e-9)).max()
        if similarity < _SAME_EMBEDDER:
            raise InputError(
                f"{backend.name} was not built with {settings.embedder}: its passages, embedded "
                f"again, have a cosine of {similarity:.2f} with their stored vectors. Set "
                "--embedder to the model that built it. If the vectors were made from other text "
                "than is stored, set `check_embedder: false`."
            )

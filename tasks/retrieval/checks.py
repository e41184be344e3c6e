"""Refuses a source of passages that cannot work, before any question is searched."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.requests import Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.hybrid import embed
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.search.backend import DenseBackend, searched_text
from ragenta.workers.search.opening import full_path, open_backends, state_of

# The same model reaches this in any numeric format, and with another prefix or title.
_SAME_EMBEDDER = 0.8


def check_source(settings: Settings) -> None:
    """Quick, and needs no model."""
    if not settings.retrieve:
        return
    check_one_source(settings)
    if settings.corpus:
        Corpus(full_path(settings.corpus), settings.question_files).check()
    elif settings.index:
        with refusing():
            state_of(open_backends(impatient(settings)))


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

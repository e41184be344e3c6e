"""From settings to the backends of an index. Nothing is contacted until a backend is used."""

import re
from pathlib import Path

from platformdirs import user_cache_dir

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.search import NamedIndex
from ragenta.workers.search.backend import INDEX_FORMAT_VERSION, Kind, SearchBackend, digest
from ragenta.workers.search.embedded import EmbeddedDense, EmbeddedKeyword

RECIPE_SETTINGS = ("embedder", "passage_prefix", "chunk_tokens")


def full_path(location: str) -> str:
    if location.startswith("s3://"):
        return location.rstrip("/")
    if "://" in location:
        raise InputError(f"{location}: only local paths and s3:// are supported.")
    return str(Path(location).expanduser().resolve())


def corpus_name(settings: Settings) -> str:
    return settings.corpus_name or full_path(settings.corpus or "")


def recipe(settings: Settings) -> str:
    """A digest of the settings that decide what a document becomes in an index."""
    embedder, *others = (getattr(settings, name) for name in RECIPE_SETTINGS)
    return digest(embedder, *map(repr, others))


def named_index(settings: Settings) -> NamedIndex:
    """The backends of `settings.index`, or else the cached index of `settings.corpus`."""
    if settings.index:
        return settings.indexes.get(settings.index) or NamedIndex(embedded=settings.index)
    if not settings.corpus:
        raise InputError("There is nothing to search: give --corpus or --index.")
    corpus = corpus_name(settings)
    label = re.sub(r"[^\w.-]", "_", Path(corpus).name, flags=re.ASCII)[:40]
    key = digest(corpus, recipe(settings), str(INDEX_FORMAT_VERSION))
    cache = settings.index_cache or f"{user_cache_dir('ragenta')}/indexes"
    return NamedIndex(embedded=f"{cache.rstrip('/')}/{label}-{key}")


def open_backends(
    settings: Settings, state: str | None = None, *, unweighted: bool = False
) -> dict[Kind, SearchBackend]:
    """The backends that `alpha` gives weight to, or with `unweighted` all that the index has."""
    index = named_index(settings)
    pinned = dict(part.split("=", 1) for part in (state or "").split())
    dense, keyword = unweighted or settings.alpha > 0, unweighted or settings.alpha < 1
    backends: dict[Kind, SearchBackend] = {}
    if dense and index.pinecone:
        from ragenta.workers.search.pinecone import PineconeBackend

        backends["dense"] = PineconeBackend(index.pinecone, settings)
    elif dense and index.embedded:
        backends["dense"] = EmbeddedDense(full_path(index.embedded), settings, pinned.get("dense"))
    if keyword and index.opensearch:
        from ragenta.workers.search.opensearch import OpenSearchBackend

        backends["keyword"] = OpenSearchBackend(index.opensearch, settings)
    elif keyword and index.pyserini:
        from ragenta.workers.search.pyserini import PyseriniBackend

        backends["keyword"] = PyseriniBackend(index.pyserini, settings)
    elif keyword and index.embedded:
        location = full_path(index.embedded)
        backends["keyword"] = EmbeddedKeyword(location, settings, pinned.get("keyword"))
    if not backends:
        raise InputError(
            f"--alpha {settings.alpha:g} asks only for the {'dense' if dense else 'keyword'} "
            f"side, and the index {settings.index} has none."
        )
    return backends


def state_of(backends: dict[Kind, SearchBackend]) -> str:
    return " ".join(f"{kind}={backend.state()}" for kind, backend in backends.items())

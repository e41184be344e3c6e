"""Searches the backends of an index and fuses their hits."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Hit
from ragenta.schemas.requests import Embed, Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.excerpts import best_excerpt
from ragenta.tasks.retrieval.fusion import DEPTH, fuse, without_copies
from ragenta.tasks.retrieval.within import Catalog
from ragenta.workers.batching import Batcher
from ragenta.workers.io.corpus.sources import encodable
from ragenta.workers.search.backend import Found, SearchBackend
from ragenta.workers.search.opening import open_backends

_BATCH_SIZE = 64
# A service's documents may change during a run.
_CATALOG_SECONDS = 60


class Search(NamedTuple):
    query: str
    top_k: int
    within: tuple[str, ...] = ()


async def embed(
    models: Models, texts: Sequence[str], kind: Literal["query", "passage"]
) -> np.ndarray:
    return np.asarray(await models.call(Embed(tuple(texts), kind)), dtype=np.float32)


class HybridRetriever:
    def __init__(self, settings: Settings, models: Models, state: str | None = None) -> None:
        """With the `state` from `prepare_index`, later updates of an embedded index stay unseen."""
        self._alpha = settings.alpha
        self._models = models
        self._backends = open_backends(settings, state)
        self._batcher = Batcher(self.search_batch, _BATCH_SIZE)
        self._catalog: Catalog | None = None
        self._catalog_expires = 0.0

    async def search(self, query: str, top_k: int, within: Sequence[str] = ()) -> list[Hit]:
        """`within` limits the search to these documents, each an id, a folder or a glob."""
        entries = (within,) if isinstance(within, str) else tuple(within)
        return await self._batcher.submit(Search(query, top_k, entries))

    async def search_many(
        self, queries: Sequence[str], top_k: int, within: Sequence[str] = ()
    ) -> list[list[Hit] | QuestionError]:
        searches = [Search(query, top_k, tuple(within)) for query in queries]
        batches = (searches[at : at + _BATCH_SIZE] for at in range(0, len(searches), _BATCH_SIZE))
        return [hits for batch in batches for hits in await self.search_batch(batch)]

    async def search_batch(self, batch: Sequence[Search]) -> list[list[Hit] | QuestionError]:
        """A search that failed gets its error. An outage raises `TransientError`."""
        batch = [each._replace(query=encodable(each.query)) for each in batch]
        queries = [*dict.fromkeys(each.query for each in batch)]
        vectors = await self._embed(queries) if "dense" in self._backends else {}
        results: dict[Search, list[Hit] | QuestionError] = {}
        alike = defaultdict(list)
        for search in dict.fromkeys(batch):
            if isinstance(failure := vectors.get(search.query), QuestionError):
                results[search] = failure
            else:
                alike[search.top_k, search.within].append(search)
        for searches in alike.values():
            results.update(zip(searches, await self._search_alike(searches, vectors), strict=True))
        return [results[each] for each in batch]

    def catalog(self) -> Catalog:
        """The index's documents. It blocks."""
        if not self._catalog or time.monotonic() > self._catalog_expires:
            self._catalog = Catalog(self._backends.values())
            self._catalog_expires = time.monotonic() + _CATALOG_SECONDS
        return self._catalog

    async def _embed(self, queries: list[str]) -> dict[str, np.ndarray | QuestionError]:
        try:
            return dict(zip(queries, await embed(self._models, queries, "query"), strict=True))
        except QuestionError as error:
            if len(queries) == 1:
                return {queries[0]: error}
            return {query: (await self._embed([query]))[query] for query in queries}

    async def _search_alike(
        self, searches: list[Search], vectors: dict[str, Any]
    ) -> list[list[Hit] | QuestionError]:
        """The searches differ only in their queries."""
        _, top_k, within = searches[0]
        queries, documents = [each.query for each in searches], None
        try:
            if within:
                documents = await asyncio.to_thread(lambda: self.catalog().select(within))
        except QuestionError as error:
            return [error] * len(searches)
        asked = (
            asyncio.to_thread(_distinct_hits, backend, queries, vectors, top_k, documents)
            for backend in self._backends.values()
        )
        results: list[list[Hit] | QuestionError] = []
        for query, *found in zip(queries, *await asyncio.gather(*asked), strict=True):
            failure = next((each for each in found if isinstance(each, QuestionError)), None)
            by_kind = dict(zip(self._backends, found, strict=True))
            results.append(failure or fuse(by_kind, self._alpha, top_k, query))
        return results


def _distinct_hits(
    backend: SearchBackend,
    queries: list[str],
    vectors: dict[str, Any],
    top_k: int,
    documents: set[str] | None,
) -> list[Found]:
    """Asks again, for more hits, wherever copies of a passage leave fewer than `top_k`."""
    results: dict[str, Found] = {}
    crowded, limit = queries, DEPTH * top_k
    while crowded:
        asked = [vectors[query] for query in crowded] if backend.kind == "dense" else crowded
        found, crowded = (
            zip(crowded, backend.search_within(asked, limit, documents), strict=True),
            [],
        )
        for query, hits in found:
            if isinstance(hits, QuestionError):
                results[query] = hits
                continue
            results[query] = distinct = without_copies(hits, query)[: DEPTH * top_k]
            if backend.is_unchunked:
                results[query] = [(best_excerpt(p, query), score) for p, score in distinct[:top_k]]
            if len(distinct) < top_k and len(hits) == limit < backend.max_hits:
                crowded.append(query)
        limit = min(8 * limit, backend.max_hits)
    return [results[query] for query in queries]

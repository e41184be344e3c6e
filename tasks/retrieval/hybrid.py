"""Searches both backends of an index and fuses their hits."""

import asyncio
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Hit
from ragenta.schemas.requests import Embed, Models
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.fusion import DEPTH, fuse
from ragenta.workers.batching import Batcher
from ragenta.workers.io.corpus.sources import encodable
from ragenta.workers.search.backend import Found, SearchBackend
from ragenta.workers.search.opening import open_backends

_BATCH_SIZE = 64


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
        self._batcher = Batcher(self._search_batch, _BATCH_SIZE)

    async def search(self, query: str, top_k: int) -> list[Hit]:
        return await self._batcher.submit((query, top_k))

    async def search_many(
        self, queries: Sequence[str], top_k: int
    ) -> list[list[Hit] | QuestionError]:
        """A query that a backend failed on gets the error. An outage raises `TransientError`."""
        results: list[list[Hit] | QuestionError] = []
        for start in range(0, len(queries), _BATCH_SIZE):
            batch = [encodable(query) for query in queries[start : start + _BATCH_SIZE]]
            asked = [
                self._ask(backend, batch, DEPTH * top_k) for backend in self._backends.values()
            ]
            for found in zip(*await asyncio.gather(*asked), strict=True):
                failure = next((each for each in found if isinstance(each, QuestionError)), None)
                by_kind = dict(zip(self._backends, found, strict=True))
                results.append(failure or fuse(by_kind, self._alpha, top_k))
        return results

    async def _ask(self, backend: SearchBackend, queries: list[str], limit: int) -> list[Found]:
        asked: Any = queries
        if backend.kind == "dense":
            try:
                asked = await embed(self._models, queries, "query")
            except QuestionError as error:
                if len(queries) == 1:
                    return [error]
                return [(await self._ask(backend, [query], limit))[0] for query in queries]
        return await asyncio.to_thread(backend.search, asked, limit)

    async def _search_batch(self, batch: list[tuple[str, int]]) -> list[list[Hit] | QuestionError]:
        results = {}
        for top_k in {top_k for _, top_k in batch}:
            queries = list(dict.fromkeys(query for query, wanted in batch if wanted == top_k))
            for query, hits in zip(queries, await self.search_many(queries, top_k), strict=True):
                results[query, top_k] = hits
        return [results[each] for each in batch]

"""The dense side on Pinecone."""

import json
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pinecone import Pinecone, RetryConfig
from pinecone.errors import exceptions as errors

from ragenta.schemas.errors import (
    FatalError,
    InputError,
    QuestionError,
    RagentaError,
    TransientError,
)
from ragenta.schemas.questions import Passage
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.search import PineconeSettings
from ragenta.workers.search.backend import Contents, DenseBackend, Found, RecordId, Scored
from ragenta.workers.search.secrets import resolve
from ragenta.workers.search.service import ServiceBackend, ThrottledError

# Pinecone's limits on an upsert, with room for the rest of the request.
_UPSERT_RECORDS, _UPSERT_BYTES = 1000, 1_900_000
_FRESHNESS_SECONDS = 300


class PineconeBackend(ServiceBackend, DenseBackend):
    def __init__(self, options: PineconeSettings, settings: Settings) -> None:
        super().__init__("Pinecone", options, settings)
        self._options = options
        # The place of our latest change in the namespace's log.
        self._last_change = 0
        # A delete's reply does not tell its place, so one of its ids stands for it.
        self._last_deleted: str | None = None

    def state(self) -> str:
        stats = self._call(self._ping)
        filled = {
            name or "__default__": each.vector_count for name, each in stats.namespaces.items()
        }
        reply = self._probe(self._options.filter)
        namespace = self._options.namespace or "__default__"
        if not reply.matches:
            matching = " that match its `filter`" if self._options.filter else ""
            raise InputError(
                f"{self.name} has no records{matching} in the namespace {namespace}. "
                f"Its namespaces: {', '.join(list(filled)[:20]) or 'none'}."
            )
        self._hits(reply)
        position = reply.response_info.lsn_reconciled
        return f"pinecone:{filled.get(namespace, 0)}" + (f"@{position}" if position else "")

    def dimension(self) -> int:
        dimension = self._call(self._ping).dimension
        if not dimension:
            raise InputError(f"{self.name} holds no dense vectors.")
        return dimension

    def sample(self, near: np.ndarray, count: int) -> list[tuple[Passage, np.ndarray]]:
        query = partial(self._query, near, count, self._options.filter, include_values=True)
        return [
            (self._passage(match.id, match.metadata or {}), np.asarray(match.values))
            for match in self._call(query, queries=1).matches
        ]

    def search(self, queries: Sequence[np.ndarray], limit: int) -> list[Found]:
        def hits(vector: np.ndarray, index: Any) -> list[Scored]:
            return self._hits(self._query(vector, limit, self._options.filter, index))

        return self._concurrently(lambda vector: self._search_one(partial(hits, vector)), queries)

    def check_writable(self) -> None:
        """A Pinecone index costs money and has a region, so it is left to the user to create."""
        self.dimension()

    def ids(self, owner: str) -> Iterator[str]:
        def page_after(token: str | None, index: Any) -> Any:
            return index.list_paginated(
                prefix=RecordId.prefix(owner),
                pagination_token=token,
                namespace=self._options.namespace,
            )

        token = None
        while True:
            page = self._call(partial(page_after, token), queries=1)
            yield from (each.id for each in page.vectors)
            if not (token := page.pagination and page.pagination.next):
                return

    def write(self, passages: Sequence[Passage], vectors: np.ndarray | None) -> None:
        assert vectors is not None
        batch: list[dict[str, Any]] = []
        size = 0
        for passage, vector in zip(passages, vectors, strict=True):
            record = {
                "id": passage.id,
                "values": vector.tolist(),
                "metadata": self._fields(passage),
            }
            own_size = len(json.dumps(record))
            if size + own_size > _UPSERT_BYTES or len(batch) == _UPSERT_RECORDS:
                self._call(partial(self._upsert, batch), queries=1)
                batch, size = [], 0
            batch.append(record)
            size += own_size
        self._call(partial(self._upsert, batch), queries=1)

    def delete(self, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), 1000):
            self._call(partial(self._delete, ids[start : start + 1000]), queries=1)

    def commit(self, corpus: str, contents: Contents | None) -> None:
        """Pinecone is eventually consistent: wait until queries see our last change."""
        give_up, pause = time.monotonic() + _FRESHNESS_SECONDS, 0.05
        while not self._is_fresh():
            if time.monotonic() > give_up:
                raise TransientError(
                    f"{self.name} took every record, but does not show them all after "
                    f"{_FRESHNESS_SECONDS} s."
                )
            time.sleep(pause := min(2 * pause, 5))

    def _is_fresh(self) -> bool:
        change = self._last_change
        if change and not self._probe(None).response_info.is_reconciled(change):
            return False
        return not self._last_deleted or not self._call(self._fetch_deleted, queries=1).vectors

    def _probe(self, conditions: dict[str, Any] | None) -> Any:
        return self._call(partial(self._query, np.ones(self.dimension()), 1, conditions), queries=1)

    def _query(
        self, vector: np.ndarray, limit: int, conditions: Any, index: Any, **options: Any
    ) -> Any:
        return index.query(
            vector=vector.tolist(),
            top_k=limit,
            namespace=self._options.namespace,
            filter=conditions or None,
            include_metadata=True,
            **options,
        )

    def _hits(self, reply: Any) -> list[Scored]:
        matches = reply.matches
        if not matches:
            # Every vector has neighbours, unless the namespace is gone.
            raise QuestionError(f"{self.name} returned no records at all.")
        # Matches come best first, and with the Euclidean metric that is lowest first.
        sign = -1 if matches[0].score < matches[-1].score else 1
        return [(self._passage(m.id, m.metadata or {}), sign * m.score) for m in matches]

    def _upsert(self, records: list[dict[str, Any]], index: Any) -> None:
        reply = index.upsert(vectors=records, namespace=self._options.namespace)
        if reply.upserted_count != len(records):
            raise TransientError(
                f"{self.name} stored only {reply.upserted_count} of {len(records)} records."
            )
        self._last_change = max(self._last_change, reply.response_info.lsn_committed or 0)

    def _delete(self, ids: Sequence[str], index: Any) -> None:
        index.delete(ids=list(ids), namespace=self._options.namespace)
        self._last_deleted = ids[-1]

    def _fetch_deleted(self, index: Any) -> Any:
        return index.fetch(ids=[self._last_deleted], namespace=self._options.namespace)

    def _ping(self, client: Any) -> Any:
        return client.describe_index_stats()

    def _connect(self) -> Any:
        options, once = self._options, RetryConfig(max_retries=0)
        client = Pinecone(
            api_key=self._secret(options.api_key, options.aws_region),
            timeout=self._settings.search_timeout,
            ssl_ca_certs=options.ca_certs,
            connection_pool_maxsize=4 * self._settings.search_concurrency,
            retry_config=once,
        )
        host = resolve(options.host or "", options.aws_region)
        index: Any = client.index(host=host) if host else client.index(name=options.index)
        # An index handle ignores `retry_config`, and its own retries would escape the rate limit.
        index._http._client._transport._config = once
        return index

    def _explain(self, error: Exception) -> RagentaError | None:
        if isinstance(error, errors.ApiError):
            spent = error.reason == "MONTHLY_LIMIT_EXCEEDED" or "current month" in error.message
            if spent or error.status_code == 402:
                return FatalError(f"{self.name}: the quota is spent. {error.message}")
            meaning = self._by_status(error.status_code, error.message)
            if isinstance(meaning, ThrottledError):
                meaning.retry_after = getattr(error, "retry_after", None) or 0
            return meaning
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return FatalError(f"{self.name} has a certificate that is not trusted: {error}")
        if isinstance(error, errors.PineconeTimeoutError):
            return TransientError(f"{self.name} timed out after {self._settings.search_timeout} s.")
        if isinstance(error, errors.PineconeConnectionError | errors.ResponseParsingError):
            return TransientError(f"{self.name} cannot be reached: {error}")
        if isinstance(error, errors.PineconeError | OSError):
            return FatalError(f"{self.name}: {error}")
        return None

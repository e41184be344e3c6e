"""The dense backend on Pinecone."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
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
from ragenta.workers.search.backend import DenseBackend, Found, RecordId, Scored
from ragenta.workers.search.notes import WritableService
from ragenta.workers.search.secrets import resolve
from ragenta.workers.search.service import ThrottledError

# Pinecone's limits on an upsert, with room for the rest of the request.
_UPSERT_RECORDS, _UPSERT_BYTES = 1000, 1_900_000
_MOST_RESULTS = 10_000
# Our notes have a namespace of their own, so that no search for passages finds them.
_NOTES = "ragenta-notes-"
_NOTES_A_FETCH = 50


class PineconeBackend(WritableService, DenseBackend):
    # With their texts, more would pass the 4 MB that a reply may have.
    max_hits = 1000

    def __init__(self, options: PineconeSettings, settings: Settings) -> None:
        super().__init__("Pinecone", options, settings)
        self._options = options
        self._notes = _NOTES + (options.namespace or "__default__")
        # The place of our latest change in the namespace's log.
        self._last_change = 0
        # A delete's reply does not tell its place, so one of its ids stands for it.
        self._last_deleted: str | None = None

    def state(self) -> str:
        stats = self._call(self._ping)
        filled = {
            name or "__default__": each.vector_count
            for name, each in stats.namespaces.items()
            if not name.startswith(_NOTES)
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

    def search(
        self, queries: Sequence[np.ndarray], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        conditions = self._within(documents) if documents else self._options.filter
        # The few hits of a few documents do not show which way the scores run.
        is_distance = bool(documents) and self._metric == "euclidean"

        def hits(vector: np.ndarray, index: Any) -> list[Scored]:
            reply = self._query(vector, limit, conditions, index)
            return self._hits(reply, is_distance) if reply.matches or not documents else []

        return self._concurrently(lambda vector: self._search_one(partial(hits, vector)), queries)

    def has_unlisted_document(self, doc_id: str) -> bool:
        return bool(self._probe(self._within([doc_id])).matches)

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
        records = (
            {"id": passage.id, "values": vector.tolist(), "metadata": self._fields(passage)}
            for passage, vector in zip(passages, vectors, strict=True)
        )
        self._last_change = self._upsert_all(records, self._options.namespace)

    def _delete_records(self, ids: Sequence[str]) -> None:
        self._delete(ids, self._options.namespace)
        self._last_deleted = ids[-1]

    def _publish(self) -> None:
        self._wait_until(self._is_fresh)

    def _write_notes(self, notes: dict[str, str]) -> None:
        records = (
            {"id": name, "values": self._any_vector, "metadata": {"note": text}}
            for name, text in notes.items()
        )
        if change := self._upsert_all(records, self._notes):
            self._wait_until(lambda: self._list_notes().response_info.is_reconciled(change))

    def _read_notes(self, prefix: str) -> dict[str, str]:
        def fetch(ids: list[str], index: Any) -> Any:
            return index.fetch(ids=ids, namespace=self._notes).vectors

        names = [each.id for each in self._list_notes().matches if each.id.startswith(prefix)]
        return {
            name: record.metadata["note"]
            for start in range(0, len(names), _NOTES_A_FETCH)
            for name, record in self._call(
                partial(fetch, names[start : start + _NOTES_A_FETCH]), queries=1
            ).items()
        }

    def _delete_notes(self, names: Sequence[str]) -> None:
        self._delete(names, self._notes)

    def _list_notes(self) -> Any:
        """By a query, since only its reply says how fresh it is."""
        query = {"vector": self._any_vector, "top_k": _MOST_RESULTS, "namespace": self._notes}
        return self._call(lambda index: index.query(**query), queries=1)

    @cached_property
    def _any_vector(self) -> list[float]:
        return [1.0] * self.dimension()

    @cached_property
    def _metric(self) -> str | None:
        return self._call(self._ping).metric

    def _within(self, documents: Sequence[str]) -> dict[str, Any]:
        field = self._options.doc_id_field
        named: dict[str, Any] = {field: {"$in": list(documents)}}
        # Someone else's records may have numbers for ids.
        if numbers := [int(each) for each in documents if re.fullmatch(r"0|[1-9][0-9]{,14}", each)]:
            named = {"$or": [named, {field: {"$in": numbers}}]}
        return {"$and": [self._options.filter, named]} if self._options.filter else named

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

    def _hits(self, reply: Any, is_distance: bool = False) -> list[Scored]:
        matches = reply.matches
        if not matches:
            # Every vector has neighbours, unless the namespace is gone.
            raise QuestionError(f"{self.name} returned no records at all.")
        # Matches come best first, and with the Euclidean metric that is lowest first.
        sign = -1 if is_distance or matches[0].score < matches[-1].score else 1
        return [(self._passage(m.id, m.metadata or {}), sign * m.score) for m in matches]

    def _upsert_all(self, records: Iterable[dict[str, Any]], namespace: str) -> int:
        """Returns the place of the last change in the namespace's log."""

        def upsert(batch: list[dict[str, Any]], index: Any) -> int:
            reply = index.upsert(vectors=batch, namespace=namespace)
            if reply.upserted_count != len(batch):
                raise TransientError(
                    f"{self.name} stored only {reply.upserted_count} of {len(batch)} records."
                )
            return reply.response_info.lsn_committed or 0

        batch: list[dict[str, Any]] = []
        size = 0
        for record in records:
            own_size = len(json.dumps(record))
            if size + own_size > _UPSERT_BYTES or len(batch) == _UPSERT_RECORDS:
                self._call(partial(upsert, batch), queries=1)
                batch, size = [], 0
            batch.append(record)
            size += own_size
        return self._call(partial(upsert, batch), queries=1)

    def _delete(self, ids: Sequence[str], namespace: str) -> None:
        def delete(batch: Sequence[str], index: Any) -> None:
            index.delete(ids=list(batch), namespace=namespace)

        for start in range(0, len(ids), 1000):
            self._call(partial(delete, ids[start : start + 1000]), queries=1)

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

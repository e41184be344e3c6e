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
from ragenta.workers.search.backend import SECTION_FIELD, DenseBackend, Found, RecordId, Scored
from ragenta.workers.search.notes import WritableService
from ragenta.workers.search.pinecone_index import Matches, Record, VectorIndex, named, of_its_kind
from ragenta.workers.search.secrets import resolve
from ragenta.workers.search.service import ThrottledError

# Pinecone's limits on an upsert, with room for the rest of the request.
_UPSERT_RECORDS, _UPSERT_BYTES = 1000, 1_900_000
# The names that a request puts around a record's parts.
_KEYS_BYTES = 100
_MOST_RESULTS = 10_000
# Our notes have a namespace of their own, so that no search for passages finds them.
_NOTES = "ragenta-notes-"
_NOTES_A_QUERY = 50


class PineconeBackend(WritableService, DenseBackend):
    # With their texts, more would pass the 4 MB that a reply may have.
    max_hits = 1000

    def __init__(self, options: PineconeSettings, settings: Settings) -> None:
        super().__init__("Pinecone", options, settings)
        self._options = options
        self._notes = _NOTES + named(options.namespace)
        self._passage_fields = [
            *(options.text_field, options.doc_id_field, options.title_field, options.page_field),
            SECTION_FIELD,
        ]
        # The place of our latest change in the namespace's log.
        self._last_change = 0
        # Where a delete's reply does not tell its place, one of its ids stands for it.
        self._last_deleted: str | None = None

    def state(self) -> str:
        stats = self._call(self._ping)
        filled = {
            named(name): each.vector_count
            for name, each in stats.namespaces.items()
            if not name.startswith(_NOTES)
        }
        reply = self._probe(self._options.filter)
        namespace = named(self._options.namespace)
        if not reply.records:
            matching = " that match its `filter`" if self._options.filter else ""
            raise InputError(
                f"{self.name} has no records{matching} in the namespace {namespace}. "
                f"Its namespaces: {', '.join(list(filled)[:20]) or 'none'}."
            )
        self._hits(reply)
        position = reply.position
        return f"pinecone:{filled.get(namespace, 0)}" + (f"@{position}" if position else "")

    def dimension(self) -> int:
        dimension = self._call(self._ping).dimension
        if not dimension:
            raise InputError(f"{self.name} holds no dense vectors.")
        return dimension

    def sample(self, near: np.ndarray, count: int) -> list[tuple[Passage, np.ndarray]]:
        reply = self._query(self._options.namespace, near.tolist(), count, self._options.filter)
        return [(self._passage(r.id, r.fields), np.asarray(r.vector)) for r in reply.records]

    def search(
        self, queries: Sequence[np.ndarray], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        conditions = self._within(documents) if documents else self._options.filter
        # The few hits of a few documents do not show which way a vector index's scores run.
        is_euclidean = bool(documents) and self._metric == "euclidean"

        def hits(vector: np.ndarray, index: Any) -> list[Scored]:
            reply = index.query(
                self._options.namespace, vector.tolist(), limit, conditions, self._passage_fields
            )
            is_distance = is_euclidean and isinstance(index, VectorIndex)
            return self._hits(reply, is_distance) if reply.records or not documents else []

        return self._concurrently(lambda vector: self._search_one(partial(hits, vector)), queries)

    def has_unlisted_document(self, doc_id: str) -> bool:
        return bool(self._probe(self._within([doc_id])).records)

    def check_writable(self) -> None:
        """A Pinecone index costs money and has a region, so it is left to the user to create."""
        self.dimension()

    def ids(self, owner: str) -> Iterator[str]:
        def page_after(token: str | None, index: Any) -> tuple[list[str], str | None]:
            return index.ids(self._options.namespace, RecordId.prefix(owner), token)

        token = None
        while True:
            page, token = self._call(partial(page_after, token), queries=1)
            yield from page
            if not token:
                return

    def write(self, passages: Sequence[Passage], vectors: np.ndarray | None) -> None:
        assert vectors is not None
        records = (
            Record(passage.id, self._fields(passage), vector.tolist())
            for passage, vector in zip(passages, vectors, strict=True)
        )
        self._last_change = self._upsert_all(records, self._options.namespace)

    def _delete_records(self, ids: Sequence[str]) -> None:
        if change := self._delete(ids, self._options.namespace):
            self._last_change = change
        else:
            self._last_deleted = ids[-1]

    def _publish(self) -> None:
        self._wait_until(self._is_fresh)

    def _write_notes(self, notes: dict[str, str]) -> None:
        # A document index that embeds the text itself takes no record without one.
        filler = {self._options.text_field: "A note of RAGentA."}
        records = (
            Record(name, filler | {"ragenta_id": name, "ragenta_note": text}, self._any_vector)
            for name, text in notes.items()
        )
        if change := self._upsert_all(records, self._notes):
            self._wait_until(lambda: self._list_notes().position >= change)

    def _read_notes(self, prefix: str) -> dict[str, str]:
        names = [each.id for each in self._list_notes().records if each.id.startswith(prefix)]
        notes: dict[str, str] = {}
        for start in range(0, len(names), _NOTES_A_QUERY):
            batch = {"ragenta_id": {"$in": names[start : start + _NOTES_A_QUERY]}}
            reply = self._query(
                self._notes, self._any_vector, _NOTES_A_QUERY, batch, ["ragenta_note"]
            )
            notes |= {each.id: each.fields["ragenta_note"] for each in reply.records}
        return notes

    def _delete_notes(self, names: Sequence[str]) -> None:
        self._delete(names, self._notes)

    def _list_notes(self) -> Matches:
        """Notes are read by queries, since only their replies say how fresh they are."""
        return self._query(self._notes, self._any_vector, _MOST_RESULTS, None, [])

    @cached_property
    def _any_vector(self) -> list[float]:
        return [1.0] * self.dimension()

    @cached_property
    def _metric(self) -> str | None:
        return self._call(self._ping).metric

    def _within(self, documents: Sequence[str]) -> dict[str, Any]:
        field = self._options.doc_id_field
        wanted: dict[str, Any] = {field: {"$in": list(documents)}}
        # Someone else's records may have numbers for ids.
        if numbers := [int(each) for each in documents if re.fullmatch(r"0|[1-9][0-9]{,14}", each)]:
            wanted = {"$or": [wanted, {field: {"$in": numbers}}]}
        return {"$and": [self._options.filter, wanted]} if self._options.filter else wanted

    def _is_fresh(self) -> bool:
        change, deleted, namespace = self._last_change, self._last_deleted, self._options.namespace
        if change and self._probe(None).position < change:
            return False
        return not deleted or not self._call(lambda index: index.has(namespace, deleted), queries=1)

    def _probe(self, conditions: dict[str, Any] | None) -> Matches:
        return self._query(self._options.namespace, self._any_vector, 1, conditions)

    def _query(
        self,
        namespace: str,
        vector: list[float],
        limit: int,
        conditions: dict[str, Any] | None,
        fields: Sequence[str] | None = None,
    ) -> Matches:
        return self._call(
            lambda index: index.query(namespace, vector, limit, conditions, fields), queries=1
        )

    def _hits(self, reply: Matches, is_distance: bool = False) -> list[Scored]:
        records = reply.records
        if not records:
            # Every vector has neighbours, unless the namespace is gone.
            raise QuestionError(f"{self.name} returned no records at all.")
        # Matches come best first, and with the Euclidean metric that may be lowest first.
        sign = -1 if is_distance or records[0].score < records[-1].score else 1
        return [(self._passage(r.id, r.fields), sign * r.score) for r in records]

    def _upsert_all(self, records: Iterable[Record], namespace: str) -> int:
        """Returns the place of the last change in the namespace's log."""

        def upsert(batch: list[Record], index: Any) -> int:
            reply = index.upsert(namespace, batch)
            if reply.upserted_count != len(batch):
                raise TransientError(
                    f"{self.name} stored only {reply.upserted_count} of {len(batch)} records."
                )
            return reply.response_info.lsn_committed or 0

        batch: list[Record] = []
        size = 0
        for record in records:
            own_size = len(json.dumps(record)) + _KEYS_BYTES
            if size + own_size > _UPSERT_BYTES or len(batch) == _UPSERT_RECORDS:
                self._call(partial(upsert, batch), queries=1)
                batch, size = [], 0
            batch.append(record)
            size += own_size
        return self._call(partial(upsert, batch), queries=1)

    def _delete(self, ids: Sequence[str], namespace: str) -> int:
        def delete(batch: Sequence[str], index: Any) -> int:
            return index.delete(namespace, batch)

        change = 0
        for start in range(0, len(ids), 1000):
            change = self._call(partial(delete, ids[start : start + 1000]), queries=1)
        return change

    def _ping(self, client: Any) -> Any:
        return client.handle.describe_index_stats()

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
        return of_its_kind(client, index, options)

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

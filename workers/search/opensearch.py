"""The keyword backend on OpenSearch."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from botocore.exceptions import BotoCoreError, ClientError
from opensearchpy import OpenSearch, Urllib3AWSV4SignerAuth
from opensearchpy import exceptions as errors

from ragenta.schemas.errors import (
    FatalError,
    InputError,
    QuestionError,
    RagentaError,
    TransientError,
)
from ragenta.schemas.questions import Passage
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.search import OpenSearchSettings
from ragenta.workers.search.backend import SECTION_FIELD, Found, RecordId, Scored
from ragenta.workers.search.notes import WritableService
from ragenta.workers.search.secrets import aws_session, resolve
from ragenta.workers.search.service import CredentialsError, shortened

# The client logs every request that fails, also those that a retry mends.
logging.getLogger("opensearch").setLevel(logging.ERROR)

# A copy of `_id` in the records that we write, since `_id` takes no prefix query.
_OWN_ID = "ragenta_id"
# Our notes are records of the same index, since the user may have no right to create another.
_NOTE, _NOTE_PREFIX = "ragenta_note", "ragenta-note-"
_QUERIES_A_REQUEST = 16
_IDS_A_PAGE = 5000
# The server's default limit on the terms of a query.
_MAX_TERMS = 1024


class OpenSearchBackend(WritableService):
    kind = "keyword"

    def __init__(self, options: OpenSearchSettings, settings: Settings) -> None:
        super().__init__("OpenSearch", options, settings)
        self._options = options
        self._matched = options.search_fields or [options.text_field]
        self._filters = [options.filter] if options.filter else []
        self._serverless = options.aws_service == "aoss"

    def state(self) -> str:
        # A field that does not exist gives no error, only no hits.
        fields = [field.partition("^")[0] for field in self._matched]
        counts: dict[str, Any] = {
            f"has{at}": {"filter": {"exists": {"field": field}}} for at, field in enumerate(fields)
        }
        if not self._serverless:
            counts["writes"] = {"sum": {"field": "_seq_no"}}
        notes = {"prefix": {_OWN_ID: _NOTE_PREFIX}}
        everything = {"bool": {"filter": self._filters, "must_not": notes}}
        body = {"query": everything, "size": 1, "track_total_hits": True, "aggs": counts}
        reply = self._call(partial(self._search, body), queries=1)
        if not self._hits(reply):
            raise InputError(f"{self.name} has no records{' that match' * len(self._filters)}.")
        for at, field in enumerate(fields):
            if not reply["aggregations"][f"has{at}"]["doc_count"]:
                raise InputError(f"{self.name} has no field `{field}` to search.")
        writes = int(reply["aggregations"].get("writes", {"value": 0})["value"])
        return f"opensearch:{reply['hits']['total']['value']}@{writes}"

    def search(
        self, queries: Sequence[str], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        filters = self._within(documents) if documents else self._filters
        bodies = [self._body(query, limit, filters) for query in queries]
        size = max(1, min(_QUERIES_A_REQUEST, int(self._options.queries_per_second / 4)))
        batches = [bodies[start : start + size] for start in range(0, len(bodies), size)]
        found = [
            each for batch in self._concurrently(self._try_together, batches) for each in batch
        ]

        def hits(body: dict[str, Any], client: Any) -> list[Scored]:
            return self._hits(self._search(body, client))

        failed = [bodies[at] for at, each in enumerate(found) if each is None]
        again = iter(self._concurrently(lambda body: self._search_one(partial(hits, body)), failed))
        return [next(again) if each is None else each for each in found]

    def has_unlisted_document(self, doc_id: str) -> bool:
        body = {"query": {"bool": {"filter": self._within([doc_id])}}, "size": 1}
        hits = self._hits(self._call(partial(self._search, body), queries=1))
        return any(passage.doc_id == doc_id for passage, _ in hits)

    def check_writable(self) -> None:
        self._call(self._create)

    def ids(self, owner: str) -> Iterator[str]:
        return (hit["_id"] for hit in self._own_records(RecordId.prefix(owner)))

    def write(self, passages: Sequence[Passage], vectors: np.ndarray | None) -> None:
        actions: list[list[dict[str, Any]]] = [
            [{"index": {"_id": passage.id}}, self._fields(passage) | {_OWN_ID: passage.id}]
            for passage in passages
        ]
        self._call(partial(self._bulk, actions))

    def _delete_records(self, ids: Sequence[str]) -> None:
        self._call(partial(self._bulk, [[{"delete": {"_id": each}}] for each in ids]))

    def _publish(self) -> None:
        self._call(self._refresh)

    def _write_notes(self, notes: dict[str, str]) -> None:
        records = {_NOTE_PREFIX + name: text for name, text in notes.items()}
        actions: list[list[dict[str, Any]]] = [
            [{"index": {"_id": name}}, {_OWN_ID: name, _NOTE: {"text": text}}]
            for name, text in records.items()
        ]
        self._call(partial(self._bulk, actions))
        # This also shows the records of an update that was killed.
        self._publish()
        # Serverless takes no request to refresh, and does so in its own time.
        if self._serverless:
            name, text = max(notes.items())
            self._wait_until(lambda: self._read_notes(name).get(name) == text)

    def _read_notes(self, prefix: str) -> dict[str, str]:
        hits = self._own_records(_NOTE_PREFIX + prefix, ignore_unavailable=True)
        return {
            hit["_id"].removeprefix(_NOTE_PREFIX): hit["_source"][_NOTE]["text"] for hit in hits
        }

    def _delete_notes(self, names: Sequence[str]) -> None:
        self._delete_records([_NOTE_PREFIX + name for name in names])
        self._publish()

    def _own_records(self, prefix: str, **options: Any) -> Iterator[dict[str, Any]]:
        body: dict[str, Any] = {
            "query": {"prefix": {_OWN_ID: prefix}},
            "sort": [{_OWN_ID: {"unmapped_type": "keyword"}}],
            "size": _IDS_A_PAGE,
            "_source": [_NOTE],
        }
        while hits := self._call(partial(self._search, body, **options))["hits"]["hits"]:
            yield from hits
            body["search_after"] = hits[-1]["sort"]

    def _within(self, documents: Sequence[str]) -> list[dict[str, Any]]:
        """The filters for a search of these documents. A record without an id is its own."""
        has_id = {"exists": {"field": self._options.doc_id_field}}
        ways: list[Any] = [{"bool": {"filter": {"ids": {"values": documents}}, "must_not": has_id}}]
        if self._exact_id_field:
            ways.append({"terms": {self._exact_id_field: documents}})
        return [*self._filters, {"bool": {"should": ways, "minimum_should_match": 1}}]

    @cached_property
    def _exact_id_field(self) -> str | None:
        """The field of the documents' ids, or its subfield, that is not cut into words."""
        name, index = self._options.doc_id_field, self._options.index
        reply = self._call(lambda client: client.field_caps(index=index, fields=f"{name},{name}.*"))
        # The reply also lists the objects that hold a nested field.
        fields = {
            field: types for field, types in reply["fields"].items() if field.startswith(name)
        }
        exact = [field for field, types in fields.items() if "text" not in types]
        if fields and not exact:
            raise QuestionError(f"{self.name}: `within` needs `{name}` to be a keyword field.")
        return min(exact, default=None)

    def _body(self, query: str, limit: int, filters: list[dict[str, Any]]) -> dict[str, Any]:
        options = self._options
        # `multi_match` reads no syntax in its text.
        text = shortened(query, _MAX_TERMS // 2 // len(self._matched))
        match = {"multi_match": {"query": text, "fields": self._matched, "tie_breaker": 0.5}}
        fields = [options.text_field, options.doc_id_field, options.title_field, options.page_field]
        return {
            "query": {"bool": {"must": match, "filter": filters}},
            "size": limit,
            "_source": [*fields, SECTION_FIELD],
            "track_total_hits": False,
        }

    def _try_together(self, bodies: list[dict[str, Any]]) -> list[list[Scored] | None]:
        """None for each query that failed. `msearch` itself does not raise for those."""
        lines = [line for body in bodies for line in ({}, body)]

        def send(client: Any) -> list[Any]:
            return client.msearch(index=self._options.index, body=lines)["responses"]

        def hits(reply: dict[str, Any]) -> list[Scored] | None:
            try:
                return self._hits(self._complete(reply))
            except RagentaError:
                return None

        try:
            replies = self._call(send, queries=len(bodies))
        except (QuestionError, TransientError):
            self._send(self._ping, 0)
            replies = []
        return [*map(hits, replies)] if len(replies) == len(bodies) else [None] * len(bodies)

    def _search(self, body: dict[str, Any], client: Any, **options: Any) -> dict[str, Any]:
        return self._complete(client.search(index=self._options.index, body=body, **options))

    def _complete(self, reply: dict[str, Any]) -> dict[str, Any]:
        if "error" in reply:
            raise self._by_status(reply.get("status", 500), _reason(reply))
        if reply.get("timed_out") or reply.get("terminated_early"):
            raise TransientError(f"{self.name} timed out on the server, with a partial result.")
        shards = reply.get("_shards", {})
        # A shard that is assigned to no node is not counted as failed.
        lost = shards.get("failed") or shards.get("total", 0) - shards.get("successful", 0)
        if lost:
            cause = _reason({"error": (shards.get("failures") or [{}])[0].get("reason")})
            raise TransientError(f"{self.name}: {lost} of {shards['total']} shards failed: {cause}")
        return reply

    def _hits(self, reply: dict[str, Any]) -> list[Scored]:
        hits = reply["hits"]["hits"]
        return [(self._passage(hit["_id"], hit.get("_source", {})), hit["_score"]) for hit in hits]

    def _bulk(self, actions: list[list[dict[str, Any]]], client: Any) -> None:
        """Leaves in `actions` those that failed, for the retry. `bulk` does not raise for them."""
        lines = [line for action in actions for line in action]
        items = client.bulk(index=self._options.index, body=lines)["items"]
        outcomes = [next(iter(item.values())) for item in items]
        actions[:] = [each for each, got in zip(actions, outcomes, strict=True) if "error" in got]
        if failed := next((outcome for outcome in outcomes if "error" in outcome), None):
            cause = f"{len(actions)} records were not stored: {_reason(failed)}"
            raise self._by_status(failed["status"], cause)

    def _create(self, client: Any) -> None:
        options = self._options
        own: dict[str, Any] = {
            _OWN_ID: {"type": "keyword"},
            _NOTE: {"type": "object", "enabled": False},
        }
        own[SECTION_FIELD] = {"type": "text", "index": False, "copy_to": options.text_field}
        if client.indices.exists(index=options.index):
            client.indices.put_mapping(index=options.index, body={"properties": own})
            return
        text = {"type": "text", "analyzer": options.analyzer}
        properties = own | {
            options.text_field: text,
            options.title_field: text | {"copy_to": options.text_field},
            options.doc_id_field: {"type": "keyword"},
            options.page_field: {"type": "integer"},
        }
        client.indices.create(index=options.index, body={"mappings": {"properties": properties}})

    def _refresh(self, client: Any) -> None:
        if not self._serverless:
            client.indices.refresh(index=self._options.index)

    def _ping(self, client: Any) -> object:
        return self._search({"size": 0, "track_total_hits": False}, client)

    def _connect(self) -> Any:
        options, region = self._options, self._options.aws_region
        host = resolve(options.host, region)
        auth: dict[str, Any] = {}
        if options.username and options.password:
            user = resolve(options.username, region)
            auth["http_auth"] = (user, self._secret(options.password, region))
        elif options.api_key:
            auth["headers"] = {"authorization": f"ApiKey {self._secret(options.api_key, region)}"}
        elif options.auth == "sigv4":
            session = aws_session(region)
            # Not frozen: the signer asks them for a fresh copy on every request.
            credentials = session.get_credentials()
            auth["http_auth"] = Urllib3AWSV4SignerAuth(
                credentials, session.region_name, options.aws_service
            )
        return OpenSearch(
            host if "://" in host else f"https://{host}",
            verify_certs=True,
            ca_certs=options.ca_certs,
            timeout=self._settings.search_timeout,
            max_retries=0,
            pool_maxsize=self._settings.search_concurrency,
            **auth,
        )

    def _explain(self, error: Exception) -> RagentaError | None:
        if isinstance(error, errors.ConnectionTimeout):
            return TransientError(f"{self.name} timed out after {self._settings.search_timeout} s.")
        if isinstance(error, errors.ConnectionError):
            # The client wraps whatever goes wrong while it sends, signing included.
            if isinstance(error.info, BotoCoreError | ClientError | RuntimeError):
                return CredentialsError(f"{self.name}: no valid AWS credentials: {error.info}")
            if isinstance(error, errors.SSLError) and "EOF" not in error.error:
                return FatalError(f"{self.name} has no TLS that can be trusted: {error.error}")
            return TransientError(f"{self.name} cannot be reached: {error.error}")
        if isinstance(error, errors.TransportError):
            detail = _reason(error.info) if isinstance(error.info, dict) else error.error
            return self._by_status(int(error.status_code), detail)
        if isinstance(error, errors.SerializationError):
            return TransientError(f"{self.name} sent a reply that is not JSON.")
        if isinstance(error, errors.ImproperlyConfigured | ValueError):
            return FatalError(f"{self.name}: {error}")
        return None


def _reason(reply: dict[str, Any]) -> str:
    error = reply.get("error") or reply.get("message") or reply.get("Message") or "no reason given"
    if not isinstance(error, dict):
        return str(error)
    error = next(iter(error.get("root_cause") or [error]))
    return f"{error.get('type')}: {error.get('reason')}"

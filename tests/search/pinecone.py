"""A stand-in for a Pinecone index's host, with the limits that Pinecone documents."""

import json
import threading
import time
from collections import defaultdict
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from tests.search.server import Server

API_KEY = "pcsk-test-key"
REQUESTS_A_SECOND = 100


def refusal(status, message, **more):
    return status, {"error": {"code": "REFUSED", "message": message, **more}, "status": status}


class _RefusedError(Exception):
    pass


def _require(condition, message):
    if not condition:
        raise _RefusedError(message)


def _passes(metadata, conditions):
    def holds(name, wanted):
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)([_passes(metadata, each) for each in wanted])
        values = wanted["$in"] if "$in" in wanted else [wanted["$eq"]]
        _require(0 < len(values) <= 10_000, "$in takes at most 10000 values")
        return metadata.get(name) in values

    return all(holds(*each) for each in conditions.items())


class PineconeStandIn(Server):
    def __init__(self, dimension=64, metric="cosine", lag=0.1, tls=None):
        """A change shows `lag` seconds after it was accepted."""
        self.dimension, self.metric, self.api_key = dimension, metric, API_KEY
        self.namespaces = defaultdict(dict)
        self.throttled = 0
        self._lag = lag
        self._log = []
        self._applied = 0
        self._arrivals = defaultdict(list)
        self._data = threading.Lock()
        super().__init__(tls)

    def answer(self, request):
        if request.headers["api-key"] != self.api_key:
            return refusal(401, f"Invalid API Key {request.headers['api-key']}")
        with self._data:
            recent = [at for at in self._arrivals[request.path] if at > request.arrived - 1]
            if len(recent) >= REQUESTS_A_SECOND:
                self.throttled += 1
                return refusal(429, "Too many requests", reason="RATE_LIMIT_EXCEEDED")
            self._arrivals[request.path] = [*recent, request.arrived]
            self._catch_up()
            fields = json.loads(request.body or "{}") or parse_qs(urlsplit(request.target).query)
            try:
                return 200, *self._route(request, fields)
            except _RefusedError as error:
                return refusal(400, str(error))

    def _route(self, request, fields):
        _require("/documents/" not in request.path, "This index has no document schema")
        namespace = "".join(fields.get("namespace", "")) or "__default__"
        operation = getattr(self, "_" + request.path.rpartition("/")[2])
        return operation(fields, namespace, len(request.body))

    def _catch_up(self):
        while self._applied < len(self._log) and self._log[self._applied][0] < time.monotonic():
            _, namespace, changes = self._log[self._applied]
            self._applied += 1
            for record_id, record in changes.items():
                self.namespaces[namespace].pop(record_id, None)
                self.namespaces[namespace].update({record_id: record} if record else {})

    def _change(self, namespace, changes):
        self._log.append((time.monotonic() + self._lag, namespace, changes))
        return {"x-pinecone-request-lsn": self._position(namespace, len(self._log))}

    def _position(self, namespace, end):
        """Each namespace has a log of its own."""
        return sum(each[1] == namespace for each in self._log[:end])

    def _upsert(self, fields, namespace, size):
        records = fields["vectors"]
        _require(size <= 2_000_000, "Request size exceeds the maximum of 2MB")
        _require(0 < len(records) <= 1000, "Batch size exceeds 1000 records")
        for record in records:
            metadata = record.get("metadata", {})
            _require(record["id"].isascii() and len(record["id"]) <= 512, "Vector ID must be ASCII")
            _require(len(record["values"]) == self.dimension, "Vector dimension does not match")
            _require(any(record["values"]), "Dense vectors must contain a non-zero value")
            _require(len(json.dumps(metadata).encode()) <= 40_960, "Metadata size exceeds 40KB")
            _require(None not in metadata.values(), "Metadata value must not be null")
            numbers = {name: float(each) for name, each in metadata.items() if type(each) is int}
            record.update(metadata=metadata | numbers, values=np.float32(record["values"]))
        changes = {record["id"]: record for record in records}
        return {"upsertedCount": len(records)}, self._change(namespace, changes)

    def _delete(self, fields, namespace, _):
        _require(0 < len(fields["ids"]) <= 1000, "Delete takes at most 1000 ids")
        return {}, self._change(namespace, dict.fromkeys(fields["ids"]))

    def _query(self, fields, namespace, _):
        _require(len(fields["vector"]) == self.dimension, "Vector dimension does not match")
        _require(0 < fields["topK"] <= 10_000, "top_k exceeds 10000")
        records = [
            record
            for record in self.namespaces.get(namespace, {}).values()
            if _passes(record["metadata"], fields.get("filter", {}))
        ]
        query = np.float32(fields["vector"])
        stored = np.reshape([record["values"] for record in records], (-1, self.dimension))
        if self.metric == "euclidean":
            scores = ((stored - query) ** 2).sum(axis=1)
        else:
            scores = stored @ query / np.linalg.norm(stored, axis=1) / np.linalg.norm(query)
        best = np.argsort(scores if self.metric == "euclidean" else -scores)[: fields["topK"]]
        matches = [
            {
                "id": records[at]["id"],
                "score": float(scores[at]),
                "values": stored[at].tolist() if fields["includeValues"] else [],
                "metadata": records[at]["metadata"] if fields["includeMetadata"] else None,
            }
            for at in best
        ]
        _require(len(json.dumps(matches)) <= 4_000_000, "Result size exceeds 4MB")
        headers = {"x-pinecone-max-indexed-lsn": self._position(namespace, self._applied)}
        return {"matches": matches, "namespace": namespace}, headers

    def _list(self, fields, namespace, _):
        limit = int(fields.get("limit", [100])[0])
        _require(limit <= 100, "limit exceeds 100")
        [prefix], [after] = fields.get("prefix", [""]), fields.get("paginationToken", [""])
        held = self.namespaces.get(namespace, {})
        ids = sorted(each for each in held if each.startswith(prefix) and each > after)
        more = {"pagination": {"next": ids[limit - 1]}} if len(ids) > limit else {}
        return ({"vectors": [{"id": each} for each in ids[:limit]], "namespace": namespace} | more,)

    def _fetch(self, fields, namespace, _):
        held = self.namespaces.get(namespace, {})
        found = [held[each] for each in fields["ids"] if each in held]
        vectors = {each["id"]: each | {"values": each["values"].tolist()} for each in found}
        return ({"vectors": vectors, "namespace": namespace},)

    def _describe_index_stats(self, *_):
        counts = {name: {"vectorCount": len(held)} for name, held in self.namespaces.items()}
        return ({"namespaces": counts, "dimension": self.dimension, "metric": self.metric},)


class DocumentsStandIn(PineconeStandIn):
    """A document index, and the control plane's description of it."""

    def __init__(self, **options):
        super().__init__(**options)
        dense = {"type": "dense_vector", "dimension": self.dimension, "metric": self.metric}
        self.schema = {"embedding": dense, "text": {"type": "string", "full_text_search": {}}}

    def _route(self, request, fields):
        if request.path == "/describe_index_stats":
            return self._describe_index_stats()
        if request.path == "/indexes/test":
            state = {"status": {"ready": True, "state": "Ready"}, "deletion_protection": "disabled"}
            place = {"deployment_type": "managed", "cloud": "aws", "region": "us-east-1"}
            own = {"name": "test", "host": self.url, "schema": {"fields": self.schema}}
            return (own | state | {"deployment": place},)
        _require("/documents/" in request.path, "These endpoints do not support document schemas")
        _, _, namespace, _, name = map(unquote, request.path.split("/"))
        reply, *headers = getattr(self, f"_{name}_documents")(fields, namespace, len(request.body))
        read = {"namespace": namespace, "usage": {"read_units": 1}}
        return reply | (read if name in ("search", "list") else {}), *headers

    def _upsert_documents(self, fields, namespace, size):
        records = []
        for own in fields["documents"]:
            _require("embedding" in own, "Every dense_vector field is required")
            records.append({"id": own.pop("_id"), "values": own.pop("embedding"), "metadata": own})
            _require(not any(name[0] in "_$" for name in own), "A field's name is reserved")
        reply, headers = self._upsert({"vectors": records}, namespace, size)
        return {"upserted_count": reply["upsertedCount"]}, headers

    def _delete_documents(self, fields, namespace, size):
        return self._delete(fields, namespace, size)

    def _search_documents(self, fields, namespace, size):
        [clause], wanted = fields["score_by"], fields.get("include_fields", [])
        _require(
            (clause["type"], clause["field"]) == ("dense_vector", "embedding"), "No such field"
        )
        query = {"vector": clause["values"], "topK": fields["top_k"], "includeMetadata": True}
        query |= {"includeValues": "*" in wanted, "filter": fields.get("filter", {})}
        reply, headers = self._query(query, namespace, size)
        # Here the highest score comes first, whatever the metric.
        sign = -1 if self.metric == "euclidean" else 1
        matches = [
            {"_id": match["id"], "_score": sign * match["score"]}
            | {
                name: value
                for name, value in (match["metadata"] | {"embedding": match["values"]}).items()
                if name in wanted or "*" in wanted
            }
            for match in reply["matches"]
        ]
        return {"matches": matches}, headers

    def _list_documents(self, fields, namespace, size):
        asked = {
            "prefix": [fields["prefix"]],
            "paginationToken": [fields.get("pagination_token", "")],
        }
        [page] = self._list(asked, namespace, size)
        documents = [{"_id": each["id"]} for each in page["vectors"]]
        return ({"documents": documents, "pagination": page.get("pagination")},)

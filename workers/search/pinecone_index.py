"""Pinecone's two kinds of index behind the same calls. Each kind refuses the other's API."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pinecone import Pinecone
from pinecone.errors.exceptions import ApiError
from pinecone.models.indexes.schema import DenseVectorField

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings.search import PineconeSettings


class Record(NamedTuple):
    id: str
    fields: dict[str, Any]
    vector: list[float]
    score: float = 0.0


class Matches(NamedTuple):
    # Best first.
    records: list[Record]
    # How much of the namespace's log of changes the query saw.
    position: int


class VectorIndex:
    """`fields` names those that a query needs. None asks for all, and for the vectors."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle

    def query(
        self,
        namespace: str,
        vector: list[float],
        limit: int,
        conditions: dict[str, Any] | None,
        fields: Sequence[str] | None,
    ) -> Matches:
        reply = self.handle.query(
            vector=vector,
            top_k=limit,
            namespace=namespace,
            filter=conditions or None,
            include_metadata=fields is None or bool(fields),
            include_values=fields is None,
        )
        records = [Record(m.id, m.metadata or {}, m.values, m.score) for m in reply.matches]
        return Matches(records, reply.response_info.lsn_reconciled or 0)

    def upsert(self, namespace: str, records: Sequence[Record]) -> Any:
        vectors = [{"id": r.id, "values": r.vector, "metadata": r.fields} for r in records]
        return self.handle.upsert(vectors=vectors, namespace=namespace)

    def delete(self, namespace: str, ids: Sequence[str]) -> int:
        """Returns the change's place in the log, or 0 if the reply does not tell."""
        self.handle.delete(ids=list(ids), namespace=namespace)
        return 0

    def has(self, namespace: str, record_id: str) -> bool:
        return bool(self.handle.fetch(ids=[record_id], namespace=namespace).vectors)

    def ids(self, namespace: str, prefix: str, token: str | None) -> tuple[list[str], str | None]:
        """A page of ids, and the token of the next page."""
        page = self.handle.list_paginated(
            prefix=prefix, pagination_token=token, namespace=namespace
        )
        return [each.id for each in page.vectors], page.pagination and page.pagination.next


class DocumentIndex:
    """The calls of `VectorIndex`. This API has no empty name for the default namespace."""

    def __init__(self, handle: Any, vector_field: str) -> None:
        self.handle, self._field = handle, vector_field

    def query(
        self,
        namespace: str,
        vector: list[float],
        limit: int,
        conditions: dict[str, Any] | None,
        fields: Sequence[str] | None,
    ) -> Matches:
        reply = self.handle.documents.search(
            namespace=named(namespace),
            score_by=[{"type": "dense_vector", "field": self._field, "values": vector}],
            top_k=limit,
            filter=conditions or None,
            include_fields=["*"] if fields is None else [*dict.fromkeys(fields)],
        )
        records = [
            Record(own.pop("_id"), own, own.pop(self._field, []), own.pop("_score"))
            for own in (match.to_dict() for match in reply.matches)
        ]
        return Matches(records, reply.response_info.lsn_reconciled or 0)

    def upsert(self, namespace: str, records: Sequence[Record]) -> Any:
        documents = [r.fields | {"_id": r.id, self._field: r.vector} for r in records]
        return self.handle.documents.upsert(namespace=named(namespace), documents=documents)

    def delete(self, namespace: str, ids: Sequence[str]) -> int:
        reply = self.handle.documents.delete(namespace=named(namespace), ids=list(ids))
        return reply.response_info.lsn_committed or 0

    def has(self, namespace: str, record_id: str) -> bool:
        reply = self.handle.documents.fetch(namespace=named(namespace), ids=[record_id])
        return bool(reply.documents)

    def ids(self, namespace: str, prefix: str, token: str | None) -> tuple[list[str], str | None]:
        listing = self.handle.documents.list(
            namespace=named(namespace), prefix=prefix, pagination_token=token
        )
        page = next(listing.pages())
        return [each.id for each in page.items], page.pagination_token


def named(namespace: str) -> str:
    return namespace or "__default__"


def of_its_kind(
    client: Pinecone, handle: Any, options: PineconeSettings
) -> VectorIndex | DocumentIndex:
    """The index itself is asked first, since a key may have no right to read its schema."""
    if options.vector_field:
        return DocumentIndex(handle, options.vector_field)
    try:
        VectorIndex(handle).has(options.namespace, "ragenta")
        return VectorIndex(handle)
    except ApiError as error:
        if error.status_code != 400:
            raise
        fields = client.indexes.describe(options.index).schema.fields
        # A vector index shows its vectors under a reserved name. Its refusal had another cause.
        if any(name.startswith("_") for name in fields):
            raise
    dense = [name for name, field in fields.items() if isinstance(field, DenseVectorField)]
    if len(dense) != 1:
        advice = "Name one as `vector_field`" if dense else "Pinecone's own embeddings are not used"
        raise InputError(
            f"The Pinecone index {options.index} has {len(dense)} `dense_vector` fields among "
            f"{', '.join(fields)}, and one is needed. {advice}."
        )
    return DocumentIndex(handle, dense[0])

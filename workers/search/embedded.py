"""How the embedded index searches: BM25 on one table, and vectors on the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ragenta.schemas.questions import Passage
from ragenta.workers.search.backend import DenseBackend, Found
from ragenta.workers.search.table import TableBackend, as_passage, one_of

# Up to a million passages, a query scans every compressed vector, so that its recall does not
# depend on how well the vectors cluster. Beyond that, it scans the nearest million.
_PARTITION_ROWS, _PARTITIONS_SCANNED = 4096, 256
# The passages of so few documents are compared exactly, as they may all lie in far partitions.
_FEW_DOCUMENTS = 1000


class EmbeddedKeyword(TableBackend):
    kind = "keyword"

    def _search(self, queries: Sequence[str], limit: int, documents: Sequence[str]) -> list[Found]:
        table = self._table
        from lancedb.query import MatchQuery

        found: list[Found] = []
        for query in queries:
            # A plain string would be read as query syntax.
            match = MatchQuery(query, "content")  # type: ignore[call-arg]
            rows = _rows(table, table.search(match).limit(limit), "_score", documents)
            found.append([(as_passage(row), row["_score"]) for row in rows])
        return found

    def _build_search_index(self, rows: int, large: bool) -> None:
        from lancedb.index import FTS

        # ICU also finds the words of scripts that have no spaces.
        config = FTS(base_tokenizer="icu/split", memory_limit=512)
        self._latest.create_index("content", config=config, replace=True)


class EmbeddedDense(TableBackend, DenseBackend):
    def dimension(self) -> int | None:
        if not self._read_manifest().versions:
            return None
        return self._table.schema.field("vector").type.list_size

    def sample(self, near: np.ndarray, count: int) -> list[tuple[Passage, np.ndarray]]:
        rows = self._table.head(count).to_pylist()
        return [(as_passage(row), np.asarray(row["vector"])) for row in rows]

    def _search(
        self, queries: Sequence[np.ndarray], limit: int, documents: Sequence[str]
    ) -> list[Found]:
        table = self._table
        search = table.search(np.asarray(queries)).distance_type("l2").limit(limit)
        # These apply only where there is an approximate index.
        search = search.nprobes(_PARTITIONS_SCANNED).refine_factor(2)
        if 0 < len(documents) <= _FEW_DOCUMENTS:
            search = search.bypass_vector_index()
        found: list[Any] = [[] for _ in queries]
        for row in _rows(table, search, "_distance", documents):
            cosine = 1 - row["_distance"] / 2
            found[row.get("query_index", 0)].append((as_passage(row), cosine))
        return [sorted(hits, key=lambda hit: -hit[1]) for hits in found]

    def _build_search_index(self, rows: int, large: bool) -> None:
        from lancedb.index import IvfRq

        if large:
            config = IvfRq(num_bits=5, num_partitions=-(-rows // _PARTITION_ROWS))
            self._latest.create_index("vector", config=config, replace=True)
        else:
            for index in self._latest.list_indices():
                self._latest.drop_index(index.name)


def _rows(table: Any, search: Any, score: str, documents: Sequence[str]) -> list[dict[str, Any]]:
    if documents:
        search = search.where(one_of("doc_id", documents), prefilter=True)
    columns = [name for name in table.schema.names if name != "vector"]
    return search.select([*columns, score]).to_list()

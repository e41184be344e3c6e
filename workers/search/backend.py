"""What every search backend offers, whether dense or keyword. All calls block."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Passage

INDEX_FORMAT_VERSION = 1
# Where a service keeps a passage's section. The name is one that no one else's records use.
SECTION_FIELD = "ragenta_section"
# Pinecone's `$in` takes no more. OpenSearch's `terms` takes 65,536.
_IDS_A_FILTER = 10_000

Kind = Literal["dense", "keyword"]
# A passage with the backend's own score, where higher is better.
Scored = tuple[Passage, float]
Found = list[Scored] | QuestionError


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.blake2b(digest_size=12)
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="backslashreplace")
        hashed.update(len(data).to_bytes(8) + data)
    return hashed.hexdigest()


class RecordId(NamedTuple):
    """The id of a record that we write. The ids alone tell what an index holds, and for whom."""

    # A digest of the corpus's name.
    owner: str
    # A digest of the document and of how it is cut and embedded.
    version: str
    order: int
    # How many the document has. A higher number where a part of it could not be read.
    chunks: int

    def __str__(self) -> str:
        return f"{self.prefix(self.owner)}{self.version}-{self.order}-{self.chunks}"

    @staticmethod
    def prefix(owner: str) -> str:
        return f"ragenta{INDEX_FORMAT_VERSION}-{owner}-"

    @classmethod
    def parse(cls, text: str) -> "RecordId | None":
        if match := _RECORD_ID.fullmatch(text):
            return cls(match[1], match[2], int(match[3]), int(match[4]))
        return None


_RECORD_ID = re.compile(RecordId.prefix("([0-9a-f]+)") + r"([0-9a-f]{24})-(\d+)-(\d+)")


class Contents(BaseModel):
    """A corpus as it was when it was last indexed in full."""

    # Of the files' names, sizes and times: cheap to compare.
    fingerprint: str
    # Of the documents themselves.
    digest: str
    documents: int
    # What was left out, with the reason.
    skipped: dict[str, str]


def owner_of(corpus: str) -> str:
    return digest(corpus)[:12]


class BusyError(Exception):
    """Another update of this backend is under way."""


class SearchBackend(ABC):
    kind: ClassVar[Kind]
    # For messages.
    name: str
    # The most hits to ask for. OpenSearch allows no more by default.
    max_hits = 10_000
    # Its hits are whole documents, of any length.
    is_unchunked = False

    @abstractmethod
    def state(self) -> str:
        """Changes when the contents do. Raises `InputError` if there is nothing to search."""

    @abstractmethod
    def search(
        self, queries: Sequence[Any], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        """The best hits for each text or vector, among the `documents` if any are given.

        A failure never passes as an empty list.
        """

    def search_within(
        self, queries: Sequence[Any], limit: int, documents: set[str] | None
    ) -> list[Found]:
        """`search`, among any number of documents. None stands for all."""
        if documents is None:
            return self.search(queries, limit)
        ids = sorted(documents)
        best: list[Found] = [[] for _ in queries]
        for start in range(0, len(ids), _IDS_A_FILTER):
            found = self.search(queries, limit, ids[start : start + _IDS_A_FILTER])
            for at, (before, hits) in enumerate(zip(best, found, strict=True)):
                if isinstance(before, list) and isinstance(hits, list):
                    # Someone else's index may match ids loosely, such as in any case.
                    hits = [*before, *(hit for hit in hits if hit[0].doc_id in documents)]
                    best[at] = sorted(hits, key=lambda hit: -hit[1])[:limit]
                elif isinstance(before, list):
                    best[at] = hits
        return best

    def has_unlisted_document(self, doc_id: str) -> bool:
        """Whether it holds a document that `documents` does not know of."""
        return False

    @abstractmethod
    def check_writable(self) -> None:
        """Raises if records cannot go here. It may create what is missing."""

    @abstractmethod
    def ids(self, owner: str) -> Iterator[str]:
        """The ids of the records written for this owner."""

    @abstractmethod
    def write(self, passages: Sequence[Passage], vectors: np.ndarray | None) -> None:
        """Add the passages. Only a dense backend gets vectors."""

    @abstractmethod
    def delete(self, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def commit(self, corpus: str, contents: Contents | None, documents: Iterable[str] = ()) -> None:
        """Make the changes searchable. None says that the corpus was removed.

        `documents` are the ids of the corpus's documents, for a backend that cannot list them.
        """

    @abstractmethod
    def updating(self, corpus: str) -> AbstractContextManager[object]:
        """Surrounds `ids`, `write`, `delete` and `commit`. May raise `BusyError`."""

    @abstractmethod
    def corpora(self) -> dict[str, Contents | None]:
        """What was committed, by corpus. None for one whose update has not finished."""

    @abstractmethod
    def documents(self, corpus: str | None = None) -> set[str]:
        """The ids of the documents that can be searched, of one corpus or of all."""

    def versions(self) -> Iterator[tuple[str, str]]:
        """Each document's id, with texts that change when it does, where the backend can tell."""
        return ((name, "") for name in self.documents())


class DenseBackend(SearchBackend):
    kind = "dense"

    @abstractmethod
    def dimension(self) -> int | None:
        """None for an index that does not exist yet."""

    @abstractmethod
    def sample(self, near: np.ndarray, count: int) -> list[tuple[Passage, np.ndarray]]:
        """A few stored passages with their vectors."""


def searched_text(passage: Passage) -> str:
    """What is embedded and matched: a chunk means little without its title and headings."""
    return "\n".join([*filter(None, (passage.title, passage.section)), passage.text])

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

    @abstractmethod
    def state(self) -> str:
        """Changes when the contents do. Raises `InputError` if there is nothing to search."""

    @abstractmethod
    def search(self, queries: Sequence[Any], limit: int) -> list[Found]:
        """The best hits for each text or vector. A failure never passes as an empty list."""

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
    def documents(self, corpus: str) -> set[str]:
        """The ids of the corpus's documents that can be searched."""


class DenseBackend(SearchBackend):
    kind = "dense"

    @abstractmethod
    def dimension(self) -> int | None:
        """None for an index that does not exist yet."""

    @abstractmethod
    def sample(self, near: np.ndarray, count: int) -> list[tuple[Passage, np.ndarray]]:
        """A few stored passages with their vectors."""


def searched_text(passage: Passage) -> str:
    """What is embedded and matched: a chunk means little without its document's title."""
    return f"{passage.title}\n{passage.text}" if passage.title else passage.text

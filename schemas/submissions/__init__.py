"""The competitions' file formats: the fields of a line, and the limits on it."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field

from ragenta.schemas.errors import InputError

FORMATS = ("liverag", "trec-rag-2024", "trec-rag-2025", "trec-rag-2026", "trec-run", "alce", "csv")

# Release 0.1.0 wrote this into a TREC run, for a topic that had no document.
NO_DOCUMENT = "NO_DOCUMENT"

Text = Annotated[str, Field(pattern=r"\S")]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class LiveRagPassage(_Strict):
    passage: str
    doc_IDs: list[str]


class LiveRagEntry(_Strict):
    id: int
    question: str
    passages: list[LiveRagPassage]
    final_prompt: str
    answer: str


class Sentence(_Strict):
    text: Text
    # Positions in `references`, from 0. Since 2025, a reference's id will do too.
    citations: list[int | str]


class TrecEntry(_Strict):
    references: list[Text]
    answer: list[Sentence]


class Trec2024Entry(TrecEntry):
    run_id: Text
    topic_id: Text
    topic: str
    response_length: int


class Trec2025Metadata(_Strict):
    team_id: Text
    run_id: Text
    type: Literal["automatic", "manual"]
    # The topic file has strings, and the guidelines' example an integer.
    narrative_id: int | Text
    narrative: Text


class Trec2025Entry(TrecEntry):
    metadata: Trec2025Metadata


class Trec2026Metadata(_Strict):
    team_id: Text
    run_id: Text
    run_desc: Text
    narrative_id: Text
    narrative: Text


class Trec2026Entry(TrecEntry):
    metadata: Trec2026Metadata


class AlceDocument(_Strict):
    title: str
    text: str


class AlceEntry(_Strict):
    question: str
    output: str
    docs: list[AlceDocument]


@dataclass(frozen=True, slots=True)
class Limits:
    words: int
    # Passages or references in an entry.
    sources: int | None = None
    citations_per_sentence: int | None = None
    # NFKC turns some characters into a space and a mark, which makes more words.
    count_after_nfkc: bool = False

    def count_words(self, text: str) -> int:
        return len((unicodedata.normalize("NFKC", text) if self.count_after_nfkc else text).split())


LIMITS = {
    "liverag": Limits(300, sources=10),
    "trec-rag-2024": Limits(400, sources=20, count_after_nfkc=True),
    "trec-rag-2025": Limits(399, sources=100, count_after_nfkc=True),
    "trec-rag-2026": Limits(1024, citations_per_sentence=3),
}


# The form of a reference, and an example, as the organisers' `autojudge-base` has them.
DOCUMENT_IDS = {
    "trec-rag-2025": (r"msmarco_v2\.1_doc_\d\d_\d+#\d+_\d+", "msmarco_v2.1_doc_51_7#2_16"),
    "trec-rag-2026": (r"shard_\d+_\d+", "shard_00459_61697"),
}
RUN_ID_RULE = "1 to 20 of A-Z, a-z, 0-9, -, _ and ., with no . in front"


def is_document_id(reference: str, format_name: str) -> bool:
    form = DOCUMENT_IDS.get(format_name)
    return not form or bool(re.fullmatch(form[0], reference))


def fitted_run_id(run_id: str, format_name: str) -> str:
    """The nearest id that the format takes. Only 2026 has `RUN_ID_RULE`."""
    if format_name != "trec-rag-2026":
        return run_id
    return re.sub(r"^\.|[^A-Za-z0-9_.-]", "_", run_id)[:20]


def check_format(name: str, *others: str) -> str:
    if name.lower() not in (*FORMATS, *others):
        raise InputError(f"Unknown format {name!r}. Choose from: {', '.join((*FORMATS, *others))}.")
    return name.lower()


def run_column(name: str) -> str:
    """An id as TREC's runs and qrels can hold it: without white space."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def spelled_as(names: Iterable[str]) -> Callable[[str], str]:
    """Turns an id into the one of `names` that it is, with or without `run_column`."""
    spellings = {name: name for name in names}
    spellings = {run_column(name): name for name in spellings} | spellings
    return lambda name: spellings.get(name) or spellings.get(run_column(name), name)

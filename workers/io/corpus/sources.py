"""Turns a file of a corpus into its documents: the file itself, or each of its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ragenta.schemas.errors import InputError
from ragenta.workers.io.corpus.formats import MAX_DOCUMENT_BYTES, READERS
from ragenta.workers.io.inputs import find_field, is_table_file, read_rows
from ragenta.workers.io.inputs.fields import (
    DOCUMENT_IDS,
    PASSAGE_IDS,
    PASSAGE_TEXTS,
    Row,
    RowError,
    as_id,
    field_value,
    is_blank,
)
from ragenta.workers.io.inputs.rows import refusal

# Raise it when the same file would give other passages. Every index then reads its documents again.
READER_VERSION = 1
KINDS_READ = (
    "JSONL, Parquet and CSV with a `text` field, and text, Markdown, HTML, PDF and Word files"
)

_TEXTS = (*PASSAGE_TEXTS, "body")
_ASKING = ("?", "\uff1f")


@dataclass(frozen=True, slots=True)
class CorpusFile:
    # Its path in the corpus.
    name: str
    # Its local path or s3:// address.
    location: str
    size: int
    # False if this one file is the whole corpus.
    in_folder: bool
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class Source:
    """A row's text, or a file's bytes that are not parsed yet."""

    # Unique in the corpus. It differs from `doc_id` only where rows are pieces of documents.
    key: str
    doc_id: str
    content: str | bytes
    title: str = ""
    page: int | None = None
    # For messages.
    place: str = ""


def encodable(text: str) -> str:
    """PDFs and file names can hold half of a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def sources_in(
    file: CorpusFile, skipped: dict[str, str], wanted: Callable[[str], object]
) -> Iterator[Source]:
    """The file's documents whose keys are `wanted`. What is left out goes in `skipped`."""
    if PurePosixPath(file.name).suffix.lower() in READERS:
        if file.size > MAX_DOCUMENT_BYTES:
            skipped[file.name] = f"larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB"
        elif wanted(file.name):
            yield Source(file.name, file.name, file.read(), place=file.name)
    elif not file.in_folder or is_table_file(file.name):
        yield from (row for row in _table(file, skipped) if wanted(row.key))
    else:
        skipped[file.name] = "not a kind of file that is read"


def _table(file: CorpusFile, skipped: dict[str, str]) -> Iterator[Source]:
    name, location = file.name, file.location
    started, blank_lines = False, []
    try:
        for line, row in read_rows(location):
            source = _row(row, name, line, location, first=not started)
            if file.in_folder and not started and source and _is_question(row):
                skipped[name] = "its first row is a question with its answer"
                return
            started = True
            if source:
                yield source
            else:
                blank_lines.append(line)
    except InputError as error:
        # A folder holds all sorts of tables. One that begins as a corpus has to be sound.
        if started or not file.in_folder:
            raise
        skipped[name] = str(error).removeprefix(location).lstrip(",: ").rstrip(".")
    if blank_lines:
        shown = ", ".join(map(str, blank_lines[:10])) + ", …" * (len(blank_lines) > 10)
        skipped[name] = f"{len(blank_lines):,} of its rows have no text (line {shown})"


def _is_question(row: Row) -> bool:
    asking = str(field_value(row, *_TEXTS)).rstrip().endswith(_ASKING)
    return asking and find_field(row, "answer", "answers", "answerkey") is not None


def _row(row: Row, name: str, line: int, location: str, first: bool) -> Source | None:
    try:
        field = find_field(row, *_TEXTS)
        if field is None and first:
            raise RowError(f"no `text` or `contents` field among {', '.join(list(row)[:10])}.")
        text: Any = row.get(field or "")
        if isinstance(text, list | dict):
            raise RowError(f"`{field}` must be text.")
        ids = [as_id(field_value(row, *names)) for names in (PASSAGE_IDS, DOCUMENT_IDS)]
    except RowError as error:
        raise refusal(location, line, error) from None
    title = field_value(row, "title")
    title = "" if is_blank(title) else str(title)
    if is_blank(text):
        title, text = "", title
    given = [str(each) for each in ids if each is not None] or [f"{name}:{line}"]
    page = str(field_value(row, "page")).removesuffix(".0")
    number = int(page) if page.isdecimal() and len(page) < 9 else None
    source = Source(given[0], given[-1], str(text), title, number, f"{name}, line {line}")
    return source if source.content else None

"""Finds the documents of a corpus: a file or a folder of files, on disk or on S3."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
from botocore.exceptions import BotoCoreError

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
from ragenta.workers.search.backend import digest
from ragenta.workers.storage.folder import PRIVATE

_TEXTS = (*PASSAGE_TEXTS, "body")
# Hidden files, Office's lock files, what Spark and archivers leave, and an embedded index.
_IGNORED = re.compile(r"\..*|~\$.*|__MACOSX|_SUCCESS|(dense|keyword)\.(lance|json|lock)")
# An index has a private folder as a run has, but may share its folder with documents.
_MANIFESTS = frozenset(("dense.json", "keyword.json"))
# Questions can have an id and a text too, as in BEIR's folders.
_QUALIFIER = r"(train|dev|test|val|valid|validation|eval|gold|sample|my|all|v?\d+)"
_QUESTION_FILE = re.compile(
    rf"({_QUALIFIER}[ _.-])*(queries|questions|topics(?!.*\.txt$))([ _-]{_QUALIFIER})*\.",
    re.IGNORECASE,
)
_ASKING = ("?", "\uff1f")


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


class Corpus:
    def __init__(self, location: str) -> None:
        self.location = location
        # What was left out, with the reason.
        self.skipped: dict[str, str] = {}
        self._files, self._root = fsspec.url_to_fs(location)

    def check(self) -> None:
        """Reads only as far as the first document."""
        for _ in self.sources():
            return
        raise self.empty()

    def empty(self) -> InputError:
        reasons = [f"\n  {name}: {why}" for name, why in list(self.skipped.items())[:20]]
        return InputError(
            f"The corpus {self.location} has no document that can be read. It takes JSONL, "
            "Parquet and CSV with a `text` field, and text, Markdown, HTML, PDF and Word files."
            + "".join(reasons)
        )

    def fingerprint(self) -> str:
        """Stays the same as long as no file is touched."""
        return digest(repr(self._listing))

    def sources(self, wanted: Callable[[str], object] | None = None) -> Iterator[Source]:
        """`wanted` is asked about each key, before a file is read."""
        for name, path, size, _ in self._listing:
            if encodable(name) != name:
                self.skipped[encodable(name)] = "its name is not valid Unicode"
            elif path != self._root and _named_as_questions(name):
                self.skipped[name] = "by its name, it holds questions"
            elif PurePosixPath(name).suffix.lower() in READERS:
                if not wanted or wanted(name):
                    yield from self._file(name, path, size)
            elif path == self._root or is_table_file(name):
                rows = self._table(name, path)
                yield from (row for row in rows if not wanted or wanted(row.key))
            else:
                self.skipped[name] = "not a kind of file that is read"

    @cached_property
    def _listing(self) -> list[tuple[str, str, int, str]]:
        """Each file's name in the corpus, its path, its size, and a mark of its last change."""
        with self._reading():
            self._files.invalidate_cache()
            if not self._files.exists(self._root):
                raise InputError(f"The corpus {self.location} does not exist.")
            if self._files.isfile(self._root):
                return [self._entry(PurePosixPath(self._root).name, self._root)]
            paths = self._files.find(self._root) if self._remote else _walk(self._root)
            names = {path.removeprefix(self._root).lstrip("/"): path for path in paths}
            return [
                self._entry(name, path)
                for name, path in sorted(names.items())
                if not name.endswith("/") and not any(map(_IGNORED.fullmatch, name.split("/")))
            ]

    @property
    def _remote(self) -> bool:
        return "://" in self.location

    def _entry(self, name: str, path: str) -> tuple[str, str, int, str]:
        if self._remote:
            details = self._files.info(path)
            return name, path, details["size"], details["ETag"]
        status = Path(path).stat(follow_symlinks=Path(path).exists())
        return name, path, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"

    def _file(self, name: str, path: str, size: int) -> Iterator[Source]:
        if size > MAX_DOCUMENT_BYTES:
            self.skipped[name] = f"larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB"
            return
        if not self._remote and not (Path(path).is_file() and os.access(path, os.R_OK)):
            self.skipped[name] = "not a regular file that you may read"
            return
        with self._reading():
            content = self._files.cat_file(path)
        yield Source(name, name, content, place=name)

    def _table(self, name: str, path: str) -> Iterator[Source]:
        location = f"s3://{path}" if self._remote else path
        in_folder = path != self._root
        started, blank_lines = False, []
        try:
            for line, row in read_rows(location):
                source = _row(row, name, line, location, first=not started)
                if in_folder and not started and source and _is_question(row):
                    self.skipped[name] = "its first row is a question with its answer"
                    return
                started = True
                if source:
                    yield source
                else:
                    blank_lines.append(line)
        except InputError as error:
            # A folder holds all sorts of tables. One that begins as a corpus has to be sound.
            if started or not in_folder:
                raise
            self.skipped[name] = str(error).removeprefix(location).lstrip(",: ").rstrip(".")
        if blank_lines:
            shown = ", ".join(map(str, blank_lines[:10])) + ", …" * (len(blank_lines) > 10)
            self.skipped[name] = f"{len(blank_lines):,} of its rows have no text (line {shown})"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """A listing or read that fails must stop the update, or the files would count as gone."""
        try:
            yield
        except (OSError, BotoCoreError) as error:
            raise InputError(f"Cannot read the corpus {self.location}: {error}") from None


def _named_as_questions(name: str) -> bool:
    """Only the kinds of file that questions are read from."""
    listing = name.lower().endswith(".txt") or is_table_file(name)
    return listing and bool(_QUESTION_FILE.match(PurePosixPath(name).name))


def _is_question(row: Row) -> bool:
    asking = str(field_value(row, *_TEXTS)).rstrip().endswith(_ASKING)
    return asking and find_field(row, "answer", "answers", "answerkey") is not None


def _walk(root: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for folder, children, files in os.walk(root, onerror=refuse, followlinks=True):
        real = Path(folder).resolve()
        children[:] = sorted(name for name in children if not _IGNORED.fullmatch(name))
        # A run that is saved beside the documents must not become one of them.
        is_run = (real / PRIVATE).is_dir() and _MANIFESTS.isdisjoint(files)
        if real in visited or (folder != root and is_run):
            children.clear()
        else:
            visited.add(real)
            yield from (Path(folder, name).as_posix() for name in files)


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

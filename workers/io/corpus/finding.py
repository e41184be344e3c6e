"""Finds the files of a corpus, on disk or on S3, and keeps questions and answers out of it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from botocore.exceptions import BotoCoreError
from fsspec.utils import glob_translate

from ragenta.schemas.errors import InputError
from ragenta.workers.io.corpus.sources import (
    ANSWERED_QUESTIONS,
    KINDS_READ,
    CorpusFile,
    Source,
    TakenIds,
    encodable,
    sources_in,
)
from ragenta.workers.io.filesystem import open_filesystem
from ragenta.workers.io.inputs import is_table_file
from ragenta.workers.search.backend import digest
from ragenta.workers.storage.folder import PRIVATE
from ragenta.workers.storage.ownership import is_export
from ragenta.workers.storage.store import EXTRAS, MANIFEST, RESULTS

_ASKED = "it holds the questions that are being answered"
_QUESTIONS = "by its name, it holds questions"
_OUTPUT = "it is the output of a run"
# The reasons for leaving out a file that is no document. Any other says that one is unread.
NO_DOCUMENT = (_ASKED, _QUESTIONS, _OUTPUT, ANSWERED_QUESTIONS)

# Hidden files, Office's lock files, what Windows, Spark and archivers leave, and an embedded index.
_IGNORED = re.compile(
    r"\..*|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX|_SUCCESS|(dense|keyword)\.(lance|json|lock)"
)
# Questions can have an id and a text too, as in BEIR's folders.
_QUALIFIER = r"(train|dev|test|val|valid|validation|eval|gold|sample|my|all|v?\d+)"
_QUESTION_FILE = re.compile(
    rf"({_QUALIFIER}[ _.-])*(queries|questions|topics(?!.*\.txt$))([ _-]{_QUALIFIER})*\.",
    re.IGNORECASE,
)
# How a run's records, report and exports begin. They may have any name.
_RUN_OUTPUT = re.compile(
    rb"""(\[\s*)?\{\s*"id":(?>.*?"status":\ ?"(answered|abstained|failed)").*"passages":
    | \s*<!doctype\ html>.*?<meta\ name="generator"\ content="ragenta\ report">
    | (\xef\xbb\xbf)?id,question,status,answer,[^\n]*evidence
    | (\xef\xbb\xbf)?(document|folder),[^\n]*,why_failed\r?\n
    | \{"id":\ -?\d+,\ "question":\ "([^"\\]|\\.)*",\ "passages":\ \[(\{"passage"|\],\ "final_)
    | \{"metadata":\ \{"team_id": | \{"run_id":\ "\S+",\ "topic_id": | \{"data":\ \[\n\{"
    | \S+\ Q0\ \S+\ 1\ \d+\ \S+\n""",
    re.VERBOSE | re.DOTALL,
)
# In a file's name, `**` is no wildcard for folders, and would be refused as one.
_STARS = re.compile(r"(?<=[^/])\*{2,}|\*{2,}(?=[^/])")
_HEAD_BYTES = 2**14


class _Entry(NamedTuple):
    name: str
    path: str
    size: int
    # Changes when the file does.
    mark: str


class Corpus:
    """A file or a folder of files. `question_files` are the files, folders and globs of questions
    that are being answered, which are no documents even if they lie in the folder.
    """

    def __init__(self, location: str, question_files: Sequence[str] = ()) -> None:
        self.location = location
        # What was left out, with the reason.
        self.skipped: dict[str, str] = {}
        self._question_files = question_files
        self._remote = "://" in location
        self._files, self._root = open_filesystem(location)

    def check(self) -> None:
        """Reads only as far as the first document."""
        for _ in self.sources():
            return
        raise self.empty()

    def empty(self) -> InputError:
        reasons = [f"\n  {name}: {why}" for name, why in list(self.skipped.items())[:20]]
        return InputError(
            f"The corpus {self.location} has no document that can be read. It takes {KINDS_READ}."
            + "".join(reasons)
        )

    def fingerprint(self) -> str:
        """Stays the same as long as no file is touched."""
        return digest(repr([*map(tuple, self._listing)]))

    def sources(self, wanted: Callable[[str], object] | None = None) -> Iterator[Source]:
        """`wanted` is asked about each key, before a file is read."""
        with closing(TakenIds(encodable(entry.name) for entry in self._listing)) as taken:
            for entry in self._listing:
                name, path, size, _ = entry
                if reason := self._why_no_document(entry):
                    self.skipped[encodable(name)] = reason
                else:
                    location = f"s3://{path}" if self._remote else path
                    read = partial(self._read, path)
                    file = CorpusFile(name, location, size, path != self._root, read)
                    yield from sources_in(file, self.skipped, wanted or (lambda key: True), taken)

    @cached_property
    def asked(self) -> set[str]:
        """The names of the `question_files` that are in the corpus."""
        places = [self._resolved(each) for each in self._question_files]
        if not places:
            return set()
        folders = tuple(f"{place}/" for place in places)
        patterns = re.compile("|".join(glob_translate(_STARS.sub("*", each)) for each in places))
        return {
            name
            for name, path, *_ in self._listing
            for spelling in {path, self._resolved(path)}
            if spelling in places
            or (is_table_file(name) and (spelling.startswith(folders) or patterns.match(spelling)))
        }

    def _why_no_document(self, entry: _Entry) -> str | None:
        name, path = entry.name, entry.path
        if encodable(name) != name:
            return "its name is not valid Unicode"
        if not self._is_readable(path):
            return "not a regular file that you may read"
        if path == self._root:
            return None
        if name in self.asked:
            return _ASKED
        if is_table_file(name) and _QUESTION_FILE.match(PurePosixPath(name).name):
            return _QUESTIONS
        return _OUTPUT if self._is_run_output(entry) else None

    @cached_property
    def _listing(self) -> list[_Entry]:
        with self._reading():
            if not self._files.exists(self._root):
                raise InputError(f"The corpus {self.location} does not exist.")
            if self._files.isfile(self._root):
                return [self._entry(PurePosixPath(self._root).name, self._root)]
            details = self._files.find(self._root, detail=True) if self._remote else {}
            paths = details if self._remote else _walk(self._root)
            names = {path.removeprefix(self._root).lstrip("/"): path for path in paths}
            entries = (
                self._entry(name, path, details.get(path))
                for name, path in sorted(names.items())
                if not name.endswith("/") and not any(map(_IGNORED.fullmatch, name.split("/")))
            )
            return [entry for entry in entries if not self._belongs_to_a_run(entry)]

    def _belongs_to_a_run(self, entry: _Entry) -> bool:
        """A run that is saved among the documents must not look like a change to them."""
        folder, _, name = entry.path.rpartition("/")
        if name in (MANIFEST, *RESULTS):
            return self._files.exists(f"{folder}/{PRIVATE}/plan.json")
        return name in (*EXTRAS, "report.html") and self._is_run_output(entry)

    def _is_run_output(self, entry: _Entry) -> bool:
        path = entry.path
        is_text = is_table_file(path) or path.lower().endswith((".html", ".htm"))
        if not (is_text and entry.size and self._is_readable(path)):
            return False
        if path.lower().endswith((".xlsx", ".xlsm", ".parquet")):
            with self._reading(), self._files.open(path, "rb", cache_type="none") as file:
                return is_export(path, file)
        return bool(_RUN_OUTPUT.match(self._read(path, _HEAD_BYTES)))

    def _is_readable(self, path: str) -> bool:
        return self._remote or (Path(path).is_file() and os.access(path, os.R_OK))

    def _resolved(self, location: str) -> str:
        if self._remote:
            return location.rpartition("://")[2].rstrip("/")
        return Path(location.removeprefix("file://")).expanduser().resolve().as_posix()

    def _entry(self, name: str, path: str, details: dict[str, Any] | None = None) -> _Entry:
        if self._remote:
            details = details or self._files.info(path)
            return _Entry(name, path, details["size"], details["ETag"])
        status = Path(path).stat(follow_symlinks=Path(path).exists())
        return _Entry(name, path, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")

    def _read(self, path: str, end: int | None = None) -> bytes:
        with self._reading():
            return self._files.cat_file(path, end=end)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """A listing or read that fails must stop the update, or the files would count as gone."""
        try:
            yield
        except (OSError, BotoCoreError) as error:
            raise InputError(f"Cannot read the corpus {self.location}: {error}") from None


def _walk(root: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for folder, children, files in os.walk(root, onerror=refuse, followlinks=True):
        real = Path(folder).resolve()
        children[:] = sorted(name for name in children if not _IGNORED.fullmatch(name))
        if real in visited:
            children.clear()
        else:
            visited.add(real)
            yield from (Path(folder, name).as_posix() for name in files)

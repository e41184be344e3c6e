"""Tells the files that we wrote from a user's own. A name alone proves nothing."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import platformdirs
import pyarrow.parquet

from ragenta.schemas.records import Answer
from ragenta.workers.storage.folder import Folder

REPORT = "report.html"
# A new workbook's author, and a filled-in copy's zip comment, which changes none of its parts.
EXPORT_MARK = "ragenta export"
# The last column of a grid in CSV or Parquet.
WHY_FAILED = "why_failed"
_REPORT_MARK = b'<meta name="generator" content="ragenta report">'
_HEAD_BYTES = 4096


class Receipt:
    """The hash of what a command wrote to a path. It is kept in the user's cache folder, since
    the formats have no room for a mark and the file's own folder is the user's."""

    def __init__(self, command: str, target: str, draft: Path) -> None:
        self._command = command
        key = hashlib.sha256(json.dumps([command, target]).encode()).hexdigest()
        self._path = platformdirs.user_cache_path("ragenta") / "written" / key
        with draft.open("rb") as content:
            self._hash = _hash(content)

    def may_replace(self, folder: Folder, name: str) -> bool:
        """Whether the file is absent, empty, the same as the draft, or as the command left it."""
        if not folder.read(name, 1):
            return True
        known = {self._hash}
        with suppress(OSError):
            known.add(self._path.read_text())
        with folder.files.open(folder.path(name), "rb") as content:
            if _hash(content) in known:
                return True
        return self._command == "report" and is_report(folder, name)

    def save(self) -> None:
        # Without it, the next write only asks for --overwrite.
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_text(self._hash)


def _hash(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def is_report(folder: Folder, name: str = REPORT) -> bool:
    with folder.faults():
        is_file = folder.files.isfile(folder.path(name))
    return is_file and _REPORT_MARK in (folder.read(name, _HEAD_BYTES) or b"")


def is_export(name: str, file: IO[bytes]) -> bool:
    """Whether a workbook or a Parquet file is one that `export` wrote."""
    # Whoever reads a damaged file next will say what is wrong with it.
    with suppress(zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, OSError):
        if name.lower().endswith(".parquet"):
            return pyarrow.parquet.read_schema(file).names[-1:] == [WHY_FAILED]
        with zipfile.ZipFile(file) as book:
            if book.comment == EXPORT_MARK.encode():
                return True
            with book.open("docProps/core.xml") as properties:
                return f">{EXPORT_MARK}<".encode() in properties.read(_HEAD_BYTES)
    return False


def is_result(folder: Folder, name: str) -> bool:
    """Whether the file begins as a run's answers or judgments do."""
    with (
        folder.faults(),
        suppress(ValueError, TypeError),
        folder.files.open(folder.path(name), "rb") as file,
    ):
        if name.endswith(".jsonl"):
            fields = set(json.loads(file.readline()))
        else:
            fields = set(pyarrow.parquet.read_schema(file).names)
        return {"status", "final_prompt"} <= fields or {"round", "kept"} <= fields
    return False


def is_copy_of_answers(folder: Folder, name: str) -> bool:
    """Whether the file is just what `--output_format` makes of answers.jsonl."""
    with (
        folder.faults(),
        suppress(FileNotFoundError, IsADirectoryError, ValueError),
        folder.files.open(folder.path(name), "rb") as array,
        folder.files.open(folder.path("answers.jsonl"), "rb") as lines,
    ):
        if array.read(4) != b"[\n{\n":
            return False
        return all(
            record.keys() <= {*Answer.model_fields, "judgments"}
            and Answer.model_validate(record) == Answer.model_validate_json(line)
            for record, line in zip(_objects(array), lines, strict=True)
        )
    return False


def _objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Of an array in which only each object's own braces start a line, one object at a time."""
    members: list[bytes] = []
    for line in lines:
        if line.startswith(b"}"):
            yield json.loads(b"{%b}" % b"".join(members))
            members = []
        elif not line.startswith(b"{"):
            members.append(line)

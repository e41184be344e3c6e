"""Opens a table-like file, on disk or on S3, and streams its rows."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import IO, Any, TextIO

from botocore.exceptions import BotoCoreError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnectionError

from ragenta.schemas.errors import InputError, TransientError
from ragenta.schemas.limits import MAX_DECODED_BYTES, MAX_LINE_CHARACTERS
from ragenta.workers.io.filesystem import open_filesystem
from ragenta.workers.io.inputs.fields import (
    KNOWN_NAMES,
    TOO_LONG,
    Row,
    RowError,
    plain_row,
    simple_name,
)
from ragenta.workers.io.inputs.json_rows import json_rows
from ragenta.workers.io.inputs.packed import BoundedStream, parquet_rows
from ragenta.workers.io.inputs.tables import HeaderFinder, Table, find_header, table_rows, text_rows
from ragenta.workers.io.inputs.workbook import Sheet, open_sheets
from ragenta.workers.io.text import decode

Location = str | os.PathLike[str]

STDIN = "-"
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_JSON = (".jsonl", ".ndjson", ".json")
_TEXT = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
_BINARY = (".parquet", *WORKBOOKS)
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".zip", ".zst")
_MARKUP = (".xml", ".html", ".yaml", ".yml")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*["\']|\[\s*[{"\]])')


class MalformedFileError(InputError):
    """The file could be read, and what it holds is wrong."""


class NoQuestionsError(MalformedFileError):
    """The file has rows, and no column of questions."""


def read_rows(path: Location, visible_only: bool = False) -> Iterator[tuple[int, Row]]:
    """Each row with its line number, in JSON's types and under the file's own field names.

    Empty lines and table rows are left out. `-` is standard input. `visible_only` is as in
    `Sheet.rows`.
    """
    with open_file(path) as content:
        table = content if isinstance(content, Table) else _only_table(content, visible_only)
        for name in table.repeated:
            if simple_name(name) in KNOWN_NAMES:
                raise RowError(f"two columns are named {name}. Rename one.", table.line)
        for line, row in table.rows:
            yield line, plain_row(line, row)


@contextmanager
def open_file(path: Location, find: HeaderFinder = find_header) -> Iterator[Table | list[Sheet]]:
    """A file's table, or a workbook's sheets. Faults within the context get the file's name."""
    path = os.fspath(path)
    with _explained(path), open_bytes(path) as (stream, size):
        kind = _kind(path)
        decompress = _DECOMPRESSORS.get(PurePosixPath(path.lower()).suffix)
        if kind in _OTHER_FORMATS + _MARKUP or (decompress and kind in (*_BINARY, ".tar")):
            raise RowError(
                "this kind of file is not read. Save it as JSONL, CSV, .xlsx or Parquet."
            )
        if kind == ".parquet":
            yield Table(parquet_rows(stream, size))
        elif kind in WORKBOOKS:
            with open_sheets(stream, size) as sheets:
                yield sheets
        else:
            if decompress:
                stream = io.BufferedReader(BoundedStream(stream, decompress), 1 << 16)
            with _as_text(stream, size, whole=not decompress) as text:
                start = text.read(1024)
                if "\0" in start:
                    raise RowError("not text: it holds zero bytes.")
                if kind in _JSON or _LOOKS_LIKE_JSON.match(start):
                    yield Table(json_rows(text, start))
                else:
                    yield text_rows(_lines(text, start), kind, find)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise refusal(path, error.line, error) from None
    except UnicodeDecodeError:
        raise refusal(path, None, 'not UTF-8. Save it so; Excel calls it "CSV UTF-8".') from None
    except (NoConnectionError, HTTPClientError, ConnectionError, TimeoutError) as error:
        raise TransientError(f"Cannot reach {path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise refusal(path, None, f"cannot be unpacked: {error}") from None
    except (OSError, BotoCoreError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}") from None


def is_table_file(path: Location) -> bool:
    """Whether the name is that of a kind of file that `read_rows` knows."""
    return _kind(os.fspath(path)) in (*_JSON, *_TEXT, *_BINARY)


def refusal(
    path: Location,
    line: int | None,
    cause: object,
    kind: type[MalformedFileError] = MalformedFileError,
) -> MalformedFileError:
    name = "Standard input" if path == STDIN else os.fspath(path)
    unit = "row" if _kind(name) in _BINARY else "line"
    return kind(f"{name}, {unit} {line}: {cause}" if line else f"{name}: {cause}")


def _kind(path: str) -> str:
    name = PurePosixPath(path.lower())
    return PurePosixPath(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


def _only_table(sheets: list[Sheet], visible_only: bool) -> Table:
    filled = [sheet for sheet in sheets if not sheet.hidden and sheet.head]
    found = [sheet for sheet in filled if find_header(sheet.head)] or filled
    if len(found) > 1:
        names = ", ".join(sheet.title for sheet in found)
        raise RowError(f"several sheets could be meant ({names}). Hide all but one.")
    if not found:
        return Table(iter(()))
    head = list(islice(found[0].rows(visible_only), len(found[0].head)))
    return table_rows(found[0].rows(visible_only), find_header(head), ragged=True)


@contextmanager
def _as_text(stream: IO[bytes], size: int, whole: bool) -> Iterator[TextIO]:
    """An encoding shows only in the whole of a file, so what is streamed has to be UTF-8."""
    if whole and 0 < size <= MAX_DECODED_BYTES:
        yield io.StringIO(decode(stream.read()), newline=None)
        return
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    try:
        yield text
    finally:
        # Standard input is not ours to close.
        text.detach()


@contextmanager
def open_bytes(path: str) -> Iterator[tuple[IO[bytes], int]]:
    """The file and its size, which is 0 for standard input."""
    if path == STDIN:
        yield sys.stdin.buffer, 0
        return
    try:
        files, name = open_filesystem(path)
    except (ValueError, ImportError):
        raise RowError("not a local path or an s3:// address.") from None
    details = files.info(name)
    if details["type"] != "file":
        raise RowError("a folder, not a file." if files.isdir(name) else "not a regular file.")
    with files.open(name, "rb") as stream:
        yield stream, details["size"]


def _lines(text: TextIO, start: str) -> Iterator[tuple[int, str]]:
    read_line = partial(text.readline, MAX_LINE_CHARACTERS + 1)
    lines = chain(io.StringIO(start + read_line()), iter(read_line, ""))
    for number, line in enumerate(lines, 1):
        if len(line) - line.endswith("\n") > MAX_LINE_CHARACTERS:
            raise RowError(TOO_LONG, number)
        yield number, line.removeprefix("\ufeff")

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
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any, TextIO

from botocore.exceptions import BotoCoreError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnectionError

from ragenta.schemas.errors import InputError, TransientError
from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.filesystem import open_filesystem
from ragenta.workers.io.inputs.fields import TOO_LONG, Row, RowError, as_json
from ragenta.workers.io.inputs.json_rows import json_rows
from ragenta.workers.io.inputs.packed import BoundedStream, parquet_rows, workbook_rows
from ragenta.workers.io.inputs.tables import text_rows

Location = str | os.PathLike[str]

STDIN = "-"
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_JSON = (".jsonl", ".ndjson", ".json")
_TEXT = (".csv", ".tsv", ".txt")
_BINARY = {".parquet": parquet_rows, ".xlsx": workbook_rows, ".xlsm": workbook_rows}
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".zip", ".zst")
_MARKUP = (".xml", ".html", ".yaml", ".yml")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*["\']|\[\s*[{"\]])')


class MalformedFileError(InputError):
    """The file could be read, and what it holds is wrong."""


def read_rows(path: Location) -> Iterator[tuple[int, Row]]:
    """Each row with its line number, in JSON's types and under the file's own field names.

    Empty lines and table rows are left out. `-` is standard input.
    """
    path = os.fspath(path)
    try:
        for line, row in _rows(path):
            try:
                plain = as_json(row)
            except RowError as error:
                raise refusal(path, line, error) from None
            yield line, plain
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


def refusal(path: Location, line: int | None, cause: object) -> MalformedFileError:
    name = "Standard input" if path == STDIN else os.fspath(path)
    unit = "row" if _kind(name) in _BINARY else "line"
    return MalformedFileError(f"{name}, {unit} {line}: {cause}" if line else f"{name}: {cause}")


def _kind(path: str) -> str:
    name = PurePosixPath(path.lower())
    return PurePosixPath(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


def _rows(path: str) -> Iterator[tuple[int, Row]]:
    kind = _kind(path)
    decompress = _DECOMPRESSORS.get(PurePosixPath(path.lower()).suffix)
    with _open(path) as (stream, size):
        if kind in _OTHER_FORMATS + _MARKUP or (decompress and kind in (*_BINARY, ".tar")):
            raise RowError(
                "this kind of file is not read. Save it as JSONL, CSV, .xlsx or Parquet."
            )
        if kind in _BINARY:
            yield from _BINARY[kind](stream, size)
            return
        if decompress:
            stream = io.BufferedReader(BoundedStream(stream, decompress), 1 << 16)
        text = io.TextIOWrapper(stream, encoding="utf-8-sig")
        try:
            start = text.read(1024)
            if "\0" in start:
                raise RowError("not UTF-8 text: it holds zero bytes.")
            if kind in _JSON or _LOOKS_LIKE_JSON.match(start):
                yield from json_rows(text, start)
            else:
                yield from text_rows(_lines(text, start), kind)
        finally:
            # Standard input is not ours to close.
            text.detach()


@contextmanager
def _open(path: str) -> Iterator[tuple[IO[bytes], int]]:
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

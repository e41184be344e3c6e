"""Reading a text file by line, and writing one whole or not at all, on disk or on S3."""

import os
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import TextIO

from fsspec.core import OpenFile

from ragenta.schemas.errors import InputError
from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.inputs.fields import TOO_LONG
from ragenta.workers.storage.folder import Folder

_RUN_FILES = ("answers.jsonl", "answers.parquet", "judgments.parquet", "run.json")


def locate(path: str) -> Folder:
    """Its `root` is the path, whether that is a file's or a folder's."""
    try:
        return Folder(path)
    except InputError:
        raise InputError(f"{path!r} is neither a path nor s3://BUCKET/KEY.") from None


@contextmanager
def reading(path: str, encoding: str = "utf-8-sig") -> Iterator[TextIO]:
    place = locate(path)
    with place.faults():
        try:
            with OpenFile(place.files, place.root, "rt", "infer", encoding) as stream:
                yield stream
        except FileNotFoundError:
            raise InputError(f"{path} does not exist.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text.") from None
        except (IsADirectoryError, EOFError, BadGzipFile, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {path}: {cause}") from None


def numbered_lines(
    path: str, encoding: str = "utf-8-sig"
) -> Generator[tuple[int, str], None, None]:
    """The lines that are not blank."""
    with reading(path, encoding) as stream:
        for number, line in enumerate(
            iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 1), ""), 1
        ):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{path}, line {number}: {TOO_LONG}")
            if line.strip():
                yield number, line.strip()


@contextmanager
def writing(path: str, encoding: str = "utf-8") -> Iterator[TextIO]:
    parent, name = os.path.split(path)
    folder = locate(parent or ".")
    with folder.faults():
        if not name or folder.files.isdir(folder.path(name)):
            raise InputError(f"{path} is a folder. Name the file to write.")
        if name in _RUN_FILES and folder.read("run.json") is not None:
            raise InputError(f"{path} is one of the run's own files. Choose another name.")
        if folder.is_local:
            folder.files.makedirs(folder.path(""), exist_ok=True)
        beside = folder.path("") if folder.is_local else None
        with tempfile.TemporaryDirectory(prefix=".ragenta-", dir=beside) as drafts:
            draft = Path(drafts, "draft")
            with draft.open("w", encoding=encoding, newline="") as stream:
                yield stream
            folder.publish(draft, name)

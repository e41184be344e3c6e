"""Reading a text file by line, and writing one whole or not at all, on disk or on S3."""

import shutil
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from os.path import realpath
from pathlib import Path
from typing import TextIO

from fsspec.core import OpenFile

from ragenta.schemas.errors import InputError
from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.filesystem import S3_PROTOCOLS, protocol_of
from ragenta.workers.io.inputs.fields import TOO_LONG
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.ownership import Receipt
from ragenta.workers.storage.store import MANIFEST, RESULTS, RunStore

_ADVICE = "Choose another name, or give --overwrite to replace it."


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
def writing(
    path: str,
    encoding: str = "utf-8",
    *,
    command: str,
    inputs: Iterable[str | None] = (),
    overwrite: bool = False,
) -> Iterator[TextIO]:
    """Writes the file whole or not at all, through any link, or else into a pipe or device.

    Without `overwrite`, raises `InputError` if the file is one of the `inputs`, or if it would
    lose anything but what the same `command` wrote there.
    """
    place, target = locate(path), _resolved(path)
    parent, _, name = target.rpartition("/")
    with place.faults():
        if path.endswith("/") or parent == "s3:/" or place.files.isdir(target):
            raise InputError(f"{path} is a folder. Name the file to write.")
        store, is_stream = RunStore(parent or "/"), _is_stream(path)
        folder = store.folder
        if name in (MANIFEST, *RESULTS) and (store.manifest() or store.plan()):
            raise InputError(f"{path} is one of the run's own files. Choose another name.")
        if not (overwrite or is_stream) and target in map(_resolved, filter(None, inputs)):
            raise InputError(f"{path} is an input of this command. {_ADVICE}")
        beside = folder.path("") if folder.is_local and not is_stream else None
        if beside:
            Path(beside).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ragenta-", dir=beside) as drafts:
            draft = Path(drafts, "draft")
            with draft.open("w", encoding=encoding, newline="") as stream:
                yield stream
            if is_stream:
                with draft.open("rb") as source, Path(path).open("ab") as sink:
                    shutil.copyfileobj(source, sink)
                return
            receipt = Receipt(command, target, draft)
            if not (overwrite or receipt.may_replace(folder, name)):
                raise InputError(
                    f"{path} exists, and is not as `ragenta {command}` left it. {_ADVICE}"
                )
            folder.publish(draft, name)
            receipt.save()


def _resolved(path: str) -> str:
    """One spelling for each file, with no link in it."""
    if protocol_of(path) in S3_PROTOCOLS:
        return f"s3://{locate(path).root}"
    return path if protocol_of(path) != "file" else Path(realpath(locate(path).root)).as_posix()


def _is_stream(path: str) -> bool:
    # Standard output may lead to a file, which the shell holds open.
    if path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    return Path(path).is_fifo() or Path(path).is_char_device()

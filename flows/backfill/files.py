"""Finds question files by folder, glob or date, and names the place for each one's run."""

import datetime
import glob
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from ragenta.schemas.errors import InputError
from ragenta.workers.io.inputs import is_table_file
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.store import EXTRAS, MANIFEST, RESULTS

_DATE = re.compile(
    r"(?<!\d)(\d{4})(?:[-_./]|/month=)?(\d\d)(?:[-_./]|/day=)?(\d\d)(?:\d{4}|\d{6})?(?!\d)"
)
# Hidden files, Spark's markers and Excel's locks.
_NOT_INPUT = (".", "_", "~$")


@dataclass(frozen=True, order=True)
class FoundFile:
    # Below the folder that was named, or below the part of a glob that has no wildcard.
    name: str
    location: str
    # Changes when the file does.
    version: str
    # When a local file was last written to. On S3 a file appears whole.
    written: float | None = None
    # The folder or glob that it was found by.
    source: str = ""

    def place(self, out: str, input_hash: str) -> str:
        """Changed questions get a new place, so that no earlier answers are lost."""
        stem = re.sub(r"\.\w+(\.(gz|bz2|xz))?$", "", self.name, flags=re.IGNORECASE)
        return f"{out.rstrip('/')}/{stem}-{input_hash[:12]}"

    def places(self, out: str) -> list[str]:
        """Those that any version of this file has been given."""
        parent, _, prefix = self.place(out, "").rpartition("/")
        own = re.compile(f"{re.escape(prefix)}[0-9a-f]{{12}}")
        return [
            f"{parent}/{name}" for name in sorted(Folder(parent).names()) if own.fullmatch(name)
        ]

    @property
    def date(self) -> datetime.date | None:
        """The last one in its path."""
        for parts in reversed(_DATE.findall(self.location)):
            with suppress(ValueError):
                return datetime.date(*map(int, parts))
        return None


def absolute(location: str) -> str:
    return (
        location.rstrip("/") if "://" in location else str(Path(location).expanduser().absolute())
    )


def find_files(source: str, out: str) -> list[FoundFile]:
    """`source` is a file, a folder with its sub-folders, or a glob. Runs are never input."""
    source, out = absolute(source), absolute(out)
    if source == out:
        raise InputError("Runs need a place of their own: give another --out.")
    folder = Folder(source)
    files, root = folder.files, folder.root
    with folder.faults():
        if files.isfile(root):
            return [_found(folder, root, root.rpartition("/")[0], files.info(root))]
        if glob.has_magic(root) and not files.isdir(root):
            listing = files.glob(root, detail=True)
            root = re.split(r"[*?[]", root)[0].rpartition("/")[0]
        # On S3 an empty prefix does not exist, but its bucket must.
        elif files.exists(root if folder.is_local else root.partition("/")[0]):
            listing = files.find(root, detail=True)
        else:
            raise InputError(f"{source} does not exist.")
        found = [
            replace(_found(folder, path, root, details), source=source)
            for path, details in listing.items()
            if details["type"] == "file" or (details.get("islink") and files.isfile(path))
        ]
    # An inbox may itself lie inside `out`.
    runs = () if source.startswith(f"{out}/") else (f"{out}/",)
    return sorted(each for each in found if _is_input(each) and not each.location.startswith(runs))


def select_files(
    sources: Iterable[str], out: str, first: datetime.date | None, last: datetime.date | None
) -> list[FoundFile]:
    """At least one. Both dates count; with either, a file with no date in its path is left out."""
    if first and last and first > last:
        raise InputError(f"The range ends on {last}, before it begins on {first}.")
    files = {file.location: file for source in sources for file in find_files(source, out)}
    if not files:
        raise InputError("No question files were found. Check the path and the files' endings.")
    if not first and not last:
        return list(files.values())
    chosen = [
        file
        for file in files.values()
        if file.date and (first or file.date) <= file.date <= (last or file.date)
    ]
    if not chosen:
        raise InputError(
            f"None of the {len(files):,} files has a date of that range in its path, "
            "written like 2026-03-01, 20260301 or 2026/03/01."
        )
    return chosen


def _found(folder: Folder, path: str, root: str, details: dict[str, Any]) -> FoundFile:
    name = path.removeprefix(root).lstrip("/")
    if not folder.is_local:
        return FoundFile(name, f"s3://{path}", details["ETag"])
    # The listing describes a link, and not the file behind it.
    status = Path(path).stat()
    version = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return FoundFile(name, path, version, status.st_ctime)


def _is_input(file: FoundFile) -> bool:
    path = PurePosixPath(file.name)
    is_hidden = any(part.startswith(_NOT_INPUT) for part in path.parts)
    return is_table_file(path) and not is_hidden and path.name not in (MANIFEST, *RESULTS, *EXTRAS)

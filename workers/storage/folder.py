"""A folder or an S3 prefix, in which a file appears whole or not at all."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ragenta.schemas.errors import FatalError, InputError, TransientError
from ragenta.workers.io.filesystem import S3_PROTOCOLS, open_filesystem, protocol_of
from ragenta.workers.storage.redaction import describe

PRIVATE = ".ragenta"

# What s3fs makes of a request that S3 will never accept.
_LASTING = {errno.EINVAL, errno.EMSGSIZE, errno.ENAMETOOLONG, errno.ENOSYS}


class Folder:
    """Raises `TransientError` for an outage of S3, and `FatalError` for any other fault."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = os.fspath(location)
        protocol = protocol_of(self.location)
        if protocol not in ("file", *S3_PROTOCOLS) or not self.location.strip():
            raise InputError("A run lives in a folder or under s3://BUCKET/PREFIX.")
        self.files, root = open_filesystem(self.location, retry=False)
        self.root = root.rstrip("/")
        self.is_local = protocol == "file"

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def read(self, name: str, limit: int | None = None) -> bytes | None:
        """None if there is no such file. With `limit`, only that many bytes from its start."""
        with self.faults(), suppress(FileNotFoundError, NotADirectoryError):
            # S3 refuses a range of an empty object.
            end = limit if limit and self.files.size(self.path(name)) else None
            return self.files.cat_file(self.path(name), end=end)
        return None

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """For reading a small part of a file."""
        with self.faults(), self.files.open(self.path(name), "rb", cache_type="none") as stream:
            yield stream

    def names(self, below: str = "") -> set[str]:
        with self.faults(), suppress(FileNotFoundError, NotADirectoryError):
            paths = self.files.ls(self.path(below), detail=False)
            return {path.rpartition("/")[2] for path in paths}
        return set()

    def delete(self, *names: str) -> None:
        for name in names:
            with self.faults(), suppress(FileNotFoundError):
                self.files.rm_file(self.path(name))

    def write(self, name: str, content: bytes) -> None:
        if self.is_local:
            with self.drafts() as drafts:
                (drafts / "draft").write_bytes(content)
                self.publish(drafts / "draft", name)
        else:
            with self.faults():
                self.files.pipe_file(self.path(name), content)

    @contextmanager
    def drafts(self) -> Iterator[Path]:
        """A local folder in which to build files for `publish`."""
        parent = self.path(f"{PRIVATE}/drafts") if self.is_local else None
        try:
            if parent:
                Path(parent).mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="ragenta-", dir=parent) as folder:
                yield Path(folder)
        except OSError as error:
            where = self.location if parent else tempfile.gettempdir()
            raise FatalError(f"Cannot write to {where}: {error.strerror or error}.") from None

    def discard_drafts(self) -> None:
        """Those that a killed process left."""
        if self.is_local:
            shutil.rmtree(self.path(f"{PRIVATE}/drafts"), ignore_errors=True)

    def publish(self, draft: Path, name: str) -> None:
        """A file that it replaces keeps its mode, and its owner where that can be."""
        with self.faults():
            if not self.is_local:
                self.files.put_file(str(draft), self.path(name))
                return
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            target = Path(self.path(name))
            target.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(target, draft)
                if sys.platform != "win32":
                    os.chown(draft, -1, target.stat().st_gid)
                    os.chown(draft, target.stat().st_uid, -1)
            draft.replace(target)

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except self._error_types() as error:
            if self.is_local:
                cause = getattr(error, "strerror", None) or error
                raise FatalError(f"Cannot use {self.location}: {cause}.") from None
            kind = TransientError if _may_pass(error) else FatalError
            raise kind(f"Cannot use {self.location}: {describe(error)}") from None

    def _error_types(self) -> tuple[type[Exception], ...]:
        if self.is_local:
            return (OSError,)
        import aiohttp
        from botocore.exceptions import BotoCoreError, ClientError

        return (OSError, BotoCoreError, ClientError, aiohttp.ClientError)


def _may_pass(error: Exception) -> bool:
    from botocore.exceptions import NoCredentialsError, ParamValidationError

    lasting = (PermissionError, FileNotFoundError, NoCredentialsError, ParamValidationError)
    return not isinstance(error, lasting) and getattr(error, "errno", None) not in _LASTING

"""Where the result cache keeps its entries: a file or an object for each, in 256 buckets.

Entries appear whole or not at all, so processes and nodes share a store with no lock. Keys are
hashes, so buckets fill evenly, and each is held to its own share of the size limit.
"""

import asyncio
import random
import re
import uuid
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings
from ragenta.workers.io.filesystem import S3_CONNECTIONS, open_filesystem

FORMAT_VERSION = 1
BUCKETS = tuple(f"{number:02x}" for number in range(256))

# A key, or what a process that was killed while writing left of one.
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{32})?")
# What a small file takes on disk. It also bounds the number of objects in S3.
_BLOCK = 4096
# A bucket is cut back to this part of its share, and checked several times before it fills again.
_TRIMMED = 0.8


class Entry(NamedTuple):
    written: float
    name: str
    size: int


class Store(ABC):
    errors: tuple[type[Exception], ...] = (OSError,)

    def __init__(self, location: str, limit_bytes: float) -> None:
        self.location = f"{location.rstrip('/')}/results-v{FORMAT_VERSION}"
        self._bucket_bytes = limit_bytes / len(BUCKETS)
        self._random = random.Random()

    @abstractmethod
    async def read(self, key: str) -> bytes:
        """Raises `FileNotFoundError` for a key that is not there."""

    @abstractmethod
    async def _put(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def _list(self, bucket: str) -> list[Entry]: ...

    @abstractmethod
    def _remove(self, names: list[str]) -> None: ...

    async def write(self, key: str, data: bytes) -> None:
        await self._put(key, data)
        # By chance and not by count, so that many short-lived processes keep the limit too.
        if self._random.random() * self._bucket_bytes * (1 - _TRIMMED) / 4 < _blocks(len(data)):
            await asyncio.to_thread(self._trim, key[:2], self._bucket_bytes * _TRIMMED)

    async def delete(self, key: str) -> None:
        await asyncio.to_thread(self._remove, [key])

    def measure(self) -> tuple[int, int]:
        """The number of entries, and the bytes that count against the limit."""
        count = size = 0
        for bucket in BUCKETS:
            entries = self._entries(bucket)
            count, size = count + len(entries), size + sum(each.size for each in entries)
        return count, size

    def clear(self) -> int:
        """Remove every entry, and nothing else. Returns their number."""
        return sum(self._trim(bucket, 0) for bucket in BUCKETS)

    def _entries(self, bucket: str) -> list[Entry]:
        own = (each for each in self._list(bucket) if _ENTRY_NAME.fullmatch(each.name))
        return [each._replace(size=_blocks(each.size)) for each in own]

    def _trim(self, bucket: str, room: float) -> int:
        dropped = []
        for entry in sorted(self._entries(bucket), reverse=True):
            room -= entry.size
            if room < 0:
                dropped.append(entry.name)
        if dropped:
            self._remove(dropped)
        return len(dropped)

    def _path(self, name: str) -> str:
        return f"{self.location}/{name[:2]}/{name}"


class FolderStore(Store):
    # Reads and writes block the event loop: they take less time than a hand-over to a thread.

    async def read(self, key: str) -> bytes:
        return Path(self._path(key)).read_bytes()

    async def _put(self, key: str, data: bytes) -> None:
        draft = Path(self._path(f"{key}.{uuid.uuid4().hex}"))
        try:
            draft.write_bytes(data)
        except FileNotFoundError:
            # Replies quote the user's documents.
            Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.parent.mkdir(exist_ok=True)
            draft.write_bytes(data)
        try:
            draft.replace(self._path(key))
        except FileNotFoundError:
            return  # Another process cleared the cache just now.

    def _list(self, bucket: str) -> list[Entry]:
        entries = []
        for path in Path(self.location, bucket).glob("*"):
            try:
                stat = path.stat()
            except FileNotFoundError:
                continue
            entries.append(Entry(stat.st_mtime, path.name, stat.st_size))
        return entries

    def _remove(self, names: list[str]) -> None:
        for name in names:
            Path(self._path(name)).unlink(missing_ok=True)


class S3Store(Store):
    def __init__(self, location: str, limit_bytes: float) -> None:
        from botocore.exceptions import BotoCoreError, ClientError

        super().__init__(location, limit_bytes)
        self.errors = (OSError, BotoCoreError, ClientError)
        self._files, _ = open_filesystem(location, retry=False)
        self._threads = ThreadPoolExecutor(S3_CONNECTIONS, thread_name_prefix="ragenta-cache")

    async def read(self, key: str) -> bytes:
        return await self._in_thread(self._files.cat_file, self._path(key))

    async def _put(self, key: str, data: bytes) -> None:
        await self._in_thread(self._files.pipe_file, self._path(key), data)

    def _list(self, bucket: str) -> list[Entry]:
        try:
            listing = self._files.ls(f"{self.location}/{bucket}/", detail=True)
        except FileNotFoundError:
            return []
        return [
            Entry(each["LastModified"].timestamp(), each["name"].rpartition("/")[2], each["size"])
            for each in listing
            if each["type"] == "file"
        ]

    def _remove(self, names: list[str]) -> None:
        self._files.rm([self._path(name) for name in names])

    async def _in_thread(self, function: Any, *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)


def open_store(settings: Settings) -> Store | None:
    if settings.cache == "off":
        return None
    location = settings.cache or platformdirs.user_cache_dir("ragenta")
    limit_bytes = settings.cache_size_gb * 1e9
    if location.startswith("s3://"):
        return S3Store(location, limit_bytes)
    if "://" in location:
        raise InputError(f"The cache must be a folder, s3://… or off, not {location}.")
    return FolderStore(str(Path(location).expanduser().absolute()), limit_bytes)


def _blocks(size: int) -> int:
    return max(size + -size % _BLOCK, _BLOCK)

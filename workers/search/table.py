"""One backend of the embedded index: a LanceDB table, in a folder or on S3.

A backend's manifest names the table version that is complete. Searches read that version, so they
never see an update that is under way or was killed.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from botocore.exceptions import BotoCoreError, NoCredentialsError
from pydantic import BaseModel, ConfigDict, ValidationError

from ragenta.schemas.errors import FatalError, InputError, TransientError
from ragenta.schemas.questions import Passage
from ragenta.schemas.settings import Settings
from ragenta.workers.io.filesystem import open_filesystem
from ragenta.workers.search.backend import (
    INDEX_FORMAT_VERSION,
    BusyError,
    Contents,
    Found,
    RecordId,
    SearchBackend,
    digest,
    owner_of,
    searched_text,
)
from ragenta.workers.storage.folder import PRIVATE, Folder
from ragenta.workers.storage.lock import lock_for

# From this many passages on, vectors are searched approximately and updates are incremental.
LARGE = 50_000
# Writes are gathered, because every commit to a table costs a file. A kill loses at most this.
_FLUSH_ROWS, _FLUSH_SECONDS = 20_000, 15
# How long a replaced version stays readable, for runs that started on it.
_KEEP_VERSIONS = timedelta(days=2)
# LanceDB applies the age to keep only after it has compacted the table.
_CLEANUP_MARGIN = timedelta(days=1)
COLUMNS = pa.schema(
    dict.fromkeys(("id", "doc_id", "title", "content"), pa.string())
    | {"page": pa.int32(), "section": pa.string()}
)


class _Manifest(BaseModel):
    # Never take, and so overwrite, a file of the user's that has this name.
    model_config = ConfigDict(extra="forbid")

    format_version: int = INDEX_FORMAT_VERSION
    embedder: str | None = None
    # None while a corpus is being updated.
    corpora: dict[str, Contents | None] = {}
    # The table version of each recent state. The last is the current one.
    versions: dict[str, int] = {}
    # The number of rows when the search index was last built from scratch.
    built_rows: int = 0


class TableBackend(SearchBackend):
    def __init__(self, location: str, settings: Settings, state: str | None = None) -> None:
        """`state` pins searches to an earlier result of `state()`."""
        self.name = f"The index {location}"
        self._location = location
        self._settings = settings
        self._pinned = state
        self._local = "://" not in location
        self._files, self._folder = open_filesystem(location)
        self._manifest_path = f"{self._folder}/{self.kind}.json"
        self._pending: list[pa.Table] = []
        self._flushed_at = time.monotonic()
        self._latest: Any = None
        self._opened: Any = None
        # Raises if the lock has passed to another update.
        self._confirm: Callable[[], None] = lambda: None

    def state(self) -> str:
        manifest = self._read_manifest()
        if not manifest.versions or not manifest.corpora:
            names = ", ".join(self._settings.indexes)
            raise InputError(
                f"There is no finished index at {self._location}. "
                "`ragenta index CORPUS --to INDEX` builds one, or goes on where it stopped."
                + (f" The settings name these: {names}." if names else "")
            )
        return next(reversed(manifest.versions))

    def corpora(self) -> dict[str, Contents | None]:
        return self._read_manifest().corpora

    def documents(self, corpus: str | None = None) -> set[str]:
        with self._storage():
            table = self._latest if corpus else self._table
        return set(self._column(table, "doc_id", corpus and owner_of(corpus)))

    def versions(self) -> Iterator[tuple[str, str]]:
        with self._storage():
            for batch in self._table.search().select(["doc_id", "id"]).limit(None).to_batches():
                for name, record in zip(
                    batch["doc_id"].to_pylist(), batch["id"].to_pylist(), strict=True
                ):
                    yield name, own.version if (own := RecordId.parse(record)) else record

    def search(
        self, queries: Sequence[Any], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        with self._storage():
            return self._search(queries, limit, documents)

    def check_writable(self) -> None:
        self._read_manifest()
        try:
            if self._local:
                self._files.makedirs(self._folder, exist_ok=True)
            self._files.pipe_file(f"{self._folder}/.writable", b"")
        except (OSError, BotoCoreError) as error:
            raise InputError(f"Cannot write an index to {self._location}: {error}") from None

    @contextmanager
    def updating(self, corpus: str) -> Iterator[None]:
        self.check_writable()
        with self._lock():
            manifest = self._read_manifest()
            manifest.corpora[corpus] = None
            self._write_manifest(manifest)
            with self._storage():
                if self._files.exists(f"{self._folder}/{self.kind}.lance/_versions"):
                    self._latest = self._connect().open_table(self.kind)
                    if "section" not in self._latest.schema.names:
                        self._latest.add_columns(COLUMNS.field("section"))
            try:
                yield
            finally:
                self._flush()

    def ids(self, owner: str) -> Iterator[str]:
        return self._column(self._latest, "id", owner)

    def write(self, passages: Sequence[Passage], vectors: np.ndarray | None) -> None:
        rows = [(p.id, p.doc_id, p.title, searched_text(p), p.page, p.section) for p in passages]
        table = pa.table(list(zip(*rows, strict=True)), schema=COLUMNS)
        if vectors is not None:
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            table = table.append_column("vector", column)
        self._pending.append(table)
        waited = time.monotonic() - self._flushed_at
        if sum(map(len, self._pending)) >= _FLUSH_ROWS or waited >= _FLUSH_SECONDS:
            self._flush()

    def delete(self, ids: Sequence[str]) -> None:
        manifest = self._read_manifest()
        if manifest.built_rows and not self._settings.index:
            # In the cache, not even the words of a deleted passage may stay in the search index.
            self._write_manifest(manifest.model_copy(update={"built_rows": 0}))
        self._confirm()
        with self._storage():
            self._latest.delete(one_of("id", ids))

    def commit(self, corpus: str, contents: Contents | None, documents: Iterable[str] = ()) -> None:
        self._flush()
        manifest = self._read_manifest()
        manifest.corpora[corpus] = contents
        if contents is None:
            del manifest.corpora[corpus]
        if self._latest is None:
            return self._write_manifest(manifest)
        if self._latest.version != next(reversed(manifest.versions.values()), None):
            with self._storage():
                rows = self._latest.count_rows()
                self._latest.optimize(
                    cleanup_older_than=self._age_to_keep(manifest),
                    # By default a file keeps its deleted rows until they are a tenth of it.
                    compaction_options={"materialize_deletions_threshold": 0},
                )
                # Adding to a search index is cheaper, but leaves its statistics a little off.
                if rows < LARGE or not manifest.built_rows / 2 < rows < manifest.built_rows * 2:
                    self._build_search_index(rows, large=rows >= LARGE)
                    self._index_documents()
                    manifest.built_rows = rows if rows >= LARGE else 0
        state = digest(*sorted(each.digest for each in manifest.corpora.values() if each))
        earlier = [item for item in manifest.versions.items() if item[0] != state]
        manifest.versions = dict([*earlier[-50:], (state, self._latest.version)])
        self._write_manifest(manifest)

    def _index_documents(self) -> None:
        """Or a search within one document would scan the ids of all."""
        from lancedb.index import BTree

        self._latest.create_index("doc_id", config=BTree(), replace=True)

    def has_earlier_states(self) -> bool:
        with self._storage():
            return bool(self._read_manifest().versions) and len(self._table.list_versions()) > 1

    def purge(self, unless: Callable[[], bool]) -> None:
        """Deletes all but the current state. `unless` is asked once no update can interfere."""
        with self._lock(), self._storage():
            manifest = self._read_manifest()
            if unless() or not manifest.versions:
                return
            table, (state, version) = (
                self._connect().open_table(self.kind),
                manifest.versions.popitem(),
            )
            # After an update that was killed, the current state is not the table's last version.
            if table.version == version:
                table.optimize(cleanup_older_than=timedelta(milliseconds=1), delete_unverified=True)
                manifest.versions = {state: table.version}
                self._write_manifest(manifest)

    @abstractmethod
    def _search(
        self, queries: Sequence[Any], limit: int, documents: Sequence[str]
    ) -> list[Found]: ...

    @abstractmethod
    def _build_search_index(self, rows: int, large: bool) -> None: ...

    def _column(self, table: Any, name: str, owner: str | None) -> Iterator[str]:
        if table is None:
            return
        with self._storage():
            rows = table.search()
            if owner:
                rows = rows.where(f"starts_with(id, '{RecordId.prefix(owner)}')")
            for batch in rows.select([name]).limit(None).to_batches():
                yield from batch[name].to_pylist()

    @property
    def _table(self) -> Any:
        versions = self._read_manifest().versions
        if not versions:
            raise FatalError(
                f"{self.name} is not on this worker's disk. On a cluster without a shared disk, "
                "use an index on S3: `--index s3://…`, or `index_cache: s3://…` with `--corpus`."
            )
        try:
            # A state gets another version when documents change and then change back.
            version = versions[self._pinned or next(reversed(versions))]
            if self._opened is None or self._opened.version != version:
                table = self._connect().open_table(self.kind)
                table.checkout(version)
                self._opened = table
        except (KeyError, ValueError):
            raise FatalError(f"{self.name} no longer holds the state that was asked for.") from None
        return self._opened

    def _age_to_keep(self, manifest: _Manifest) -> timedelta:
        """LanceDB deletes by when a version was made, but what counts is when it was replaced."""
        now, published = datetime.now().astimezone(), set(manifest.versions.values())
        ages = [
            now - each["timestamp"].astimezone()
            for each in self._latest.list_versions()
            if each["version"] in published
        ]
        current_then = min((age for age in ages if age > _KEEP_VERSIONS), default=_KEEP_VERSIONS)
        return current_then + _CLEANUP_MARGIN

    @contextmanager
    def _lock(self) -> Iterator[None]:
        lock = lock_for(Folder(f"{self._location}/{PRIVATE}/{self.kind}"))
        try:
            lock.acquire()
        except InputError:
            raise BusyError from None
        self._confirm = lock.confirm
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _storage(self) -> Iterator[None]:
        """LanceDB reports what goes wrong in a file as a `RuntimeError`."""
        try:
            yield
        except (OSError, RuntimeError, BotoCoreError) as error:
            lasting = self._local or isinstance(error, PermissionError | NoCredentialsError)
            kind = FatalError if lasting else TransientError
            raise kind(f"{self.name} cannot be used: {error}") from None

    def _connect(self) -> Any:
        os.environ.setdefault("LANCEDB_LOG", "error")
        import lancedb

        options = _s3_options() if self._location.startswith("s3://") else None
        # The default caches may grow to 7 GB in every worker.
        caches = lancedb.Session(index_cache_size_bytes=2**31, metadata_cache_size_bytes=2**27)
        return lancedb.connect(self._location, storage_options=options, session=caches)

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        self._confirm()
        with self._storage():
            if pending and self._latest is None:
                self._latest = self._connect().create_table(self.kind, pa.concat_tables(pending))
            elif pending:
                self._latest.add(pa.concat_tables(pending))
        self._flushed_at = time.monotonic()

    def _read_manifest(self) -> _Manifest:
        with self._storage():
            try:
                manifest = _Manifest.model_validate_json(self._files.cat_file(self._manifest_path))
            except (FileNotFoundError, NotADirectoryError):
                return _Manifest(embedder=self._settings.embedder if self.kind == "dense" else None)
            except ValidationError:
                raise InputError(f"{self._manifest_path} is not part of an index.") from None
        if manifest.format_version != INDEX_FORMAT_VERSION:
            raise InputError(
                f"{self.name} has format {manifest.format_version}, and this release reads "
                f"format {INDEX_FORMAT_VERSION}. Build it again in a new place."
            )
        if manifest.embedder not in (None, self._settings.embedder):
            raise InputError(
                f"{self.name} was built with the embedder {manifest.embedder}, not "
                f"{self._settings.embedder}. Pass `--embedder {manifest.embedder}`."
            )
        return manifest

    def _write_manifest(self, manifest: _Manifest) -> None:
        self._confirm()
        content = manifest.model_dump_json(indent=1).encode()
        Folder(self._location).write(f"{self.kind}.json", content)


def as_passage(row: dict[str, Any]) -> Passage:
    # The tables of release 0.1.0 have no sections.
    title, section = row["title"], row.get("section") or ""
    text = row["content"][sum(len(head) + 1 for head in (title, section) if head) :]
    return Passage(row["id"], row["doc_id"], text, title, row["page"], section)


def one_of(column: str, values: Sequence[str]) -> str:
    """An SQL condition, in which the values are only text."""
    quoted = ("'{}'".format(value.replace("'", "''")) for value in values)
    return f"{column} IN ({','.join(quoted)})"


def _s3_options() -> dict[str, str]:
    """LanceDB finds credentials by itself, but not the endpoint that boto would use."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if not endpoint:
        return {}
    return {"endpoint": endpoint, "allow_http": str(endpoint.startswith("http:")).lower()}

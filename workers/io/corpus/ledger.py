"""What a corpus wants against what each backend holds. On disk, so that memory stays flat."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

from ragenta.schemas.errors import InputError
from ragenta.workers.io.corpus.sources import READER_VERSION, Source
from ragenta.workers.search.backend import Kind, RecordId, digest


class Ledger:
    def __init__(self, owner: str, recipe: str) -> None:
        self._owner = owner
        self._recipe = recipe
        # An empty name makes a temporary file. Threads take turns, and never overlap.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript("""
            PRAGMA cache_size = -65536;
            CREATE TABLE wanted (
                key TEXT PRIMARY KEY, version TEXT, place TEXT, doc_id TEXT
            ) WITHOUT ROWID;
            CREATE TABLE held (
                kind TEXT, version TEXT, chunks INT, position INT,
                PRIMARY KEY (version, kind, chunks, position)
            ) WITHOUT ROWID;
        """)

    def close(self) -> None:
        self._db.close()

    def want(self, sources: Iterable[Source]) -> tuple[int, str]:
        """Returns the number of documents, and a digest of them that ignores their order."""
        count = total = 0
        for source in sources:
            content = digest(
                self._recipe,
                source.key,
                source.doc_id,
                source.title,
                str(source.page),
                source.content,
            )
            # The reader is no part of the digest that is returned, so a run outlives an upgrade.
            version = f"{int(content, 16) ^ READER_VERSION:024x}"
            try:
                row = (source.key, version, source.place, source.doc_id)
                self._db.execute("INSERT INTO wanted VALUES (?, ?, ?, ?)", row)
            except sqlite3.IntegrityError:
                first = self._db.execute("SELECT place FROM wanted WHERE key = ?", row[:1])
                raise InputError(
                    f"{source.place}: the id {source.key!r} is also at {first.fetchone()[0]}."
                ) from None
            count, total = count + 1, total + int(content, 16)
        return count, digest(str(total))

    def hold(self, kind: Kind, ids: Iterable[str]) -> None:
        """An id that we did not make for this owner is not ours, and so is never deleted."""
        records = (each for each in map(RecordId.parse, ids) if each and each.owner == self._owner)
        rows = ((kind, each.version, each.chunks, each.order) for each in records)
        self._db.executemany("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?)", rows)

    def find_missing(self, backends: int) -> int:
        """Counts the documents that some backend does not hold in full."""
        self._db.execute(
            """CREATE TABLE missing AS SELECT key, version FROM wanted WHERE version NOT IN (
                SELECT version FROM held GROUP BY version
                HAVING min(chunks) = max(chunks) AND count(*) = max(chunks) * ?)""",
            (backends,),
        )
        self._db.execute("CREATE INDEX missing_by_id ON missing (key)")
        return self._db.execute("SELECT count(*) FROM missing").fetchone()[0]

    def missing_version(self, key: str) -> str | None:
        row = self._db.execute("SELECT version FROM missing WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def drop(self, keys: Iterable[str]) -> None:
        """Takes those that turned out to be unreadable out of `documents`."""
        self._db.executemany("UPDATE wanted SET doc_id = NULL WHERE key = ?", zip(keys))

    def documents(self) -> Iterator[str]:
        rows = self._db.execute("SELECT DISTINCT doc_id FROM wanted WHERE doc_id NOT NULL")
        yield from (doc_id for (doc_id,) in rows)

    def share_wanted(self, ids: Iterable[str]) -> float:
        """The share of the records' documents that are wanted as they are, by any reader."""
        self._db.execute("CREATE INDEX IF NOT EXISTS by_version ON wanted (version)")
        similar = "SELECT 1 FROM wanted WHERE version BETWEEN ?1 AND ?1 || 'g'"
        wanted = total = 0
        for record in map(RecordId.parse, ids):
            if record and record.order == 0:
                total += 1
                # The reader's version changes only the last digits.
                wanted += bool(self._db.execute(similar, (record.version[:-4],)).fetchone())
        return wanted / max(total, 1)

    def held(self, version: str) -> set[tuple[Kind, str]]:
        rows = self._db.execute(
            "SELECT kind, position, chunks FROM held WHERE version = ?", (version,)
        )
        return {(kind, str(RecordId(self._owner, version, *place))) for kind, *place in rows}

    def delete_stale(self, kind: Kind, delete: Callable[[list[str]], None]) -> int:
        """Deletes the records whose document has changed or is gone, and counts them."""
        rows = self._db.execute(
            """SELECT version, position, chunks FROM held
            WHERE kind = ? AND version NOT IN (SELECT version FROM wanted)""",
            (kind,),
        )
        count = 0
        while batch := rows.fetchmany(1000):
            delete([str(RecordId(self._owner, *row)) for row in batch])
            count += len(batch)
        return count

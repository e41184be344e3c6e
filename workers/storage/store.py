"""The files of a run while it is being made. What is finished is read from them alone."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ragenta.schemas.arrow import ANSWERS, JUDGMENTS
from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.records import RUN_FORMAT_VERSION, Manifest
from ragenta.workers.storage.folder import PRIVATE, Folder
from ragenta.workers.storage.lock import lock_for
from ragenta.workers.storage.ownership import REPORT, is_copy_of_answers, is_report, is_result
from ragenta.workers.storage.plan import Plan
from ragenta.workers.storage.shards import Shard, ShardSummary, read_summary

MANIFEST = "run.json"
RESULTS = ("answers.jsonl", "answers.parquet", "judgments.parquet")
# Written on request, for users of the original script.
EXTRAS = ("answers.json", "debug.json")
_PLAN = f"{PRIVATE}/plan.json"
# Generations take turns.
_SHARDS = (f"{PRIVATE}/shards", f"{PRIVATE}/shards-1")
_ROW_GROUP_BYTES = 8 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError)


class RunStore:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.folder = Folder(location)
        self.lock = lock_for(self.folder)
        # That of the plan that was last read or saved. It says where the shards are.
        self._generation = 0

    def plan(self) -> Plan | None:
        content = self.folder.read(_PLAN)
        if content is None:
            return None
        try:
            if json.loads(content)["format_version"] > RUN_FORMAT_VERSION:
                raise InputError(f"{self.folder.location} was made by a newer release of ragenta.")
            plan = Plan.model_validate_json(content)
        except _DAMAGE:
            raise InputError(f"{self.folder.path(_PLAN)} is damaged. Use another --out.") from None
        self._generation = plan.generation
        return plan

    def manifest(self) -> Manifest | None:
        """None also where run.json is some other program's."""
        try:
            return Manifest.model_validate_json(self.folder.read(MANIFEST) or b"")
        except ValueError:
            return None

    def public_files(self) -> set[str]:
        return self.folder.names() & {MANIFEST, *RESULTS}

    def foreign_files(self) -> set[str]:
        """Files that have the name of a public one, and are not from a run."""
        present = self.public_files()
        if not present or self.manifest():
            return set()
        if not self.plan():
            return present
        return {name for name in present if not is_result(self.folder, name)}

    def summaries(self) -> dict[int, ShardSummary]:
        """Of the saved shards, by number. A damaged one counts as missing."""
        numbers = self._saved_numbers(self._generation)
        with ThreadPoolExecutor(1 if self.folder.is_local else 16) as threads:
            found = zip(numbers, threads.map(self._summary, numbers), strict=True)
            return {number: summary for number, summary in found if summary}

    def read_shard(self, number: int) -> Shard:
        try:
            return Shard.from_bytes(self.folder.read(_shard_name(number, self._generation)) or b"")
        except _DAMAGE:
            self.folder.delete(_shard_name(number, self._generation))
            raise FatalError(f"Shard {number} was damaged, and has to be made again.") from None

    def save_plan(self, plan: Plan) -> None:
        self._write(_PLAN, plan.model_dump_json(indent=2).encode())
        self._generation = plan.generation

    def replace_shards(self, plan: Plan, shards: Iterable[tuple[int, Shard]]) -> None:
        """Saves a plan of the next generation with its shards. Until then the old ones stand."""
        self._delete_shards(plan.generation)
        for number, shard in shards:
            self._write(_shard_name(number, plan.generation), shard.to_bytes())
        self.reopen()
        self.save_plan(plan)
        self._delete_shards(plan.generation - 1)

    def save_shard(self, number: int, shard: Shard) -> None:
        self._write(_shard_name(number, self._generation), shard.to_bytes())

    def save_manifest(self, manifest: Manifest) -> None:
        self._write(MANIFEST, manifest.model_dump_json(indent=2).encode() + b"\n")

    def reopen(self) -> None:
        """Mark a finished run as unfinished, before one of its shards is replaced."""
        self.lock.confirm()
        self.folder.delete(*self._derived_files(), MANIFEST)

    def clear(self) -> None:
        """Delete the run's own files. The plan stays until a new one replaces it."""
        self.lock.confirm()
        self.folder.delete(*self._derived_files(), *RESULTS, MANIFEST)
        for generation in range(len(_SHARDS)):
            self._delete_shards(generation)

    def merge(self, numbers: Iterable[int]) -> None:
        """Join the shards into the public files, holding a few megabytes at a time."""
        with self.folder.drafts() as drafts:
            with (
                (drafts / "answers.jsonl").open("wb") as lines,
                _ParquetDraft(drafts / "answers.parquet", ANSWERS) as answers,
                _ParquetDraft(drafts / "judgments.parquet", JUDGMENTS) as judgments,
            ):
                for shard in map(self.read_shard, numbers):
                    lines.write(shard.lines)
                    answers.add(shard.answers)
                    judgments.add(shard.judgments)
            self.lock.confirm()
            for name in RESULTS:
                self.folder.publish(drafts / name, name)

    def _derived_files(self) -> list[str]:
        """What we made from the answers, which is stale once they change."""
        if not self.public_files():
            return []
        copies = [name for name in EXTRAS if is_copy_of_answers(self.folder, name)]
        return [*copies, REPORT] if is_report(self.folder) else copies

    def _write(self, name: str, content: bytes) -> None:
        self.lock.confirm()
        self.folder.write(name, content)

    def _delete_shards(self, generation: int) -> None:
        numbers = self._saved_numbers(generation)
        self.folder.delete(*(_shard_name(number, generation) for number in numbers))

    def _saved_numbers(self, generation: int) -> list[int]:
        stems = (name.removesuffix(".zip") for name in self.folder.names(_SHARDS[generation % 2]))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def _summary(self, number: int) -> ShardSummary | None:
        with self.folder.open(_shard_name(number, self._generation)) as stream:
            try:
                return read_summary(stream)
            except _DAMAGE as error:
                # zipfile reports a failed read as damage, and an outage is none.
                if isinstance(error.__context__, OSError) and not self.folder.is_local:
                    raise error.__context__ from None
                return None


def _shard_name(number: int, generation: int) -> str:
    return f"{_SHARDS[generation % 2]}/{number:06}.zip"


class _ParquetDraft:
    """Gathers small tables into row groups of a useful size."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._writer = pq.ParquetWriter(path, schema, compression="zstd")
        self._tables: list[pa.Table] = []
        self._size = 0

    def __enter__(self) -> "_ParquetDraft":
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            self._flush()

    def add(self, table: pa.Table) -> None:
        self._tables.append(table)
        self._size += table.get_total_buffer_size()
        if self._size >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        tables, self._tables, self._size = self._tables, [], 0
        if tables:
            self._writer.write_table(pa.concat_tables(tables))

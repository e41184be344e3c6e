"""A finished run, read from its public files."""

import json
from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import fsspec
import pyarrow.parquet

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import RUN_FORMAT_VERSION, Answer, Manifest

if TYPE_CHECKING:
    import polars as pl


class Run:
    def __init__(self, location: str | PathLike[str]) -> None:
        self.location = str(location).rstrip("/")
        self._files, self._root = fsspec.url_to_fs(self.location)
        # Another client may have written the run since this one last listed it.
        self._files.invalidate_cache()

    def __repr__(self) -> str:
        return f"Run({self.location!r})"

    @cached_property
    def manifest(self) -> Manifest:
        try:
            stored = json.loads(self._files.cat_file(f"{self._root}/run.json"))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.location} is not a finished run: it has no run.json."
            ) from None
        if stored["format_version"] > RUN_FORMAT_VERSION:
            raise InputError(f"{self.location} was written by a newer release of ragenta.")
        return Manifest.model_validate(stored)

    @property
    def answers(self) -> "pl.LazyFrame":
        return self._scan("answers.parquet")

    @property
    def judgments(self) -> "pl.LazyFrame":
        return self._scan("judgments.parquet")

    def records(self) -> Iterator[Answer]:
        """The answers in input order, one at a time."""
        with self._files.open(self._path("answers.jsonl"), "rb") as lines:
            yield from map(Answer.model_validate_json, lines)

    def judgment_rows(self) -> Iterator[dict[str, Any]]:
        """In the order of the answers, one at a time."""
        with self._files.open(self._path("judgments.parquet"), "rb") as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(1024):
                yield from batch.to_pylist()

    def _scan(self, name: str) -> "pl.LazyFrame":
        # Here, because a run's start would wait for them.
        import polars as pl
        import pyarrow.dataset

        # Through fsspec, so that S3 credentials are found the same way as when writing.
        dataset = pyarrow.dataset.dataset(self._path(name), filesystem=self._files)
        return pl.scan_pyarrow_dataset(dataset)

    def _path(self, name: str) -> str:
        _ = self.manifest  # Without it, the other files may be from two attempts.
        return f"{self._root}/{name}"

"""A finished run, read from its public files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pyarrow.parquet

from ragenta.schemas.arrow import ANSWERS, JUDGMENTS
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import RUN_FORMAT_VERSION, Answer, Judgment, Manifest
from ragenta.workers.storage.folder import Folder

if TYPE_CHECKING:
    import polars as pl


class Run:
    def __init__(self, location: str | PathLike[str]) -> None:
        self.location = str(location).rstrip("/")
        self._folder = Folder(self.location)
        self._files = self._folder.files

    def __repr__(self) -> str:
        return f"Run({self.location!r})"

    @cached_property
    def manifest(self) -> Manifest:
        content = self._folder.read("run.json")
        if content is None:
            raise InputError(f"{self.location} is not a finished run: it has no run.json.")
        try:
            stored = json.loads(content)
            if stored["format_version"] > RUN_FORMAT_VERSION:
                raise InputError(f"{self.location} was written by a newer release of ragenta.")
            return Manifest.model_validate(stored)
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.location} is not a run: its run.json is damaged, or another program's."
            ) from None

    @property
    def answers(self) -> "pl.LazyFrame":
        return self._scan("answers.parquet", ANSWERS)

    @property
    def judgments(self) -> "pl.LazyFrame":
        return self._scan("judgments.parquet", JUDGMENTS)

    def grid(self, field: str = "value") -> "pl.DataFrame":
        """A run with `each`: a row for each document or folder, and a column for each question.

        Cells hold this field of their answers. For `value`, a text answer gives its text.
        """
        from ragenta.workers.storage.grid_frame import grid_frame

        if not (each := self.manifest.settings.get("each")):
            raise InputError(
                f"{self.location} is no grid: it was run without --each. "
                "Its answers are in answers.parquet."
            )
        return grid_frame(self.records(), each, field)

    def records(self) -> Iterator[Answer]:
        """The answers in input order, one at a time."""
        with self._reading("answers.jsonl") as path, self._files.open(path, "rb") as lines:
            yield from map(Answer.model_validate_json, lines)

    def judgment_rows(self) -> Iterator[dict[str, Any]]:
        """In the order of the answers, one at a time."""
        with self._reading("judgments.parquet") as path, self._files.open(path, "rb") as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(1024):
                yield from (vars(Judgment(**row)) for row in batch.to_pylist())

    def _scan(self, name: str, schema: pyarrow.Schema) -> "pl.LazyFrame":
        """With today's columns. Those that an earlier release did not write are null."""
        # Here, because a run's start would wait for them.
        import polars as pl
        import pyarrow.dataset

        # Through fsspec, so that S3 credentials are found the same way as when writing.
        with self._reading(name) as path:
            # A damaged file is refused here, and not when the frame is collected.
            pyarrow.parquet.read_schema(path, filesystem=self._files)
            dataset = pyarrow.dataset.dataset(path, schema, filesystem=self._files)
        return pl.scan_pyarrow_dataset(dataset)

    @contextmanager
    def _reading(self, name: str) -> Iterator[str]:
        _ = self.manifest  # Without it, the other files may be from two attempts.
        with self._folder.faults():
            try:
                yield self._folder.path(name)
            except FileNotFoundError:
                raise InputError(f"{self.location} is not a whole run: it has no {name}.") from None
            except ValueError:  # Both pydantic's and Arrow's.
                raise InputError(f"{self.location}/{name} is damaged.") from None

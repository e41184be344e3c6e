"""The layout of a run that asks every question of each document or folder."""

from collections.abc import Iterator
from functools import cached_property

from pydantic import BaseModel

from ragenta.schemas.questions import QuestionId


class Grid(BaseModel):
    """Cells are numbered row by row. A cell's answer stands while both of its digests do."""

    # Each document or folder, with a digest of its contents.
    rows: list[tuple[str, str]]
    # Each question's id, with a digest of what it asks.
    columns: list[tuple[QuestionId, str]]

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns)

    def names(self, position: int) -> tuple[QuestionId, str]:
        """The cell's question and its document or folder."""
        row, column = divmod(position, len(self.columns))
        return self.columns[column][0], self.rows[row][0]

    def cell_id(self, position: int) -> str:
        return cell_id(*self.names(position))

    def positions_in(self, earlier: "Grid", cells: range) -> Iterator[tuple[int, int]]:
        """For each of these cells that `earlier` also has: its position here, and there."""
        for position in cells:
            row, column = divmod(position, len(self.columns))
            old_row = earlier._row_numbers.get(self.rows[row])
            old_column = earlier._column_numbers.get(self.columns[column][1])
            if old_row is not None and old_column is not None:
                yield position, old_row * len(earlier.columns) + old_column

    def questions_missing_from(self, later: "Grid") -> list[QuestionId]:
        return [name for name, asked in self.columns if asked not in later._column_numbers]

    @cached_property
    def _row_numbers(self) -> dict[tuple[str, str], int]:
        return {row: number for number, row in enumerate(self.rows)}

    @cached_property
    def _column_numbers(self) -> dict[str, int]:
        return {asked: number for number, (_, asked) in enumerate(self.columns)}


def cell_id(question_id: QuestionId, within: str) -> str:
    return f"{question_id}@{within}"

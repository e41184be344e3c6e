"""Gold for a grid: a row for each cell, with its question's id, its document and its value."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from ragenta.evaluation.values import is_number
from ragenta.schemas.questions import Question
from ragenta.workers.io.inputs import find_field, read_rows
from ragenta.workers.io.inputs.fields import RowError, as_id, is_blank, unpack_cell
from ragenta.workers.io.inputs.rows import WORKBOOKS, open_file, refusal
from ragenta.workers.io.inputs.workbook import Shown
from ragenta.workers.storage.grid import cell_id

_QUESTIONS = ("question_id", "qid", "id")
_ROWS = ("within", "document", "folder", "document_id", "doc_id")


def read_cell_gold(path: str) -> Iterator[Question]:
    """Each cell's id with its gold fields. Nothing if the file's first row names no cell."""
    seen: set[str] = set()
    dates = _dates(path) if path.lower().endswith(WORKBOOKS) else {}
    for line, row in read_rows(path):
        question, within = find_field(row, *_QUESTIONS), find_field(row, *_ROWS)
        if not (seen or (question and within)):
            return
        try:
            names = [as_id(row.pop(name or "", None)) for name in (question, within)]
        except RowError as error:
            raise refusal(path, line, error) from None
        if names[0] is None or names[1] is None:
            raise refusal(path, line, "each row needs a `question_id` and a `document`.")
        if (key := cell_id(names[0], str(names[1]).rstrip("/"))) in seen:
            raise refusal(path, line, f"the cell {key} is there twice.")
        seen.add(key)
        value = find_field(row, "value")
        gold = _gold_fields(dates.get((line, str(row[value])), row[value])) if value else {}
        yield Question(key, "", fields=row | gold)


def _dates(path: str) -> dict[tuple[int, str], date]:
    """By line and shown text. An answer's date is ISO, however the gold's cell is formatted."""
    with open_file(path) as sheets:
        assert isinstance(sheets, list)
        return {
            (line, cell.text): cell.stored
            for sheet in sheets
            for line, cells in sheet.rows()
            for cell in cells
            if isinstance(cell, Shown) and isinstance(cell.stored, date)
        }


def _gold_fields(value: Any) -> dict[str, Any]:
    """The value, as the fields that give the gold of any other question."""
    if is_blank(value) or str(value).strip(" .").casefold() == "not stated":
        return {"answers": []}
    if is_number(value):
        return {"answers": [f"{Decimal(str(value)):f}"]}
    if isinstance(items := unpack_cell(value), list):
        return {"items": items} if items else {"answers": []}
    # A workbook's date comes with the time of midnight.
    return {"answers": [str(value).removesuffix(" 00:00:00").removesuffix("T00:00:00")]}

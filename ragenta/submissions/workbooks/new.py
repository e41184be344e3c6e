"""A new workbook for a run: a sheet of answers and a sheet of evidence."""

import datetime
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer
from ragenta.submissions.workbooks import wording
from ragenta.workers.storage.ownership import EXPORT_MARK
from ragenta.workers.storage.run import Run

# Headers and widths.
_ANSWERS = {"Id": 10, "Question": 45, "Answer": 55, "Value": 14, "Unit": 8, "Confidence": 13}
_ANSWERS |= {"Review": 28, "Evidence": 70}
_EVIDENCE = {"Id": 10, "Sentence": 55, "Support": 10, "Citation": 10, "Document": 28, "Page": 7}
_EVIDENCE |= {"Section": 24, "Evidence": 70}
_MAX_ROWS = 1 << 20
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_MARK = PatternFill("solid", fgColor=wording.MARK_COLOUR)


def write_new(run: Run, stream: BinaryIO) -> int:
    """Streams the run into a workbook, and returns the number of answers marked for review."""
    fields = [*dict.fromkeys(name for answer in run.records() for name in answer.input)]
    book = new_book()
    answers = NewSheet(book, "Answers", _ANSWERS | {f"input.{name}": 20 for name in fields})
    evidence = NewSheet(book, "Evidence", _EVIDENCE)
    marked = 0
    for answer in run.records():
        doubt = wording.doubt(answer)
        marked += bool(doubt)
        own = [answer.id, answer.question, answer.answer, typed_value(answer), answer.unit]
        own += [answer.confidence, doubt, "\n".join(wording.evidence(answer))]
        answers.add([*own, *map(answer.input.get, fields)], marked=(2, 6) if doubt else ())
        for claim in answer.claims:
            for number, passage, quote in wording.cited(answer, claim):
                place = [", ".join(passage.doc_IDs), passage.page, passage.section]
                evidence.add([answer.id, claim.text, claim.support, number, *place, quote])
    answers.finish()
    evidence.finish()
    book.save(stream)
    return marked


def new_book() -> Workbook:
    book = Workbook(write_only=True)
    book.properties.creator = EXPORT_MARK
    return book


def typed_value(answer: Answer) -> Any:
    """The answer's value as a cell holds it. A list has an item a line."""
    value = answer.choice or answer.value
    if isinstance(value, str) and not answer.choice:
        with suppress(ValueError):
            # Excel has no dates before 1900.
            return day if (day := datetime.date.fromisoformat(value)).year >= 1900 else value
    return "\n".join(value) if isinstance(value, list) else value


class NewSheet:
    """A sheet with a header that stays in view, written a row at a time."""

    def __init__(
        self, book: Workbook, title: str, widths: dict[str, int], frozen: str = "A2"
    ) -> None:
        self._sheet, self._widths, self._rows = book.create_sheet(title), widths, 1
        for number, width in enumerate(widths.values(), 1):
            self._sheet.column_dimensions[get_column_letter(number)].width = width
        self._sheet.freeze_panes = frozen
        header = [*map(self._cell, widths)]
        for cell in header:
            cell.font = Font("Calibri", 11, bold=True)
        self._append(header)

    def add(
        self, values: list[Any], marked: Iterable[int] = (), formats: Iterable[tuple[int, str]] = ()
    ) -> None:
        """`marked` are the positions of the cells to colour, and `formats` gives number formats."""
        self._rows += 1
        if self._rows > _MAX_ROWS:
            raise InputError(f"A sheet holds {_MAX_ROWS:,} rows, too few for this run. Use csv.")
        cells = [*map(self._cell, values)]
        for header, cell in zip(self._widths, cells, strict=True):
            if header in ("Confidence", "Support"):
                cell.number_format = "0%"
        for at in marked:
            cells[at].fill = _MARK
        for at, number_format in formats:
            cells[at].number_format = number_format
        self._append(cells)

    def _append(self, cells: list[Any]) -> None:
        texts = (str(cell.value or "") for cell in cells)
        heights = map(wording.height, texts, self._widths.values())
        self._sheet.row_dimensions[self._rows].height = max(heights)
        self._sheet.append(cells)
        del self._sheet.row_dimensions[self._rows]

    def finish(self) -> None:
        self._sheet.auto_filter.ref = f"A1:{get_column_letter(len(self._widths))}{self._rows}"

    def _cell(self, value: Any) -> Any:
        # Excel keeps 15 digits of a number.
        if isinstance(value, list | dict) or (isinstance(value, int) and abs(value) >= 10**15):
            value = json.dumps(value, ensure_ascii=False)
        is_text = isinstance(value, str)
        cell = WriteOnlyCell(self._sheet, (wording.cell_text(value) or None) if is_text else value)
        cell.alignment = _WRAPPED
        if is_text and value:
            # Or else openpyxl takes "=…" for a formula and "#N/A" for an error.
            cell.data_type, cell.quotePrefix = "s", value.startswith(wording.FORMULA_STARTS)
        return cell

"""A grid as a workbook: a row for each document, a column for each question, and the evidence."""

from itertools import chain, groupby
from typing import Any, BinaryIO

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer
from ragenta.submissions.workbooks import wording
from ragenta.submissions.workbooks.new import NewSheet, new_book, typed_value
from ragenta.tasks.text.citations import strip_marks
from ragenta.workers.storage.run import Run

# Headers and widths.
_EVIDENCE = {"Id": 10, "Question": 40, "Value": 14, "Unit": 8, "Answer": 45, "Confidence": 13}
_EVIDENCE |= {"Review": 28, "Evidence": 70}
_MAX_COLUMNS = 1 << 14


def write_grid(run: Run, stream: BinaryIO) -> int:
    """Streams the run into a workbook, and returns the number of cells marked for review."""
    rows = (list(row) for _, row in groupby(run.records(), lambda answer: answer.within))
    first = next(rows)
    if len(first) >= _MAX_COLUMNS:
        raise InputError(f"A sheet holds {_MAX_COLUMNS:,} columns, too few for this run. Use csv.")
    book, names = new_book(), {run.manifest.settings["each"].capitalize(): 30}
    headers = {f"{answer.question_id}: {answer.question}": 26 for answer in first}
    grid = NewSheet(book, "Grid", names | headers, frozen="B2")
    evidence = NewSheet(book, "Evidence", names | _EVIDENCE, frozen="B2")
    count = 0
    for row in chain([first], rows):
        marked = [at for at, answer in enumerate(row, 1) if wording.doubt(answer)]
        formats = [(at, _with_unit(answer.unit)) for at, answer in enumerate(row, 1) if answer.unit]
        grid.add([row[0].within, *map(_cell, row)], marked, formats)
        count += len(marked)
        for answer in row:
            doubt = wording.doubt(answer)
            own = [answer.within, answer.question_id, answer.question, _value(answer), answer.unit]
            own += [answer.answer, answer.confidence, doubt, "\n".join(wording.evidence(answer))]
            evidence.add(own, marked=(7,) if doubt else ())
    grid.finish()
    evidence.finish()
    book.save(stream)
    return count


def _cell(answer: Answer) -> Any:
    if answer.status == "failed":
        return wording.doubt(answer)
    if answer.status == "abstained":
        return "Unsupported" if answer.reason == "unsupported" else "Not stated"
    return strip_marks(answer.answer) if (value := _value(answer)) is None else value


def _value(answer: Answer) -> Any:
    value = typed_value(answer)
    return ("Yes" if value else "No") if isinstance(value, bool) else value


def _with_unit(unit: str) -> str:
    """A number format that shows the unit, while the cell stays a number."""
    literal = wording.cell_text(unit).replace('"', "″")[:40]
    return f'General"{"" if unit == "%" else " "}{literal}"'

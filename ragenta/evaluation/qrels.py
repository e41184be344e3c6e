"""Relevance judgments: TREC's four columns, or a table such as BEIR's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from ragenta.workers.io.inputs import read_rows
from ragenta.workers.io.inputs.fields import (
    DOCUMENT_IDS,
    QUESTION_IDS,
    Row,
    RowError,
    as_id,
    field_value,
    find_field,
)
from ragenta.workers.io.inputs.rows import refusal
from ragenta.workers.storage.files import numbered_lines

# A line's number, and its question, document and grade.
Judged = tuple[int, Any, Any, Any]

# A cell that names the questions' column, in a line that does not end with a grade.
_HEADER = re.compile(
    r'(?<![^\s,;|"])(q|query|question|topic)[ _-]?id(?![^\s,;|"])(?!.*[\s,;|]-?\d+$)', re.IGNORECASE
)
_GRADES = ("score", "relevance", "rel", "grade", "label")
_HEADER_LINES = 20
# trec_eval keeps a table as long as the highest grade.
_MAX_GRADE = 1000


def read_qrels(path: str) -> dict[str, dict[str, int]]:
    qrels: dict[str, dict[str, int]] = defaultdict(dict)
    for line, question, document, grade in _rows(path):
        try:
            qrels[_id(question)][_id(document)] = _grade(grade)
        except RowError as error:
            raise refusal(path, line, error) from None
    if not qrels:
        raise refusal(path, None, "there are no judgments in it.")
    return dict(qrels)


def _id(value: Any) -> str:
    if (found := as_id(value)) is None:
        raise RowError("expected a question's id and a document's id.")
    return str(found).strip()


def _grade(value: Any) -> int:
    with suppress(ValueError):
        number = float(str(value).replace(",", "."))
        if number.is_integer() and abs(number) <= _MAX_GRADE:
            return int(number)
    raise RowError(f"expected a whole number up to {_MAX_GRADE} as the grade, not {value!r:.40}.")


def _rows(path: str) -> Iterator[Judged]:
    if path.lower().endswith((".parquet", ".xlsx")):
        return _table(path, read_rows(path))
    with closing(numbered_lines(path)) as lines:
        header = next(
            (each for each in islice(lines, _HEADER_LINES) if _HEADER.search(each[1])), None
        )
    if header is None:
        return _columns(path)
    if re.search(r"[\t,;|]", header[1]):
        return _table(path, read_rows(path))
    below = ((line, text) for line, text in numbered_lines(path) if line > header[0])
    names = header[1].split()
    return _table(
        path, ((line, dict(zip(names, text.split(), strict=False))) for line, text in below)
    )


def _table(path: str, rows: Iterator[tuple[int, Row]]) -> Iterator[Judged]:
    for line, row in rows:
        grade = find_field(row, *_GRADES)
        document = field_value(row, "corpusid", *DOCUMENT_IDS, "docno", "pid")
        if document is None or (grade is None and len(row) > 2):
            raise refusal(path, line, "expected the columns query-id, corpus-id and score.")
        question = field_value(row, *QUESTION_IDS[1:])
        yield line, question, document, row[grade] if grade else 1


def _columns(path: str) -> Iterator[Judged]:
    for line, text in numbered_lines(path):
        match _cells(text):
            case [_, _, *_, heading] if heading.lower() in _GRADES:
                continue
            case [question, _, document, grade] | [question, document, grade]:
                yield line, question, document, grade
            case _:
                expected = (
                    "expected `topic 0 document grade`, or a header query-id, corpus-id, score."
                )
                raise refusal(path, line, expected)


def _cells(text: str) -> list[str]:
    """Between tabs an id may hold spaces, unless the line only mixes the two."""
    words = text.split()
    tabbed = [cell.strip() for cell in text.split("\t") if cell.strip()]
    if len(words) == 4 and words[1] in ("0", "Q0"):
        return words
    return tabbed if len(tabbed) in (3, 4) else words

"""Questions, from a file in any of the layouts that we know."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from ragenta.schemas.errors import InputError
from ragenta.schemas.limits import MAX_QUESTION_CHARACTERS
from ragenta.schemas.questions import Question, QuestionId
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.workers.io.inputs.answer_fields import answer_fields
from ragenta.workers.io.inputs.choices import take_choices
from ragenta.workers.io.inputs.drop_downs import has_yes_and_no
from ragenta.workers.io.inputs.fields import (
    PASSAGE_LISTS,
    QUESTION_TEXTS,
    Row,
    RowError,
    as_id,
    as_json,
    find_field,
    is_blank,
    simple_name,
    unpack_cell,
)
from ragenta.workers.io.inputs.passages import parse_passages
from ragenta.workers.io.inputs.question_rows import QuestionRows
from ragenta.workers.io.inputs.question_tables import (
    Announce,
    QuestionTable,
    open_question_tables,
)
from ragenta.workers.io.inputs.rows import STDIN, Location, refusal
from ragenta.workers.io.inputs.workbook import Shown

# Gold fields that hold lists, which a table has to spell out in a cell.
_GOLD_LISTS = ("answers", "documentids", "qapairs", "annotations", "supportingdocuments")
_NO_ID = ""
# But not "When an employee leaves, is access revoked?"
_OPEN_QUESTION = re.compile(
    r"(?:if \w+, )?(?:please )?"
    r"(?:wh(?:at|ich|o|en|ere|y)|how|describe|explain|list|provide|specify)"
    r"\b(?![^?]*, (?:is|are|do|does|has|have|can|will)\b)",
    re.IGNORECASE,
)

_log = logging.getLogger("ragenta")


@dataclass(frozen=True, slots=True)
class QuestionFile:
    count: int
    # SHA-256 of the questions as read, so that saving the file another way does not change it.
    hash: str
    with_passages: int


@dataclass(frozen=True, slots=True)
class FoundQuestion:
    """A question with its place in the file."""

    question: Question
    table: QuestionTable
    line: int
    # What it adds to the file's hash.
    canonical: Callable[[], bytes]


def read_questions(
    path: Location, limit: int | None = None, layout: QuestionSettings | None = None
) -> Iterator[Question]:
    """Streams the first `limit` questions. `layout` is any settings that say where they are."""
    return islice((found.question for found in find_questions(path, layout)), limit)


def check_questions(
    path: Location, limit: int | None = None, layout: QuestionSettings | None = None
) -> QuestionFile:
    """Checks the whole file, warns of what is left out, and describes the first `limit`."""
    if path == STDIN:
        raise InputError("A run reads its questions more than once: give a file, not `-`.")
    digest = hashlib.sha256()
    count = with_passages = 0
    name = PurePath(path).name
    for found in find_questions(path, layout, lambda note: _log.warning("%s: %s", name, note)):
        if limit is None or count < limit:
            count += 1
            with_passages += found.question.passages is not None
            digest.update(found.canonical())
    if not count:
        raise refusal(path, None, "there are no questions in it.")
    return QuestionFile(count, digest.hexdigest(), with_passages)


def find_questions(
    path: Location, layout: QuestionSettings | None, announce: Announce = lambda note: None
) -> Iterator[FoundQuestion]:
    """Streams. `announce` is told of the sheets and rows that are left out."""
    layout, ids = layout or QuestionSettings(), _Ids()
    with open_question_tables(path, layout, announce) as tables:
        for table in tables:
            try:
                rows = QuestionRows(table, layout.id_column, len(tables) > 1, announce)
                yield from _questions(table, rows, ids, layout)
            except RowError as error:
                where = f"sheet {table.sheet.title!r}: " if table.sheet else ""
                raise RowError(f"{where}{error}", error.line) from None


def question_from_text(text: str) -> Question:
    try:
        return Question(0, checked_text(as_json(text), "question"))
    except RowError as error:
        raise InputError(str(error).capitalize()) from None


def checked_text(value: Any, what: str) -> str:
    if value is not None and not isinstance(value, str):
        raise RowError(f"the {what} must be text, not {str(value)[:40]}.")
    text = (value or "").strip()
    if not text.strip("\u200b\ufeff"):
        raise RowError(f"the {what} is empty.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise RowError(
            f"the {what} is longer than the limit of {MAX_QUESTION_CHARACTERS:,} characters."
        )
    return text


class _Ids:
    """Keeps ids apart where a sheet or a section starts its numbering again."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[tuple[str, str], int]] = {}
        self._restarted: dict[tuple[str, str], str] = {}

    def __len__(self) -> int:
        return len(self._first)

    def add(
        self, given: QuestionId, group: tuple[str, str], line: int, guessed: bool
    ) -> QuestionId:
        """The id to use for a question in `group`, which is a sheet and a section."""
        earlier = self._first.get(str(given))
        if earlier and earlier[0] != group:
            self._restarted.setdefault(group, group[earlier[0][0] == group[0]])
        own = f"{self._restarted[group]}:{given}" if group in self._restarted else given
        if str(own) in self._first and (guessed or group in self._restarted):
            own = f"{own}:row{line}"
        if str(own) in self._first:
            raise RowError(
                f"the id {own} is repeated from line {self._first[str(own)][1]}."
                " Give each question an id of its own, or pass --id-column none."
            )
        self._first[str(own)] = group, line
        return own


def _questions(
    table: QuestionTable, rows: QuestionRows, ids: _Ids, layout: QuestionSettings
) -> Iterator[FoundQuestion]:
    # Records may name their question differently, but one that has lost it must not have its
    # title answered instead.
    varies = not (table.table.columns or layout.question_column)
    text_names = (*(QUESTION_TEXTS if varies else ()), table.question)
    group, previous_line = (table.sheet.title if table.sheet else "", ""), 0
    for each in rows:
        try:
            row = as_json(each.cells)
            name = find_field(row, *text_names)
            if name is None:
                found = ", ".join(row)[:200] or "nothing"
                raise RowError(f"no field or column is named `{table.question}`. Found: {found}.")
            question = _question(row, name, rows.id_names)
            group = group if group[1] == each.section else (group[0], each.section)
            if question.id == _NO_ID:
                # Among a sheet's own numbers, a position would be taken for one of them.
                own = f"row{each.line}" if rows.has_ids and not rows.is_plain else len(ids)
                question = replace(question, id=own)
            question = replace(
                question, id=ids.add(question.id, group, each.line, rows.id_is_guessed)
            )
        except RowError as error:
            where = f"question {len(ids) + 1}: " if each.line == previous_line else ""
            raise RowError(f"{where}{error}", each.line) from None
        previous_line = each.line
        if each.section and not find_field(question.fields, "section"):
            question.fields["section"] = each.section
        canonical = partial(_canonical, question, each.cells)
        if not question.answer_as and _wants_yes_or_no(table, each.line, question):
            question = replace(question, answer_as="yes_no")
        yield FoundQuestion(question, table, each.line, canonical)


def _wants_yes_or_no(table: QuestionTable, line: int, question: Question) -> bool:
    """Sheets often have the drop-down on every row, also beside "Describe…"."""
    if not table.sheet or table.answer_column is None or question.choices:
        return False
    options = table.sheet.options_at(line, table.answer_column)
    return has_yes_and_no(options) and not _OPEN_QUESTION.match(question.text)


def _question(row: Row, text_name: str, id_names: tuple[str, ...]) -> Question:
    text = row.pop(text_name)
    if isinstance(text, dict) and (stem := find_field(text, "stem", "text")):
        row |= {name: value for name, value in text.items() if name not in (stem, *row)}
        text = text[stem]
    text = checked_text(text, "question")

    id_name = find_field(row, *id_names)
    identifier = as_id(row.pop(id_name)) if id_name else None

    given = []
    while name := find_field(row, *PASSAGE_LISTS):
        given.append(row.pop(name))
    passages = next((parse_passages(each) for each in given if not is_blank(each)), None)

    choices = take_choices(row)
    if sum(len(choice.label) + len(choice.text) for choice in choices) > MAX_QUESTION_CHARACTERS:
        raise RowError(
            f"the choices are longer than the limit of {MAX_QUESTION_CHARACTERS:,} characters."
        )
    fields = {
        name: unpack_cell(value) if simple_name(name) in _GOLD_LISTS else value
        for name, value in row.items()
    }
    identifier = _NO_ID if identifier is None else identifier
    return Question(identifier, text, choices, passages, fields, **answer_fields(row))


def _canonical(question: Question, cells: Row) -> bytes:
    passages = question.passages and [
        (each.id, each.doc_id, each.title, each.text, each.page) for each in question.passages
    ]
    # How a field's cell is formatted changes no answer, so it does not make another run.
    stored = {
        name: as_json(cell.stored)
        for name, cell in cells.items()
        if isinstance(cell, Shown) and cell.stored != cell.text and name in question.fields
    }
    record: list[Any] = [question.id, question.text, passages, question.fields | stored]
    if any(own := (question.answer_as, question.within, question.answer_instructions)):
        record.append(own)
    return json.dumps(record, sort_keys=True).encode()

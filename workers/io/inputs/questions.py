"""Questions, from a file in any of the layouts that we know."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ragenta.schemas.errors import InputError
from ragenta.schemas.limits import MAX_QUESTION_CHARACTERS
from ragenta.schemas.questions import Question
from ragenta.workers.io.inputs.choices import take_choices
from ragenta.workers.io.inputs.fields import (
    GENERAL_TEXTS,
    PASSAGE_LISTS,
    QUESTION_IDS,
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
from ragenta.workers.io.inputs.rows import STDIN, Location, read_rows, refusal

# Gold fields that hold lists, which a table has to spell out in a cell.
_GOLD_LISTS = ("answers", "documentids", "qapairs", "annotations", "supportingdocuments")


@dataclass(frozen=True, slots=True)
class QuestionFile:
    count: int
    # SHA-256 of the questions as read, so that saving the file another way does not change it.
    hash: str
    with_passages: int


def read_questions(path: Location, limit: int | None = None) -> Iterator[Question]:
    return islice(_questions(path), limit)


def check_questions(path: Location, limit: int | None = None) -> QuestionFile:
    """Checks the whole file, and describes its first `limit` questions."""
    if path == STDIN:
        raise InputError("A run reads its questions more than once: give a file, not `-`.")
    digest = hashlib.sha256()
    count = with_passages = 0
    for question in _questions(path):
        if limit is None or count < limit:
            count += 1
            with_passages += question.passages is not None
            digest.update(_canonical(question))
    if not count:
        raise refusal(path, None, "there are no questions in it.")
    return QuestionFile(count, digest.hexdigest(), with_passages)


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


def _questions(path: Location) -> Iterator[Question]:
    first_lines: dict[str, int] = {}
    text_names: tuple[str, ...] = QUESTION_TEXTS + GENERAL_TEXTS
    previous_line = 0
    for position, (line, row) in enumerate(read_rows(path)):
        try:
            name = find_field(row, *text_names)
            if name is None:
                found = ", ".join(row)[:200] or "nothing"
                raise RowError(f"no field or column is named `question`. Found: {found}.")
            # A row that has lost its question must not have its title answered instead.
            if simple_name(name) in GENERAL_TEXTS:
                text_names = (*QUESTION_TEXTS, simple_name(name))
            else:
                text_names = QUESTION_TEXTS
            question = _question(row, name, position)
            if str(question.id) in first_lines:
                raise RowError(
                    f"the id {question.id} is repeated from line {first_lines[str(question.id)]}."
                    " Give each question an id of its own, or none of them one."
                )
        except RowError as error:
            where = f"question {position + 1}: " if line == previous_line else ""
            raise refusal(path, line, f"{where}{error}") from None
        first_lines[str(question.id)] = previous_line = line
        yield question


def _question(row: Row, text_name: str, position: int) -> Question:
    text = row.pop(text_name)
    if isinstance(text, dict) and (stem := find_field(text, "stem", "text")):
        row |= {name: value for name, value in text.items() if name not in (stem, *row)}
        text = text[stem]
    text = checked_text(text, "question")

    id_name = find_field(row, *QUESTION_IDS)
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
    return Question(position if identifier is None else identifier, text, choices, passages, fields)


def _canonical(question: Question) -> bytes:
    passages = question.passages and [
        (each.id, each.doc_id, each.title, each.text, each.page) for each in question.passages
    ]
    record = (question.id, question.text, passages, question.fields)
    return json.dumps(record, sort_keys=True).encode()

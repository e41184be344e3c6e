"""Finds the tables of questions in a file: which sheets, and which of their columns."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice

from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.workers.io.inputs import columns
from ragenta.workers.io.inputs.drop_downs import has_yes_and_no
from ragenta.workers.io.inputs.fields import (
    QUESTION_IDS,
    Row,
    RowError,
    find_field,
    is_blank,
    plain_row,
    simple_name,
)
from ragenta.workers.io.inputs.rows import Location, NoQuestionsError, open_file, refusal
from ragenta.workers.io.inputs.tables import HEAD_ROWS, Cells, Table, find_header, table_rows
from ragenta.workers.io.inputs.workbook import Sheet

Announce = Callable[[str], None]


class _NoColumnError(RowError):
    pass


@dataclass
class QuestionTable:
    table: Table
    sheet: Sheet | None
    # The first rows, with their line numbers.
    head: list[tuple[int, Row]]
    question: str

    def position(self, name: str | None) -> int | None:
        return next((at for at, each in self.table.columns.items() if each == name), None)

    @cached_property
    def answer_column(self) -> int | None:
        """Where a sheet wants its answers: by the header, or else by a Yes/No drop-down."""
        sheet, question = self.sheet, self.position(self.question)
        if not sheet or question is None:
            return None
        named = self._named(columns.ANSWER)
        others = [
            at
            for at in range(question + 1, max(self.table.columns) + 2)
            if not columns.ABOUT.search(self.table.columns.get(at, ""))
        ]
        for at in named or others:
            if any(has_yes_and_no(sheet.options_at(line, at)) for line, _ in self.head):
                return at
        plain = [at for at in named if at not in self._named(columns.COMMENT)]
        return next(iter(plain or named), None)

    def comment_column(self, answer: int | None) -> int | None:
        """Where a sheet wants the explanation of the answers in that column."""
        named = self._named(columns.COMMENT) or self._named(columns.ANSWER)
        return next((at for at in named if answer is not None and at > answer), None) or next(
            (at for at in self._named(columns.COMMENT) if at != answer), None
        )

    def _named(self, kind: re.Pattern[str]) -> list[int]:
        """The columns after the questions with such a header, the emptiest first."""
        used = {
            at: sum(not is_blank(row.get(name)) for _, row in self.head)
            for at, name in self.table.columns.items()
            if at > (self.position(self.question) or 0)
            and kind.search(columns.label(name) or name)
            and not columns.ABOUT.search(columns.label(name))
        }
        return sorted(used, key=lambda at: 2 * used[at] > len(self.head))


def column_named(table: Table, row: Row, given: str) -> str | None:
    """The column with this header or, failing that, this letter."""
    at = column_number(given)
    by_letter = None if at is None or not table.columns else table.columns.get(at)
    return find_field(row, given) or by_letter


def column_number(letters: str) -> int | None:
    """From 0, for a spreadsheet's column from A to ZZ."""
    if not re.fullmatch("[A-Z]{1,2}|[a-z]", letters):
        return None
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(letters.upper()[::-1])) - 1


@contextmanager
def open_question_tables(
    path: Location, layout: QuestionSettings, announce: Announce
) -> Iterator[list[QuestionTable]]:
    """The file's tables of questions. `announce` is told of each sheet that is left out."""
    find = partial(columns.question_header, named=_header_given(layout))
    with open_file(path, find) as content:
        try:
            if isinstance(content, Table):
                found = _question_table(content, None, layout, alone=True)
                tables = [found] if found else []
            else:
                tables = _in_sheets(content, layout, announce)
        except _NoColumnError as error:
            raise refusal(path, error.line, error, NoQuestionsError) from None
        yield tables


def _in_sheets(
    sheets: list[Sheet], layout: QuestionSettings, announce: Announce
) -> list[QuestionTable]:
    def read(sheet: Sheet, alone: bool) -> QuestionTable | None:
        header = columns.question_header(sheet.head, False, _header_given(layout))
        try:
            rows = _with_joined_header(sheet, header.line) if header else sheet.rows()
            return _question_table(table_rows(rows, header, ragged=True), sheet, layout, alone)
        except RowError as error:
            raise type(error)(f"sheet {sheet.title!r}: {error}", error.line) from None

    if layout.sheet:
        return [found for each in _chosen(sheets, layout.sheet) if (found := read(each, True))]
    visible = [sheet for sheet in sheets if not sheet.hidden and sheet.head]
    tables = [found for sheet in visible if (found := read(sheet, len(visible) == 1))]
    if not tables and len(visible) > 1:
        headed = [each for each in visible if find_header(each.head)] or [
            each for each in visible if columns.question_header(each.head, False, None)
        ]
        if len(headed) != 1:
            raise _NoColumnError(
                f"found no column of questions on its sheets ({_titles(visible)}). "
                "Name them with --sheet and --question-column."
            )
        tables = [found for sheet in headed if (found := read(sheet, True))]
    for sheet in sheets:
        if sheet.head and all(sheet is not table.sheet for table in tables):
            cause = "is hidden" if sheet.hidden else "has no column of questions"
            announce(f"left out the sheet {sheet.title!r}, which {cause}. --sheet chooses sheets.")
    return tables


def _header_given(layout: QuestionSettings) -> str | None:
    """Not a letter, which a section's number may equal."""
    given = layout.question_column
    return given if given and column_number(given) is None else None


def _chosen(sheets: list[Sheet], given: str) -> list[Sheet]:
    by_title = {sheet.title.strip().casefold(): sheet for sheet in sheets}
    whole = given.strip().casefold()
    titles = [whole] if whole in by_title else [title.strip() for title in whole.split(",")]
    if missing := [title for title in titles if title not in by_title]:
        raise RowError(f"--sheet: there is no sheet {missing[0]!r}. Found: {_titles(sheets)}.")
    return [sheet for title, sheet in by_title.items() if title in titles]


def _titles(sheets: list[Sheet]) -> str:
    return ", ".join(sheet.title for sheet in sheets)


def _with_joined_header(sheet: Sheet, line: int) -> Iterator[Cells]:
    """The sheet's rows, with a header of two rows, some of its cells merged down, made one."""
    head = dict(sheet.head)
    merges = [sheet.merge_at(line, at) for at in range(len(head[line]))]
    tall = next((area for area in merges if area and area.top < area.bottom), None)
    if not tall:
        return sheet.rows()
    parts = [head[each] for each in head if tall.top <= each <= tall.bottom]
    names = [
        " ".join(str(cells[at]) for cells in parts if at < len(cells)).strip()
        for at in range(max(map(len, parts)))
    ]
    return chain([(line, names)], (row for row in sheet.rows() if row[0] > tall.bottom))


def _question_table(
    table: Table, sheet: Sheet | None, layout: QuestionSettings, alone: bool
) -> QuestionTable | None:
    """None for a table with no rows, and for one of several sheets that has no questions."""
    # A record names all its fields, and may be long.
    first = list(islice(table.rows, HEAD_ROWS if table.columns else 1))
    head = [plain_row(*row) for row in first]
    # Columns without a header can hold the questions or the ids too.
    names = dict(table.columns)
    for name in {name for row in head for name in row} - set(names.values()) if names else ():
        names[int(name.removeprefix("column ")) - 1] = name
    table = replace(table, rows=chain(first, table.rows), columns=dict(sorted(names.items())))
    rows = [dict.fromkeys(table.columns.values(), "") | row for row in head]

    given = layout.question_column
    if not rows:
        question = None
    elif given:
        question = column_named(table, rows[0], given)
        if question and not alone and not find_field(rows[0], given):
            # Any sheet has a column of that letter.
            question = question if len(table.columns) > 1 or _asks(rows, question) else None
    else:
        question = columns.find_question_column(rows, alone)
        _check_single(table, question, "--question-column")
    if question is None:
        for at, name in table.columns.items():
            if sheet and columns.names_questions(name):
                sheet.check_calculated(at, table.line)
        if not (alone and rows):
            return None
        found = ", ".join(rows[0])[:200] or "nothing"
        raise _NoColumnError(
            f"no field or column is named `{given or 'question'}`. Found: {found}. "
            "Name the right one with --question-column.",
            table.line or first[0][0],
        )
    if not layout.id_column:
        _check_single(table, find_field(rows[0], *QUESTION_IDS), "--id-column")
    return QuestionTable(table, sheet, first, question)


def _asks(rows: list[Row], name: str) -> bool:
    return columns.mostly(columns.asks, (row[name] for row in rows))


def _check_single(table: Table, name: str | None, flag: str) -> None:
    if name and simple_name(name) in map(simple_name, table.repeated):
        cause = f"two columns are named {name}. Rename one, or give its letter with {flag}."
        raise RowError(cause, table.line)

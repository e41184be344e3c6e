"""Tells a table's questions from its headings and broken cells, and finds their ids."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from ragenta.workers.io.inputs.columns import asks, find_id_column, is_id_like, mostly
from ragenta.workers.io.inputs.fields import (
    GENERAL_TEXTS,
    QUESTION_IDS,
    QUESTION_TEXTS,
    Row,
    RowError,
    find_field,
    is_blank,
    plain_row,
    simple_name,
)
from ragenta.workers.io.inputs.question_tables import Announce, QuestionTable, column_named
from ragenta.workers.io.inputs.workbook import Shown

_ERROR = re.compile(r"#(?:REF!|N/A|VALUE!|NAME\?|DIV/0!|NULL!|NUM!|SPILL!|CALC!)|Err:\d+")
_HEADING_WORDS = 8
_ROWS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class QuestionRow:
    line: int
    cells: Row
    # The heading that it stands under.
    section: str = ""


class QuestionRows:
    """The rows of one table that hold a question. What is left out is announced at the end."""

    def __init__(
        self, table: QuestionTable, id_column: str | None, several: bool, announce: Announce
    ) -> None:
        self._table, self._announce = table, announce
        self._question, self._at = table.question, table.position(table.question)
        self._left_out: dict[str, list[int]] = defaultdict(list)
        empty = dict.fromkeys(table.table.columns.values(), "")
        head = [empty | plain_row(*row) for row in table.head]
        others = {name: None for name in head[0] if name != self._question}
        self._has_sentences = mostly(_is_sentence, (row.get(self._question) for row in head))

        # Names for the id, in order of preference. A record need not have the fields of the first.
        self.id_names: tuple[str, ...] = QUESTION_IDS
        self.id_is_guessed = False
        named = find_field(others, *QUESTION_IDS)
        if id_column:
            named = column_named(table.table, others, id_column)
            if not named and id_column.casefold() != "none":
                found = ", ".join(others)[:200] or "nothing"
                raise RowError(f"--id-column: there is no `{id_column}`. Found: {found}.")
            self.id_names = (named,) if named else ()
        self._id = named or (find_id_column(head, self._question) if self._at is not None else None)
        # In a plain table only the documented names are ids, and any other column is a field.
        self.is_plain = self._at is None or not (
            several
            or simple_name(self._question) not in QUESTION_TEXTS + GENERAL_TEXTS
            or any(self._heading(*row, after) for row, (_, after) in pairwise(table.head))
        )
        if self._id and not (named or id_column or self.is_plain):
            self.id_names, self.id_is_guessed = (self._id,), True
        self.has_ids = bool(self._id and self.id_names)

    def __iter__(self) -> Iterator[QuestionRow]:
        rows, sheet = self._table.table.rows, self._table.sheet
        if self._at is None:
            yield from (QuestionRow(line, row) for line, row in rows)
            return
        if sheet:
            sheet.check_calculated(self._at, self._table.table.line)
        section = ""
        anchors: dict[tuple[int, int], Any] = {}
        for (line, row), (_, after) in pairwise(chain(rows, [(0, {})])):
            self._fill_merged(line, row, anchors)
            text = str(row.get(self._question, ""))
            merge = sheet and sheet.merge_at(line, self._at)
            if text == self._question or (merge and merge.top < line):
                continue
            if heading := self._heading(line, row, after):
                section = heading
                if text or asks(heading) or len(_filled(row)) > 1:
                    self._left_out["read as a heading"].append(line)
            elif _ERROR.fullmatch(text):
                self._left_out["whose question is an error such as #REF!"].append(line)
            elif sheet and not text:
                self._left_out["with no question"].append(line)
            else:
                yield QuestionRow(line, {self._question: ""} | row, section)
        for cause, lines in self._left_out.items():
            listed = ", ".join(map(str, lines[:_ROWS_SHOWN])) + ", …" * (len(lines) > _ROWS_SHOWN)
            where = f"sheet {sheet.title!r}, row" if sheet else "line"
            self._announce(f"left out {len(lines)} {cause}: {where} {listed}.")

    def _fill_merged(self, line: int, row: Row, anchors: dict[tuple[int, int], Any]) -> None:
        """Gives a topic that is merged down to each of its rows."""
        sheet = self._table.sheet
        for at, name in self._table.table.columns.items() if sheet else ():
            merge = sheet and sheet.merge_at(line, at)
            if not merge or merge.top == merge.bottom or name in (self._question, self._id):
                continue
            if not is_blank(row.get(name)):
                anchors[merge.top, at] = row[name]
            elif (merge.top, at) in anchors:
                row[name] = Shown(str(anchors[merge.top, at]), stored="")

    def _heading(self, line: int, row: Row, after: Row) -> str:
        """The text of a row that starts a section, and "" for any other."""
        sheet, columns, cells = self._table.sheet, self._table.table.columns, _filled(row)
        text, heading = cells.get(self._question, ""), " ".join(cells.values())
        if not text:
            before = {name for at, name in columns.items() if at < (self._at or 0)}
            fits = cells.keys() <= before and len(cells) <= (2 if sheet else 1)
            if fits and not all(map(is_id_like, cells.values())):
                return heading
            own = cells.get(self._id or "", "")
            return own if not is_id_like(own) and is_id_like(after.get(self._id or "")) else ""
        has_more = cells.keys() - {self._question, self._id}
        if has_more or text.endswith("?") or _ERROR.fullmatch(text):
            return ""
        merge = sheet and sheet.merge_at(line, self._at or 0)
        if merge and any(merge.left < at <= merge.right for at in columns) and not asks(text):
            return heading
        if _is_sentence(text) or len(text.split()) > _HEADING_WORDS or not after:
            return ""
        own, following = (str(each.get(self._id or "", "")).rstrip(".") for each in (row, after))
        stands_out = _is_bold(row.get(self._question)) and not _is_bold(after.get(self._question))
        # It has no number among rows that do, or it is 2 above 2.1, or B above B1.
        below = re.escape(own.removesuffix(".0")) + (r"\W?\d" if own.isalpha() else r"\.\d")
        outranks = re.match(below, following) if own else following
        return heading if stands_out or (outranks and self._has_sentences) else ""


def _filled(row: Row) -> dict[str, str]:
    return {name: str(cell) for name, cell in row.items() if not is_blank(cell)}


def _is_sentence(value: Any) -> bool:
    return asks(value) or str(value).endswith((".", "。"))


def _is_bold(cell: Any) -> bool:
    return isinstance(cell, Shown) and cell.bold

"""The question workbook, with a run's answers in its own cells."""

import zipfile
from dataclasses import dataclass
from itertools import groupby, islice
from typing import BinaryIO

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.submissions.workbooks import entries, wording
from ragenta.submissions.workbooks.editing import SheetEditor, WorkbookEditor
from ragenta.workers.io.inputs import MalformedFileError, check_questions
from ragenta.workers.io.inputs.fields import find_field
from ragenta.workers.io.inputs.question_tables import QuestionTable, column_number
from ragenta.workers.io.inputs.questions import find_questions
from ragenta.workers.io.inputs.rows import open_bytes
from ragenta.workers.storage.run import Run

_WIDTHS = {"Answer": 40, "Evidence": 70}


@dataclass(frozen=True, slots=True)
class Columns:
    """Each by header or by letter. None has it found, or else added."""

    answer: str | None = None
    evidence: str | None = None


def fill_in(run: Run, source: str, columns: Columns, stream: BinaryIO) -> int:
    """Writes a filled-in copy of `source`, and returns the number of answers marked for review."""
    layout = QuestionSettings().or_those_of(run.manifest.settings)
    limit = run.manifest.settings.get("limit")
    _check_unchanged(run, source, limit, layout)
    pairs = zip(islice(find_questions(source, layout), limit), run.records(), strict=True)
    marked = 0
    with open_bytes(source) as (original, _), zipfile.ZipFile(original) as archive:
        if any(name.startswith("_xmlsignatures/") for name in archive.namelist()):
            raise InputError(
                f"{source} is digitally signed, and a filled-in copy would lose the signature. "
                "Remove it in a copy, and name that with --questions."
            )
        book = WorkbookEditor(archive)
        for _, on_sheet in groupby(pairs, key=lambda pair: pair[0].table.sheet):
            form = None
            for found, answer in on_sheet:
                form = form or _Form(found.table, book, columns)
                marked += form.enter(found.line, answer)
        book.save(stream)
    return marked


def _check_unchanged(run: Run, source: str, limit: int | None, layout: QuestionSettings) -> None:
    advice = "Name the workbook that the run read with --questions"
    try:
        same = check_questions(source, limit, layout).hash == run.manifest.input_hash
    except MalformedFileError:
        same = False
    except InputError as error:
        raise InputError(f"{error} {advice}.") from None
    if not same:
        raise InputError(
            f"{source} has changed since the run, so answers could land in the wrong rows. "
            f"{advice}, or run it again."
        )


class _Form:
    """One sheet of questions, and the columns that take its answers."""

    def __init__(self, table: QuestionTable, book: WorkbookEditor, columns: Columns) -> None:
        assert table.sheet
        self._table, self._sheet = table, table.sheet
        self._cells: SheetEditor = book.sheet(table.sheet.part)
        self._question = table.position(table.question) or 0
        self._added: dict[str, int] = {}
        answer = self._given(columns.answer, "--answer-column")
        evidence = self._given(columns.evidence, "--evidence-column")
        answer = self._shown(table.answer_column) if answer is None else answer
        evidence = self._shown(table.comment_column(answer)) if evidence is None else evidence
        if answer is not None and answer == evidence:
            raise InputError("The answers and the evidence need a column each.")
        self._last = max(self._cells.last_column(table.table.line), answer or 0, evidence or 0)
        self._answer = self._add("Answer") if answer is None else answer
        self._evidence = evidence

    def enter(self, row: int, answer: Answer) -> bool:
        """Fills in the row's empty cells. Returns whether it is marked for review."""
        doubts = [doubt] if (doubt := wording.doubt(answer)) else []
        explanation, texts = "", {self._question: answer.question}
        if answer.status == "answered":
            options = self._sheet.options_at(row, self._answer)
            entry = entries.entry(answer, options)
            explanation = answer.answer
            if not self._is_free(row, self._answer):
                if not _agrees(self._content(row, self._answer), entry):
                    doubts.append("The response cell was taken, and is as it was.")
            elif options == ():
                doubts.append("The drop-down's options could not be read.")
            elif entry is None:
                doubts.append("None of the drop-down's options says this.")
            else:
                if options and entries.says_more(entry, answer):
                    doubts.append("The drop-down's option says more than yes or no.")
                self._write(row, self._answer, entry, bool(doubts))
                texts[self._answer] = str(entry)
                explanation = "" if entry == answer.answer else answer.answer
        review = f"REVIEW. {' '.join(doubts)}" if doubts else ""
        if note := "\n".join(filter(None, [review, explanation, *wording.evidence(answer)])):
            column = self._evidence
            if (
                column is None
                or not self._is_free(row, column)
                or self._sheet.options_at(row, column) is not None
            ):
                column = self._add("Evidence")
            self._write(row, column, note, bool(doubts))
            texts[column] = note
        self._cells.make_room(row, texts)
        return bool(doubts)

    def _given(self, name: str | None, flag: str) -> int | None:
        if name is None:
            return None
        headers = self._table.table.columns.values()
        at = self._table.position(find_field(dict.fromkeys(headers), name))
        at = column_number(name) if at is None else at
        if at is None or at == self._question:
            raise InputError(
                f"{flag}: the sheet {self._sheet.title!r} has no column {name!r} besides its "
                f"questions. Give a letter, or one of: {', '.join(headers)}."
            )
        return at

    def _shown(self, column: int | None) -> int | None:
        """What is written to a hidden column would be sent on without anybody reading it."""
        return None if column is None or self._cells.is_hidden(column) else column

    def _is_free(self, row: int, column: int) -> bool:
        merge = self._sheet.merge_at(row, column)
        is_covered = merge and (merge.top, merge.left) != (row, column)
        return not is_covered and not self._content(row, column)

    def _content(self, row: int, column: int) -> str:
        return self._cells.content(row, column, self._sheet.shared_text)

    def _add(self, header: str) -> int:
        if header not in self._added:
            self._last = self._added[header] = self._last + 1
            self._cells.set_width(self._last, _WIDTHS[header])
            if line := self._table.table.line:
                self._write(line, self._last, header, False)
        return self._added[header]

    def _write(self, row: int, column: int, value: entries.Entry, marked: bool) -> None:
        like = self._question if column in self._added.values() else column
        self._cells.write(row, column, value, like=like, marked=marked)


def _agrees(content: str, entry: entries.Entry | None) -> bool:
    """Whether a cell that is filled already says the same, maybe in other words."""
    if entry is None:
        return False
    if (said := entries.verdict(content)) is not None:
        return said is entries.verdict(str(entry))
    return entries.comparable(content) == entries.comparable(entry)

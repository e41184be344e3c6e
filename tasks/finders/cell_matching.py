"""Ranks a question's cells by their labels, and finds those that continue a cell's row."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from ragenta.schemas.questions import Passage
from ragenta.tasks.prompts.passages import heading
from ragenta.tasks.state import Candidate, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import DATE, Date, dates
from ragenta.tasks.text.numbers import CURRENCIES
from ragenta.tasks.text.tables import Cell, cells
from ragenta.tasks.text.word_overlap import stems


def label_words(text: str) -> frozenset[str]:
    """Without dates, which are compared as dates, and without footnote marks."""
    undated = DATE.sub(" ", english.naming_words(text))
    return stems(re.sub(r"(?<=[a-z])\d\b|\(\d\)|\^\d", " ", undated))


@dataclass(frozen=True)
class Located:
    """A cell with a figure, in its passage."""

    cell: Cell
    candidate: Candidate
    # The passage that gives its scale, where that is another.
    note: Passage | None = None

    @property
    def passage(self) -> Passage:
        return self.candidate.passage

    @cached_property
    def words(self) -> tuple[frozenset[str], ...]:
        """Of its row, its column, its group, and all around its table."""
        cell, name = self.cell, re.sub(r"[\W_]+", " ", self.passage.doc_id)
        around = f"{name} {heading(self.passage)} {cell.caption} {self.note and self.note.text}"
        return tuple(map(label_words, (cell.row, cell.column, cell.group, around)))

    @cached_property
    def dates_around(self) -> list[Date]:
        return dates(f"{heading(self.passage)} {self.cell.caption}")

    def __str__(self) -> str:
        # "Total assets" stands under the last of its groups, and is no part of it.
        is_grand = english.is_total(self.cell.row) and len(self.cell.row.split()) > 1
        labels = (
            "" if is_grand else self.cell.group.rstrip(":"),
            self.cell.row.rstrip(":"),
            self.cell.column,
        )
        cell = self.cell
        is_plain = cell.quantity == cell.written and "(" not in cell.text
        name = english.without_scale_note(", ".join(filter(None, labels)))
        return f"{name}: {cell.text if is_plain else cell.quantity}."


@dataclass(frozen=True)
class Match:
    located: Located
    # The share of the question's words that the cell's labels have, and the reverse for its row.
    coverage: float
    precision: float
    score: float


def located_cells(sub: SubQuestion) -> list[Located]:
    """Every figure in the candidates' tables."""
    tables = [each for each in sub.ranked() if cells(each.passage.text)]
    owners = stems(" ".join(english.owners(sub.text)))
    found = []
    for candidate in tables:
        note = _scale_note(candidate, sub, is_only_table=len(tables) == 1)
        scale = english.stated_scale(note.text) if note else None
        found += [
            Located(cell.scaled(scale) if scale else cell, candidate, note)
            for cell in cells(candidate.passage.text)
            if cell.quantity
        ]
    if english.asks_for_count(sub.text):
        # A table "in millions of dollars" may count its stores too.
        found = [
            replace(each, cell=replace(each.cell, quantity=each.cell.written))
            if each.cell.written and _is_money(each.cell)
            else each
            for each in found
        ]
    # In a corpus, "Intel's revenue" is not in a table of a document that does not name Intel.
    if any(each.hit.score is not None for each in tables):
        found = [each for each in found if owners <= frozenset().union(*each.words)]
    return found


def _is_money(cell: Cell) -> bool:
    return bool(cell.quantity and cell.quantity.unit in CURRENCIES.values())


def _scale_note(table: Candidate, sub: SubQuestion, is_only_table: bool) -> Passage | None:
    """The paragraph that introduces a table may have become a passage of its own."""
    if not is_only_table or any(
        cell.quantity and cell.quantity.scale > 1 for cell in cells(table.passage.text)
    ):
        return None
    notes = (
        each.passage
        for each in sub.candidates
        if each is not table
        if each.passage.title == table.passage.title and english.introduces_scale(each.passage.text)
    )
    return next(notes, None)


def matches(phrase: str, date: Date | None, found: list[Located]) -> list[Match]:
    """The cells of that date whose labels share a word with the phrase, best first."""
    wanted = label_words(phrase)
    # Where tables give dates, a figure without one is not known to be for the date that is asked.
    has_dated = any(any(each.cell.date) for each in found)
    ranked = []
    for located in found:
        row, column, group, around = located.words
        own = located.cell.date
        if not wanted & (row | column | group) or (date and any(own) and not date.fits(own)):
            continue
        weights = [
            1 if w in row | column else 0.9 if w in group else 0.7 * (w in around) for w in wanted
        ]
        coverage = sum(weights) / len(wanted)
        # "Net cash provided by (used in) financing" is named in full without its brackets.
        core = label_words(re.sub(r"\(.*?\)", " ", located.cell.row)) or row
        precision = len(core & wanted) / len(core) if core else 0.5
        score = coverage + 0.6 * precision - 0.04 * min(4, len(column - wanted))
        score += 0.01 * (located.candidate.rerank_score or 0) - 0.02 * min(2, len(group - wanted))
        if date and not any(own):
            is_around = any(map(date.fits, located.dates_around))
            if has_dated and not is_around:
                continue
            score -= 0.15 if is_around else 0.3
        if date and date.quarter and own.month and not _is_in_quarter(located, date.quarter):
            continue
        if english.shows_change(located.cell.column) and not english.shows_change(phrase):
            score -= 0.3
        ranked.append(Match(located, coverage, precision, round(score, 6)))
    # Where no date is asked for, the latest is meant.
    return sorted(ranked, key=lambda match: (match.score, match.located.cell.date), reverse=True)


def _is_in_quarter(located: Located, quarter: int) -> bool:
    """By the calendar, give or take a week, or by what its document calls the period."""
    date = located.cell.date
    month = date.month - (0 < date.day <= 7)
    named = {each.quarter for each in located.dates_around} | {date.quarter}
    return quarter in {(month - 1) % 12 // 3 + 1, *named}


def series(one: Located, found: list[Located]) -> list[Located]:
    """The cells that differ from this one in their date alone, itself too, earliest first."""
    alike = {
        each.cell.date: each
        for each in reversed(found)
        if each.candidate is one.candidate and any(each.cell.date) and _is_alike(each, one)
    }
    return [each for _, each in sorted((alike | {one.cell.date: one}).items())]


def _is_alike(one: Located, other: Located) -> bool:
    if one.cell.span != other.cell.span:
        return one.cell.position == other.cell.position and one.words[:3] == other.words[:3]
    is_change = english.shows_change(one.cell.column) != english.shows_change(other.cell.column)
    # One of the columns may have a note, such as "restated".
    return not is_change and (one.words[1] <= other.words[1] or other.words[1] <= one.words[1])

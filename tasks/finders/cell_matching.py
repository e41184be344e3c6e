"""Ranks a question's cells by their labels, and finds those that continue a cell's row."""

import re
from dataclasses import dataclass, replace

from ragenta.tasks.finders.cell_locating import Located, label_words
from ragenta.tasks.finders.reasoning import yes_odds
from ragenta.tasks.prompts.passages import with_source
from ragenta.tasks.state import Context, SubQuestion
from ragenta.tasks.steps.rerank import relevance
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import Date

# The reranker knows synonyms, and decides among this many close matches.
_RERANKED, _RERANKER_WEIGHT = 6, 0.03
_PRECISION_WEIGHT = 0.6
_CLOSE = 0.05
# Below this coverage, the reasoner is not asked. Its log odds count for this much.
_WORTH_ASKING, _ASKED, _REASONER_WEIGHT = 0.4, 3, 0.1


@dataclass(frozen=True)
class Match:
    located: Located
    # The share of the question's words that the cell's labels have, and the reverse for its row.
    coverage: float
    precision: float
    # What else speaks for it or against it.
    fit: float
    # The question's words that stand nowhere in or around its table.
    missing: int
    # Another row fits about as well, and has another figure.
    is_contested: bool = False
    # The reasoner's log odds that it answers the question, where it was asked.
    holds: float = 0.0

    @property
    def is_exact(self) -> bool:
        return not self.missing and self.precision == 1

    @property
    def score(self) -> float:
        return round(self.coverage * (1 + _PRECISION_WEIGHT * self.precision) + self.fit, 6)


def matches(phrase: str, date: Date | None, found: list[Located]) -> list[Match]:
    """Of each row whose labels share a word with the phrase, the best cell of that date."""
    # Where tables give dates, a figure without one is not known to be for the date that is asked.
    has_dated = any(any(each.cell.date) for each in found)
    wants_percentage = bool(english.ASKS_PERCENTAGE.search(phrase))
    wants_change = english.shows_change(phrase)
    is_to_date = bool(english.TO_DATE.search(phrase))
    ranked = []
    for located in found:
        row, column, group, around = located.words
        cell, whole = located.cell, english.spelled_out(phrase, located.cell.row)
        said = label_words(whole)
        wanted = label_words(whole, essential=True) - located.owner or said
        if not wanted & (row | column | group):
            continue
        if date and any(cell.date) and not located.is_at(date):
            continue
        fit = 0.0
        if date and not any(cell.date):
            is_around = any(map(date.fits, located.dates_around))
            if has_dated and not is_around:
                continue
            fit -= 0.15 if is_around else 0.3
        own = row | column | (group if english.is_total(cell.row) else frozenset())
        weights = [1 if w in own else 0.9 if w in group else 0.7 * (w in around) for w in wanted]
        fit += 0.04 * len((said - wanted - located.owner) & (row | column | group))
        fit -= 0.04 * min(4, len(label_words(cell.column, essential=True) - said))
        fit += 0.01 * (located.candidate.rerank_score or 0) - 0.02 * min(2, len(group - said))
        fit += 0.12 * located.is_in_main_statement
        fit -= 0.1 * ((located.unit == "%") != wants_percentage)
        fit -= 0.3 * (english.shows_change(f"{cell.column} {cell.group}") and not wants_change)
        fit -= 0.2 * bool(date and _is_part_of_year(located, date) and not english.lengths(phrase))
        fit -= 0.1 * bool(date and date.day and cell.months and not english.lengths(phrase))
        fit -= 0.1 * (is_to_date and cell.months == 3)
        ranked.append(
            Match(
                located,
                sum(weights) / len(wanted),
                _precision(located, said),
                fit,
                weights.count(0),
            )
        )
    # Where no date is asked for, the latest is meant.
    ranked.sort(key=lambda match: (match.score, match.located.cell.date), reverse=True)
    best_of_row: dict[object, Match] = {}
    for match in ranked:
        best_of_row.setdefault((match.located.candidate, match.located.cell.span), match)
    return _with_contest(list(best_of_row.values()))


def _precision(located: Located, said: frozenset[str]) -> float:
    """ "Net cash provided by (used in) financing" is named in full without its brackets."""
    cell = located.cell
    bare = re.sub(r"\(.*?\)|, net\b.*", " ", english.with_terms(cell.row))
    labels = (bare, cell.row, (cell.group or cell.column) * english.is_total(cell.row))
    cores = (label_words(each, essential=True) - located.owner for each in labels)
    core = next(filter(None, cores), None)
    return len(core & said) / len(core) if core else 0.5


def _is_part_of_year(located: Located, asked: Date) -> bool:
    """A whole year is asked for, and the figure is of a quarter or a half."""
    own, calendar = located.cell.date, located.calendar
    is_midyear = calendar and own.month and calendar.label(own).quarter < 4
    return not (asked.month or asked.quarter) and bool(0 < located.cell.months < 12 or is_midyear)


def _with_contest(ranked: list[Match]) -> list[Match]:
    def is_rival(one: Match, other: Match) -> bool:
        ours, its = abs(one.located.amount), abs(other.located.amount)
        return other.score > one.score - _CLOSE and abs(ours - its) > ours / 100

    first = ranked[:_RERANKED]
    marked = [replace(a, is_contested=any(is_rival(a, b) for b in first)) for a in first]
    return marked + ranked[_RERANKED:]


async def best_match(sub: SubQuestion, ranked: list[Match], context: Context) -> Match:
    """The labels decide where they are the question's own words, and otherwise a model helps."""
    close = ranked[:_RERANKED]
    if close[0].is_exact:
        return close[0]
    if close[0].located.is_searched:
        return await _checked(sub, close, context)
    scores = await relevance(sub, [str(each.located) for each in close], context)
    pairs = zip(close, scores, strict=True)
    return max(pairs, key=lambda pair: pair[0].score + _RERANKER_WEIGHT * pair[1])[0]


async def _checked(sub: SubQuestion, ranked: list[Match], context: Context) -> Match:
    """The question's other words may be chatter or synonyms, or may name another figure."""
    likely = [each for each in ranked[:_ASKED] if each.coverage >= _WORTH_ASKING]
    asked = []
    for match in likely:
        text = with_source(match.located.passage, str(match.located), sub.text)
        holds = await yes_odds("reasoner_holds", context, passage=text, question=sub.text)
        asked.append(replace(match, holds=holds))
    return max(asked or ranked[:1], key=lambda each: each.score + _REASONER_WEIGHT * each.holds)


def two_matches(first: str, second: str, date: Date | None, found: list[Located]) -> list[Match]:
    """Two cells of one document, or none. In "sales of A and B", B's are sales too."""
    for one in matches(first, date, found)[:1]:
        own = [each for each in found if each.passage.doc_id == one.located.passage.doc_id]
        others = matches(second, date, own if one.located.is_searched else found)[:_RERANKED]
        other = max(others, key=lambda each: each.score + 0.2 * _is_like(each, one), default=None)
        if other and other.located is not one.located:
            return [one, other]
    return []


def _is_like(match: Match, other: Match) -> bool:
    ours, its = match.located, other.located
    return (
        ours.is_searched
        and ours.candidate is its.candidate
        and ours.cell.column == its.cell.column
        and ours.cell.group == its.cell.group
    )


def series(one: Located, found: list[Located]) -> list[Located]:
    """The cells that differ from this one in their date alone, itself too, earliest first."""
    alike = {
        each.cell.date: each
        for each in sorted(reversed(found), key=lambda each: each.candidate is one.candidate)
        if any(each.cell.date) and _is_alike(each, one)
    }
    return [each for _, each in sorted((alike | {one.cell.date: one}).items())]


def previous(one: Located, found: list[Located], question: str) -> Located | None:
    """The cell's figure of a year before, or else the last before it."""
    line = series(one, found)
    earlier, own = line[: line.index(one)], one.cell.date
    same = [
        each
        for each in earlier
        if abs(each.cell.date.month - own.month) in (0, 1, 11)
        and each.cell.date.quarter == own.quarter
    ]
    if english.YEAR_BEFORE.search(question):
        return next(reversed(same), None)
    return next(
        reversed(earlier if english.QUARTER_BEFORE.search(question) else same or earlier), None
    )


def at_dates(asked: list[Date], one: Located, found: list[Located]) -> list[Located]:
    """The cell's figures for all these dates, earliest first, or none."""
    chosen = [each for each in series(one, found) if any(map(each.is_at, asked))]
    return chosen if len(chosen) == len(asked) else []


def _is_alike(one: Located, other: Located) -> bool:
    if one.candidate is not other.candidate or one.cell.span != other.cell.span:
        # A table may be repeated below itself for the year before.
        is_near = one.candidate is other.candidate or (
            one.is_beside(other) and one.cell.column == other.cell.column
        )
        return (
            is_near
            and one.cell.position == other.cell.position
            and one.words[:3] == other.words[:3]
        )
    kinds = {(english.shows_change(each.cell.column), each.unit == "%") for each in (one, other)}
    # One of the columns may have a note, such as "restated".
    return len(kinds) == 1 and (one.words[1] <= other.words[1] or other.words[1] <= one.words[1])

"""Answers from tables: a cell, a comparison of cells, or arithmetic on them. Code does it all."""

from dataclasses import dataclass
from decimal import Decimal

from ragenta.tasks.answer_types import TYPES, TypedValue
from ragenta.tasks.answer_types.values import number_value
from ragenta.tasks.finders.cell_matching import (
    Located,
    Match,
    label_words,
    located_cells,
    matches,
    series,
)
from ragenta.tasks.finders.quoting import add_claim
from ragenta.tasks.prompts.passages import with_heading
from ragenta.tasks.state import Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.steps.rerank import relevance
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import DATE, Date, dates
from ragenta.tasks.text.numbers import Quantity, quantities

# The reranker knows synonyms, and decides among this many close matches.
_RERANKED, _RERANKER_WEIGHT = 6, 0.03


@dataclass(frozen=True)
class _Solution:
    # How well the labels fit, for each thing that the question names.
    matched: list[Match]
    cells: list[Located]
    typed: TypedValue | None = None
    # What a comparison came to.
    conclusion: str = ""


async def find_cells(sub: SubQuestion, context: Context) -> Finding | None:
    found = located_cells(sub)
    solution = await _Solver(sub, found, context).solve() if found else None
    if not solution:
        return None
    draft = DraftAnswer(typed=solution.typed)
    for each in solution.cells:
        add_claim(draft, str(each), each.passage, each.cell.span)
        if each.note:
            draft.claims[-1].citations.append(draft.number(each.note))
    if solution.conclusion:
        draft.claims.insert(0, draft.claims[0].model_copy(update={"text": solution.conclusion}))
    weakest = min(solution.matched, key=lambda match: match.score)
    [fit] = await relevance(
        sub, [with_heading(weakest.located.passage, str(weakest.located))], context
    )
    signals = {
        "coverage": weakest.coverage,
        "precision": weakest.precision,
        "fit": weakest.score - weakest.coverage - 0.6 * weakest.precision,
        "relevance": fit,
        "several": float(len(solution.matched) > 1),
        "unused_dates": float(len(dates(sub.text)) > len(solution.cells)),
    }
    kind = "sum" if draft.typed and draft.typed.working else "cell"
    if kind == "cell":
        is_given = english.shows_change(str(weakest.located)) or _unit(weakest.located) == "%"
        signals["computes"] = float(english.asks_to_compute(sub.text) and not is_given)
    return Finding(kind, draft, signals, answer_type=TYPES["number"] if draft.typed else None)


class _Solver:
    def __init__(self, sub: SubQuestion, found: list[Located], context: Context) -> None:
        self._sub, self._found, self._context = sub, found, context
        self._question = english.without_requests(sub.text)
        self._dates = list(dict.fromkeys(dates(self._question)))

    async def solve(self) -> _Solution | None:
        question = self._question
        if english.ASKS_WHICH.search(question) and (way := english.direction(question)):
            return await self._compare(way)
        if not english.may_ask_for_figure(question):
            return None
        whole = await self._best(question, max(self._dates, default=None))
        labels = frozenset().union(*whole.located.words[:3]) if whole else frozenset()
        for operation, rest in english.operations(question):
            # "Total assets" and "net decrease in cash" are names of rows.
            is_named = label_words(question) - label_words(rest) <= labels
            is_relative = whole and operation == "change" and _unit(whole.located) == "%"
            if is_named and len(self._dates) < 2 and not is_relative:
                break
            solution = await self._compute(
                operation, question if is_named and not is_relative else rest
            )
            if solution or operation != "sum":
                return solution
        if whole and self._is_one_of_many(whole):
            return None
        if whole and len(self._dates) > 1:
            return _Solution([whole], self._at(self._dates, whole.located) or [whole.located])
        return (
            _Solution([whole], [whole.located], _value("none", [whole.located])) if whole else None
        )

    def _is_one_of_many(self, match: Match) -> bool:
        """The question names the column alone, so the row that it means is not there."""
        one = match.located
        rows = {each.cell.span for each in self._found if each.candidate is one.candidate}
        is_named = (one.words[0] | one.words[2]) & label_words(self._question)
        is_dated = self._dates and dates(f"{one.cell.row} {one.cell.group}")
        return (
            len(rows) > 1
            and bool(one.words[0])
            and not (is_named or is_dated or english.is_total(one.cell.row))
        )

    async def _best(self, phrase: str, date: Date | None) -> Match | None:
        best_of_row: dict[object, Match] = {}
        for match in matches(phrase, date, self._found):
            best_of_row.setdefault((match.located.candidate, match.located.cell.span), match)
        close = list(best_of_row.values())[:_RERANKED]
        if len(close) < 2 or phrase != self._question:
            return next(iter(close), None)
        scores = await relevance(self._sub, [str(each.located) for each in close], self._context)
        pairs = zip(close, scores, strict=True)
        return max(pairs, key=lambda pair: pair[0].score + _RERANKER_WEIGHT * pair[1])[0]

    async def _compute(self, operation: str, phrase: str) -> _Solution | None:
        asked = self._dates
        span = english.SPANS_YEARS.search(self._question)
        if span and operation in ("sum", "average"):
            asked = [Date(year) for year in range(int(span[1]), int(span[2]) + 1)] or asked
        date = max(asked, default=None)
        match = await self._best(phrase, date)
        chosen: list[Located] = []
        matched = [match] if match else []
        is_between_labels = len(asked) < 2 and operation != "percent_change"
        if is_between_labels and match and (columns := self._two_columns(match.located)):
            chosen = columns
        elif is_between_labels and (pair := self._two_labels(operation, date, match)):
            matched, chosen = pair, [each.located for each in pair]
        elif match and len(asked) > 1:
            chosen = self._at(asked, match.located)
        elif match and operation not in ("sum", "ratio", "percentage_of"):
            line = series(match.located, self._found)
            upto = line[: line.index(match.located) + 1]
            chosen = line if operation == "average" and not asked else upto[-2:]
        if operation == "difference":
            chosen.sort(key=_amount, reverse=True)
        typed = _value(operation, chosen) if len(chosen) > 1 else None
        return _Solution(matched, chosen, typed) if typed else None

    def _two_columns(self, one: Located) -> list[Located]:
        """The two cells of its row whose columns the question names, in the question's order."""
        wanted, words = label_words(self._question), self._question.split()
        named = [
            each
            for each in self._found
            if each.candidate is one.candidate and each.cell.span == one.cell.span
            if each.words[1] and each.words[1] <= wanted - each.words[0]
        ]
        if len(named) != 2 or named[0].words[1] == named[1].words[1]:
            return []
        shared = named[0].words[1] & named[1].words[1]
        return sorted(
            named,
            key=lambda each: next(
                (k for k, w in enumerate(words) if label_words(w) & each.words[1] - shared), 0
            ),
        )

    def _two_labels(self, operation: str, date: Date | None, one: Match | None) -> list[Match]:
        """The best way to cut the question into the names of two cells."""
        question, pairs = self._question, []
        for cut in english.PARTS_OPERANDS.finditer(question):
            halves = (question[: cut.start()], question[cut.end() :])
            best = [
                matches(english.without_operations(each), date, self._found)[:1] for each in halves
            ]
            if all(best) and best[0][0].located != best[1][0].located:
                pairs.append(best[0] + best[1])
        pair = max(pairs, key=lambda pair: min(each.score for each in pair), default=[])
        # "Research and development" is one name.
        needs_two = operation in ("ratio", "percentage_of") or not one
        is_better = pair and one and min(each.score for each in pair) > one.score
        return pair if needs_two or is_better else []

    def _at(self, asked: list[Date], one: Located) -> list[Located]:
        """The cell's figures for all these dates, earliest first, or none."""
        line = series(one, self._found)
        chosen = [each for each in line if any(map(each.cell.date.fits, asked))]
        return chosen if len(chosen) == len(asked) else []

    async def _compare(self, sign: int) -> _Solution | None:
        """Which year or row has the largest figure (1) or the smallest (-1), or passes a bound."""
        undated = DATE.sub(" ", self._question)
        limits = [figure for figure, _ in quantities(undated.partition(" than ")[2])]
        phrase = english.without_comparison(undated)
        by_date = english.asks_for_period(self._question)
        match = await self._best(phrase, None if by_date else max(self._dates, default=None))
        if not match:
            return None
        one = match.located
        if by_date:
            rivals = self._at(self._dates, one) if self._dates[1:] else series(one, self._found)
        else:
            rivals = [
                each
                for each in self._found
                if each.candidate is one.candidate and each.cell.position == one.cell.position
                if each.cell.row and not english.is_total(each.cell.row)
            ]
            named = [each for each in rivals if each.words[0] <= label_words(phrase)]
            # "Costco or eBay?" is not answered by the name of another row.
            rivals = named if named[1:] or english.offers_alternatives(phrase) else rivals
        if len(rivals) < 2:
            return None
        # Of costs that are all written as negative, the largest is furthest from zero.
        flip = -1 if all(_amount(each) < 0 for each in rivals) else 1
        rivals.sort(key=lambda each: -sign * flip * _amount(each))
        winners = [each for each in rivals if _amount(each) == _amount(rivals[0])]
        if limits:
            winners = [
                each
                for each in rivals
                if sign * (flip * _amount(each) - _like(limits[0], each)) > 0
            ]
        if not winners:
            return None
        names = [_period(each) if by_date else each.cell.row for each in winners]
        return _Solution([match], rivals[:4], conclusion=f"{' and '.join(names)}.")


def _amount(located: Located) -> Decimal:
    assert located.cell.quantity
    return located.cell.quantity.value


def _unit(located: Located) -> str | None:
    return located.cell.quantity.unit if located.cell.quantity else None


def _like(limit: Quantity, located: Located) -> Decimal:
    """The limit's value, in the cell's terms if the table gives no scale."""
    assert located.cell.quantity
    return limit.value if located.cell.quantity.scale > 1 else limit.amount


def _period(located: Located) -> str:
    labels = f"{located.cell.column} {located.cell.row} {located.cell.group}"
    found = DATE.search(labels)
    return found[0] if found and dates(found[0])[0].year else str(located.cell.date.year)


def _value(operation: str, chosen: list[Located]) -> TypedValue | None:
    return number_value(operation, [each.cell.quantity for each in chosen if each.cell.quantity])

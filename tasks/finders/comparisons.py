"""Compares cells: which is the largest, and whether one is above another or above a bound."""

from decimal import Decimal

from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.finders.cell_locating import Located, label_words, located_cells
from ragenta.tasks.finders.cell_matching import at_dates, matches, previous, series, two_matches
from ragenta.tasks.finders.cell_solutions import Solution, as_finding
from ragenta.tasks.state import Context, Finding, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import DATE, dates
from ragenta.tasks.text.numbers import Quantity, quantities


async def find_comparison(sub: SubQuestion, context: Context) -> Finding | None:
    """Yes or no to "Did revenue rise in 2023?" and "Was debt above $5 billion?"."""
    question = english.without_requests(sub.text)
    if not (sign := english.trend(question)) or not (found := located_cells(sub)):
        return None
    asked, phrase = list(dict.fromkeys(dates(question))), DATE.sub(" ", question)
    limits = list(quantities(english.without_lengths(phrase)))
    for _, place in limits:
        phrase = phrase.replace(place[0], " ")
    # "Lower in 2021 than in 2022" is about the first, and "from 2021 to 2022" about the later.
    date = asked[0] if asked and " than " in question else max(asked, default=None)
    before, _, after = english.without_trend(phrase).partition(" than ")
    is_pair = not limits and label_words(after, essential=True) - found[0].owner
    matched = (
        two_matches(before, after, date, found)
        if is_pair
        else matches(f"{before} {after}", date, found)[:1]
    )
    if not matched or limits[1:] or asked[2 - bool(is_pair) :]:
        return None
    one = matched[0].located
    flip = -1 if one.amount < 0 and not english.KEEPS_SIGN.search(question) else 1
    if limits or english.asks_for_sign(question):
        bound = _like(limits[0][0], one) if limits else 0
        # "By over 10%" is about a change, and "at least" holds for an equal figure too.
        is_other = limits and (limits[0][0].unit == "%") != (one.unit == "%")
        if is_other or asked[1:] or " by " in question or abs(one.amount) == bound:
            return None
        shown, gap = [one], (flip if limits else 1) * one.amount - bound
    else:
        both = at_dates(asked, one, found) if asked[1:] else [each.located for each in matched]
        others = [each for each in both if each is not one]
        other = next(iter(others), None) if asked[1:] or is_pair else previous(one, found, question)
        if not other or (other.unit == "%") != (one.unit == "%"):
            return None
        if one.unit == "%" and english.shows_change(str(one)):
            # "Did sales grow?" is not whether their growth did.
            return None
        shown = [one, other]
        gap = (flip if other.amount < 0 else 1) * (one.amount - other.amount)
        sign *= -1 if english.improves_by_falling(question) else 1
    return await as_finding(sub, Solution(matched, shown, TypedValue(sign * gap > 0)), context)


def find_extreme(sub: SubQuestion, sign: int, found: list[Located]) -> Solution | None:
    """Which year or row has the largest figure (1) or the smallest (-1), or passes a bound."""
    question = english.without_requests(sub.text)
    asked, undated = list(dict.fromkeys(dates(question))), DATE.sub(" ", question)
    limits = [figure for figure, _ in quantities(undated.partition(" than ")[2])]
    phrase, by_date = english.without_comparison(undated), english.asks_for_period(question)
    match = next(iter(matches(phrase, None if by_date else max(asked, default=None), found)), None)
    if not match:
        return None
    one = match.located
    if by_date:
        rivals = at_dates(asked, one, found) if asked[1:] else series(one, found)
    else:
        rivals = [
            each
            for each in found
            if each.candidate is one.candidate and each.cell.position == one.cell.position
            if each.cell.row and not english.is_total(each.cell.row)
        ]
        named = [each for each in rivals if each.words[0] <= label_words(phrase)]
        # "Costco or eBay?" is not answered by the name of another row.
        rivals = named if named[1:] or english.offers_alternatives(phrase) else rivals
    if len(rivals) < 2:
        return None
    # Of costs that are all written as negative, the largest is furthest from zero.
    flip = -1 if all(each.amount < 0 for each in rivals) else 1
    rivals.sort(key=lambda each: -sign * flip * each.amount)
    winners = [each for each in rivals if each.amount == rivals[0].amount]
    if limits:
        winners = [e for e in rivals if sign * (flip * e.amount - _like(limits[0], e)) > 0]
    if not winners:
        return None
    names = [_period(each) if by_date else each.cell.row for each in winners]
    return Solution([match], rivals[:4], conclusion=f"{' and '.join(names)}.")


def _like(limit: Quantity, located: Located) -> Decimal:
    """The limit's value, in the cell's terms if the table gives no scale."""
    assert located.cell.quantity
    return limit.value if located.cell.quantity.scale > 1 else limit.amount


def _period(located: Located) -> str:
    labels = f"{located.cell.column} {located.cell.row} {located.cell.group}"
    found = DATE.search(labels)
    return found[0] if found and dates(found[0])[0].year else str(located.cell.date.year)

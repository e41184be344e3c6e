"""Entailment models overlook a changed year, sign or scale, so numbers are compared by value."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import permutations

from ragenta.tasks.text import english
from ragenta.tasks.text.arithmetic import OPERATIONS, compute
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.numbers import Quantity, quantities
from ragenta.tasks.text.tables import TABLE, cells

# A rounded figure may be this far off.
_ROUNDING = Decimal("0.05")
_MOST_OPERANDS = 6


def has_unsupported_number(claim: str, text: str, also: Iterable[Decimal] = ()) -> bool:
    """The claim has a number in digits that is not in the text, nor a rounding of one that is."""
    known = {*_values(text), *also}
    claim = re.sub(r"(?i)\bpassages? \d+", "", claim)
    if english.SAYS_NEGATIVE.search(claim):
        known |= {abs(value) for value in known}
    is_english = language_of(claim) is ENGLISH
    return not (
        _all_known(claim, known) or (not is_english and _all_known(_as_in_english(claim), known))
    )


def _as_in_english(claim: str) -> str:
    """ "1.250,5 Millionen" becomes "1,250.5 million"."""
    swapped = re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: ".,"[mark[0] == "."], claim)
    billions = re.sub(r"(?i)\b(?:mill?iard\w*|mil millones)", "billion", swapped)
    return re.sub(r"(?i)\b(?:million(?:en|s)|mill[oó]n(?:es)?|milion[ei])\b", "million", billions)


def _all_known(claim: str, known: set[Decimal]) -> bool:
    return all(
        any(_stands_for(figure, value) for value in known)
        # A space may group thousands, or part two numbers.
        or (" " in place["digits"] and known >= set(map(Decimal, _pieces(place))))
        for figure, place in quantities(claim)
    )


def derived_figures(answer: str, text: str) -> set[Decimal]:
    """What arithmetic makes of the answer's figures that stand in the text."""
    known = set(_values(text))
    stated = [
        figure
        for figure, place in quantities(answer)
        if figure.value in known and not re.fullmatch(r"(?:19|20)\d\d", place[0])
    ]
    stated = list(dict.fromkeys(stated))[:_MOST_OPERANDS]
    groups = [*permutations(stated, 2), stated]
    return {result[0].value for g in groups for name in OPERATIONS if (result := compute(name, g))}


def _stands_for(figure: Quantity, value: Decimal) -> bool:
    last_digit = Decimal(1).scaleb(int(figure.amount.as_tuple().exponent)) * figure.scale
    return abs(figure.value - value) <= min(last_digit / 2, _ROUNDING * abs(value))


def _values(text: str) -> Iterator[Decimal]:
    """Every value that a number of the text may stand for."""
    labels: dict[str, None] = {}
    for cell in cells(text):
        labels |= dict.fromkeys([cell.row, cell.column, cell.group, cell.caption])
        if cell.quantity:
            yield cell.quantity.value
        if not cell.quantity or re.fullmatch(r"(?:19|20)\d\d", cell.text):
            labels[cell.text] = None
    prose = " ; ".join([TABLE.sub(";", text), *labels])
    scale = english.stated_scale(prose) or 1
    for figure, place in quantities(prose):
        yield figure.value
        # Text that was a table once may have its scale in a note, and losses in brackets.
        yield replace(figure, scale=max(scale, figure.scale)).value
        if place["before"] and place["closed"]:
            yield -figure.value
        if " " in place["digits"]:
            yield from map(Decimal, _pieces(place))
    for value, word in english.spelled_numbers(prose):
        yield from (value, Decimal(english.NUMBER_WORDS[word[0]]))
    yield from (Decimal(int(hour) - 12) for hour in re.findall(r"\b(1[3-9]|2[0-3]):\d\d", prose))
    yield from (Decimal(a + b) for a, b in re.findall(r"\b(\d\d)\d\d[-–/](\d\d)\b", prose))


def _pieces(place: re.Match[str]) -> list[str]:
    return place["digits"].replace(",", "").split()

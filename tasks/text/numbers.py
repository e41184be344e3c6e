"""Entailment models overlook a changed year or amount, so numbers are compared by value."""

import re
from collections.abc import Iterator
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
NUMBER_WORDS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | _SCALES
)
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:[,\s]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"(?:\s(?P<scale>{'|'.join(_SCALES)}))?"
)


def has_foreign_number(claim: str, text: str) -> bool:
    """The claim has a number in digits that the text does not have in any spelling."""
    known = set(_spelled(text)).union(*_readings(text))
    known.update(Decimal(a + b) for a, b in re.findall(r"\b(\d\d)\d\d[-–/](\d\d)\b", text))
    return any(known.isdisjoint(readings) for readings in _readings(claim))


def _readings(text: str) -> Iterator[set[Decimal]]:
    """For each number in digits, the values that it may stand for."""
    for number in _NUMBER.finditer(text.lower()):
        digits = number["digits"].replace(",", "")
        whole = Decimal("".join(digits.split()))
        # A space may group thousands, or part two numbers.
        yield {whole, whole * _SCALES.get(number["scale"], 1), *map(Decimal, digits.split())}


def _spelled(text: str) -> Iterator[Decimal]:
    before = 0
    for word in re.findall(r"\w+", text.lower()):
        value = NUMBER_WORDS.get(word, 0)
        before = (before or 1) * value if word in _SCALES else before + value if value else 0
        if word in NUMBER_WORDS:
            yield from (Decimal(value), Decimal(before))

"""Numbers in text, with their sign, scale and unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ragenta.tasks.text.english import SCALES

CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SIGNS = re.escape("".join(CURRENCIES))
_NUMBER = re.compile(
    # A dash after a word or a number joins them.
    rf"(?P<minus>(?<![\w)%])(?<!\d )[-−–])?(?P<before>\()?"
    rf"(?:(?P<currency>[{_SIGNS}]) *)?(?P<after>[(−-])?"
    r"(?P<digits>\d{1,3}(?:[,\s]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?P<inner> ?%)?(?P<closed> ?\))?"
    rf"(?:\s(?P<scale>{'|'.join(SCALES)})|(?(currency) ?|(?!))(?P<short>mn|bn|[kmb])\b"
    r"|(?-i:(?P<capital>[KMB]))\b)?"
    r"(?P<percent> ?%| per ?cent\b)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quantity:
    """`amount` is as written, so "$5.9 billion" has the amount 5.9 and the scale 10**9."""

    amount: Decimal
    scale: int = 1
    unit: str | None = None

    @property
    def value(self) -> Decimal:
        return self.amount * self.scale

    def as_number(self) -> int | float:
        return int(self.value) if self.value == int(self.value) else float(self.value)

    def __str__(self) -> str:
        sign = next((sign for sign, unit in CURRENCIES.items() if unit == self.unit), "")
        scale = "".join(f" {word}" for word, scale in SCALES.items() if scale == self.scale)
        unit = "" if sign or not self.unit else "%" if self.unit == "%" else f" {self.unit}"
        return f"{'-' * (self.amount < 0)}{sign}{abs(self.amount):,f}{scale}{unit}"


def quantities(text: str, accounting: bool = False) -> Iterator[tuple[Quantity, re.Match[str]]]:
    """Each number in digits, and where it stands. In `accounting`, (500) is negative."""
    for found in _NUMBER.finditer(text):
        amount = Decimal(re.sub(r"[,\s]", "", found["digits"]))
        in_brackets = found["closed"] and "(" in (found["before"], found["after"])
        is_signed = found["minus"] or (found["currency"] and found["after"] in ("-", "−"))
        if is_signed or (in_brackets and (accounting or found["after"])):
            amount = -amount
        word = found["scale"] or found["short"] or found["capital"] or ""
        scale = (SCALES | _SHORT_SCALES).get(word.lower(), 1)
        unit = "%" if found["percent"] or found["inner"] else CURRENCIES.get(found["currency"])
        if country := re.search(
            r"\b([A-Z]{1,2})$", text[max(0, found.start() - 3) : found.start()]
        ):
            unit = f"{country[1]}$" if unit == "USD" and country[1] != "US" else unit
        yield Quantity(amount, scale, unit), found

"""Dates in text, whole or in part."""

import re
from typing import NamedTuple

from ragenta.tasks.text.english import MONTHS, NUMBER_WORDS

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d|20)\d\d"
DATE = re.compile(
    rf"\b(?:(?:(?P<e>{_YEAR}) )?(?:Q(?P<q>[1-4])"
    r"|(?P<ordinal>first|second|third|fourth)[ -]quarter)\b"
    rf"(?:,? (?:of )?(?:fiscal |FY ?)?(?P<f>{_YEAR}))?"
    rf"|(?P<iso>{_YEAR}-[01]\d-[0-3]\d)"
    rf"|(?P<day_first>{_DAY}) (?:of )?(?P<month_second>{_MONTH})\b\.?(?: ?,? (?P<a>{_YEAR}))?"
    # "May" alone is a verb.
    rf"|(?P<month>{_MONTH})(?:\.? (?P<day>{_DAY})(?: ?,? ?(?P<b>{_YEAR}))?|\.?,? (?P<c>{_YEAR}))"
    rf"|(?:FY ?)?(?<![\d$€£][.,])(?<![$€£])(?P<d>{_YEAR})(?![.,]\d{{3}})"
    r"|FY ?'?(?P<short>\d\d))(?!\d)",
    re.IGNORECASE,
)


class Date(NamedTuple):
    """A part that the text does not give is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    # Of a financial year, so it says nothing of the month.
    quarter: int = 0

    def fits(self, other: "Date") -> bool:
        """They share a part, and differ in none."""
        shared = [own == its for own, its in zip(self, other, strict=True) if own and its]
        return bool(shared) and all(shared)

    def iso(self) -> str:
        return "-".join(f"{part:02}" for part in self[:3] if part)


def dates(text: str) -> list[Date]:
    return [_date(found) for found in DATE.finditer(text)]


def _date(found: re.Match[str]) -> Date:
    if found["iso"]:
        return Date(*map(int, found["iso"].split("-")))
    if quarter := found["q"] or NUMBER_WORDS.get((found["ordinal"] or "").lower()):
        return Date(int(found["e"] or found["f"] or 0), quarter=int(quarter))
    year = found["a"] or found["b"] or found["c"] or found["d"]
    name = (found["month"] or found["month_second"] or "").lower()
    month = next((k for k, each in enumerate(MONTHS, 1) if name and each.startswith(name[:3])), 0)
    day = re.sub(r"\D", "", found["day"] or found["day_first"] or "0")
    return Date(int(year or (found["short"] and f"20{found['short']}") or 0), month, int(day))

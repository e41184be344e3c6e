"""How long a period is: a quarter, half a year, nine months or a year."""

import re

from ragenta.tasks.text.english.words import MONTHS, any_of


def _length(months: str, weeks: str, names: str) -> re.Pattern[str]:
    return any_of(rf"(?:first )?(?:(?:{months})[ -]months?|(?:{weeks})[ -]weeks?)|{names}")


# By months. A quarter comes last, since "six months through Q2" is not one.
LENGTHS = {
    6: _length(
        "six|6",
        "2[4-8]|twenty.(?:four|six)",
        r"(?:first|second).half|half.year|h[12]|[12]h(?:\d\d)?|6m(?= ?\d| FY)",
    ),
    9: _length("nine|9", "3[69]|thirty.(?:six|nine)", "first three quarters|9m(?= ?\d| FY)"),
    12: _length(
        "twelve|12", "5[23]|fifty.(?:two|three)", r"(?:full|whole).year|years? end(?:ed|ing)|annual"
    ),
    3: _length(
        "three|3",
        "1[2346]|twelve|(?:thir|four|six)teen",
        r"quarters?|quarterly|q[1-4]|[1-4]q(?:\d\d)?",
    ),
}
PERIOD_END = re.compile(
    rf"(?:(?:\w+ (?:months|weeks)|years?|quarters?) end(?:ed|ing) |as (?:of|at) )"
    rf"(?:\d\d? )?(?:{'|'.join(MONTHS)})(?: \d\d?\b)?",
    re.IGNORECASE,
)
TO_DATE = any_of("ytd|year.to.date")
FISCAL = re.compile(r"\b(?:fiscal|FY|YE)(?![a-z])", re.IGNORECASE)
YEAR_BEFORE = any_of(
    r"(?:a|one) year (?:earlier|ago|before)|(?:prior|previous).year|year.ago|yoy|y/y|year.o(?:ver|n).year"
)
QUARTER_BEFORE = any_of("sequential(?:ly)?|qoq|q/q|(?:prior|previous|last) quarter")


def lengths(text: str) -> list[int]:
    """The lengths that the text names, in months."""
    return [months for months, rule in LENGTHS.items() if rule.search(text)]


def without_lengths(text: str) -> str:
    for rule in LENGTHS.values():
        text = rule.sub(" ", text)
    return text

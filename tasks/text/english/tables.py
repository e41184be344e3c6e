"""The labels and notes of tables, and the questions that are asked about them."""

import re

from ragenta.tasks.text.english.words import any_of

_MONEY = "usd|eur|gbp|rmb|chf|(?:u\\.?s\\.? )?dollars|pounds|euros?|yen"
# "Thousands of customers" is no note on a table's scale.
_NOTE = (
    rf"(?:\bin (?:[$€£] ?|(?:{_MONEY}) )?|\(|^|[$€£] ?['’]?"
    rf"|\b(?:{_MONEY})(?: ?['’]| )|(?<=\b\d{{4}}) )"
    + "{}"
    + rf"s?\b(?! of (?!(?:\w+ )?(?:{_MONEY})|[$€£]|shares|units|ton))"
)
_SCALE_NOTES = {
    10**3: _NOTE.replace("{}", "thousand") + r"|[$€£'’] ?000s?\b(?![,.]\d)|\(000s?\)|[$€£]k\b",
    10**6: _NOTE.replace("{}", "million") + r"|[$€£] ?['’]?(?:m|mn|mm)\b",
    10**9: _NOTE.replace("{}", "billion") + r"|[$€£] ?bn?\b",
}
_OPERATIONS = {
    "percent_change": any_of(
        r"(?:percent(?:age)?|%) (?:of )?(?:change|increase|decrease|growth|difference)"
        r"|(?:growth|change) rate|by what percent(?:age)?"
    ),
    "percentage_of": any_of(
        r"as an? (?:percent(?:age)?|%|proportion|share) of|proportion|in percentage"
        r"|what (?:percent(?:age)?|share) of"
    ),
    "ratio": any_of("(?:as a )?ratio"),
    "average": any_of("(?<!weighted.)average|mean"),
    "difference": any_of(r"difference|how much (?:more|less|higher|lower|larger)"),
    "change": any_of(r"changed?|increased?|decreased?|gr[eo]w(?:th)?|rise|fall|declined?|drop"),
    "sum": any_of("sum|total|combined|altogether|together"),
}
PARTS_OPERANDS = any_of(
    r"(?:expressed )?as an? (?:percent(?:age)?|%|ratio|proportion|share) of|over|to|than|versus|vs"
    r"|compared (?:to|with)|and"
)
# The label of a last row that has none, and adds up those above it.
TOTAL = "Total"
SPANS_YEARS = re.compile(r"\b((?:19|20)\d\d) ?(?:[-–]|to|through) ?((?:19|20)\d\d)\b")
ASKS_WHICH = any_of(r"which|(?:what|whose) (?:year|quarter|period|month)s?")
_LARGEST = any_of("higher|highest|larger|largest|greater|greatest|most|more|bigger|biggest|above")
_SMALLEST = any_of("lower|lowest|smaller|smallest|least|less|fewer|fewest|cheapest|below")
# Words that ask for a figure, and name none.
_FIGURE_WORDS = any_of(
    r"amounts?|values?|much|many|company|company['’]s|there|between|during|fiscal|years?|periods?"
    r"|ended|ending|latest|current quarter|end|report(?:ed)?|respectively|across|over|take|make"
)
_PERIOD_NAMES = {
    "quarter": any_of(r"quarter(?:ly)?|q[1-4]|(?:three|3) months|1[234] weeks"),
    "annual": any_of(r"full.year|whole year|(?:twelve|12) months|5[23] weeks|years? ended|annual"),
}


def stated_scale(note: str) -> int | None:
    """The scale that a caption or a header sets for figures: "in thousands", "$m"."""
    places = [
        (found.start(), scale)
        for scale, pattern in _SCALE_NOTES.items()
        for found in re.finditer(pattern, note, re.IGNORECASE)
        # "Shares in thousands" is for shares alone.
        if not re.search(
            r"shares (?:\w+ )*$", note[max(0, found.start() - 60) : found.start()], re.I
        )
    ]
    return min(places)[1] if places else None


def scale_of_shares(note: str) -> int | None:
    """The scale that a note sets for numbers of shares alone: "shares in thousands"."""
    found = re.search(r"shares,? (?:\w+ ){0,4}?(in (?:thousands|millions))", note, re.IGNORECASE)
    return stated_scale(found[1]) if found else None


def without_scale_note(label: str) -> str:
    return re.sub(r" ?\([^()]*(?:thousands|millions|billions)[^()]*\)", "", label, flags=re.I)


def takes_no_scale(row: str, column: str, caption: str) -> bool:
    """Figures for each share or other unit are never in thousands or millions."""
    for_each = r"\bper (?:\w+ ){0,2}(?:share|unit)|\bEPS\b|\b(?:price|ratio|rate|cents)\b"
    if counts_shares(row, column) or re.match("number of|employees", row, re.IGNORECASE):
        return bool(re.search(r"except (?:for )?(?:number of )?share|shares in", caption, re.I))
    return bool(re.search(for_each, f"{row} {column}", re.IGNORECASE))


def counts_shares(row: str, column: str) -> bool:
    is_column = re.search(r"\bshares used|number of shares", column, re.IGNORECASE)
    return bool(is_column or re.search(r"\bshares\b", row, re.IGNORECASE))


def is_percentage(label: str) -> bool:
    return bool(re.search(r"(?<![\d.] )(?<!\d)%|\bpercent", label, re.IGNORECASE))


def is_count(label: str) -> bool:
    return bool(re.search(r"\b(?:number of|shares|employees|units)\b", label, re.IGNORECASE))


def asks_for_count(question: str) -> bool:
    return bool(re.search(r"\b(?:how many|number of) (?!.*\bshares)", question, re.IGNORECASE))


def is_total(label: str) -> bool:
    return label.lower().startswith("total")


def operations(question: str) -> list[tuple[str, str]]:
    """The operations that the question may ask for, each with the question's other words."""
    return [
        (name, rule.sub(" ", question))
        for name, rule in _OPERATIONS.items()
        if rule.search(question)
    ]


def asks_to_compute(question: str) -> bool:
    """No one sentence is likely to hold its answer."""
    asked = {name for name, _ in operations(question)}
    has_years = len(re.findall(r"\b(?:19|20)\d\d\b", question)) > 1
    has_two = "difference" in asked and re.search(r"(?i)difference (?:in|of) .* between", question)
    is_relative = asked & {"percent_change", "percentage_of", "ratio"}
    return bool(is_relative or has_two or (asked and has_years))


def without_operations(question: str) -> str:
    for name in ("percent_change", "percentage_of", "ratio", "difference"):
        question = _OPERATIONS[name].sub(" ", question)
    return question


def shows_change(label: str) -> bool:
    return bool(
        re.search(r"\b(?:change|difference|increase|decrease|variance|growth|vs)", label, re.I)
    )


def may_ask_for_figure(question: str) -> bool:
    return not re.match(
        r"\s*(?:who|why|when|where|which|how (?:do|is|are|was|were|can))\b", question, re.I
    )


def asks_for_period(question: str) -> bool:
    return bool(
        re.search(r"(?:which|what) (?:\w+ )?(?:year|quarter|period|month|date)", question, re.I)
    )


def direction(question: str) -> int:
    """1 if it asks for the larger of some figures, -1 for the smaller, and else 0."""
    if re.search(r"\b(?:second|third|next)[ -](?:\w+est|most|least)\b", question, re.IGNORECASE):
        return 0
    return 1 if _LARGEST.search(question) else -1 if _SMALLEST.search(question) else 0


def without_comparison(question: str) -> str:
    return _SMALLEST.sub(" ", _LARGEST.sub(" ", question.partition(" than ")[0]))


def introduces_scale(paragraph: str) -> bool:
    """It has a note on the scale of a table, such as "(in thousands)"."""
    return bool(re.search(r"\b[Ii]n (?:thousands|millions|billions)\b", paragraph))


def names(question: str) -> list[str]:
    """Its capitalised words and its numbers."""
    return re.findall(r"(?<=[\s(\"“])(?<![.?:] )[A-Z]\w+|\d[\d,.]*\d", question)


def owners(question: str) -> list[str]:
    """Whose figure it asks for: "Intel" in "Intel's revenue" and in "did Intel earn"."""
    name = r"[a-z]?[A-Z][\w&]*"
    return [
        a or b for a, b in re.findall(rf"(?<=\s)({name})['’]s\b|\b(?:did|does) ({name})", question)
    ]


def naming_words(text: str) -> str:
    """What names a figure, with one spelling for each length of period."""
    for name, rule in _PERIOD_NAMES.items():
        text = rule.sub(name, text)
    return _FIGURE_WORDS.sub(" ", re.sub(r"(?:first|second|third|fourth) (?=quarter)", "", text))


def offers_alternatives(question: str) -> bool:
    return " or " in question

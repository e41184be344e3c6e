"""Every rule that holds for English only: word lists, and what a question's wording asks for."""

import operator
import re
from collections.abc import Callable
from typing import Any


def _list(words: str) -> list[str]:
    return words.split()


def _pattern(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)


FUNCTION_WORDS = frozenset(
    _list(
        "a an and are as at be been by did do does for from had has have he her his how in is it "
        "its of on or s she that the their they this to was were what when where which who with"
    )
)
MONTHS = _list(
    "january february march april may june july august september october november december"
)
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SMALL = _list(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ORDINALS = _list(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
)
_TENS = _list("twenty thirty forty fifty sixty seventy eighty ninety")
NUMBER_WORDS = (
    {word: value for value, word in enumerate(_SMALL)}
    | {word: value for value, word in enumerate(_ORDINALS, 1)}
    | {word: 10 * tens for tens, word in enumerate(_TENS, 2)}
    | SCALES
)

# The shape of a question.

_ASKS = r"(?:who|whom|whose|what|when|where|why|how|which)\b"
_EXPLANATION = re.compile(
    r"\b(?:why|explain\w*|describe|discuss|compar\w+|differ(?:s|ences?)?|understand\w*|overview"
    r"|summari[sz]e|pros and cons|tell me about|what (?:ways|factors|steps|causes)"
    r"|(?:this|it) mean"
    r"|how (?:do|does|did|can|could|should|would|is|are|was|were|has|have|to))\b",
    re.IGNORECASE,
)
_BROAD_NOUN = re.compile(
    r"\b(?:benefits|risks|impacts|effects|symptoms|challenges|solutions|strategies|consequences"
    r"|(?:dis)?advantages)\b"
)
_ASKS_FOR_ONE_THING = re.compile(r"\b(?:who|when|where|which|what year|how many)\b", re.IGNORECASE)
_NEXT_QUESTION = re.compile(
    rf"(?:[,;]? and (?:also )?|; |\? +(?:and |also,? )?)(?=(?:(?:in|on|at|for|by) )?{_ASKS})",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:it(?!')|its|he|she|his|her|him|they|their|them|this|these|those|there)\b", re.IGNORECASE
)
_PREMISE = re.compile(
    r"^(?:I['’](?:m|ve|d)|I (?:am|have|want|need|work)|As (?:an?|someone))\b", re.IGNORECASE
)
_GRAMMAR = re.compile(
    rf"\b(?:{_ASKS}|(?:the|an?|of|in|on|is|was|are|were|do|does|did)\b)", re.IGNORECASE
)
# Names a thing only by describing it: "the mayor of the town where …", "… the author of …'s …".
_DESCRIBES = re.compile(
    r"\bthe (?:\w+ ){1,3}(?:(?:in|to|of|for) )?(?:that|which|where|who|whose)\b"
    r"|\bof the \w+ of\b|'s \w+'s\b|\bthe (?:\w+ ){1,2}of .*'s\b",
    re.IGNORECASE,
)
_LONG_QUESTION_WORDS = 40
_PLAIN_QUESTION_WORDS = 10
_KEYWORD_QUERY_WORDS = 5
_DANGLING_WORDS = 3


def needs_explanation(question: str) -> bool:
    """Paragraphs, rather than a sentence that states a fact."""
    words = len(question.split())
    is_topic = words >= _KEYWORD_QUERY_WORDS and not _GRAMMAR.search(question)
    asks_for_one = _EXPLANATION.search(question) or _PREMISE.search(question)
    is_broad = _BROAD_NOUN.search(question) and not _ASKS_FOR_ONE_THING.search(question)
    return words > _LONG_QUESTION_WORDS or is_topic or bool(asks_for_one or is_broad)


def may_have_hops(question: str) -> bool:
    return bool(_DESCRIBES.search(question))


def is_involved(question: str) -> bool:
    """Long enough to need more than one fact."""
    return len(question.split()) > _PLAIN_QUESTION_WORDS


def clauses(question: str) -> list[str]:
    """The question, cut wherever another one begins."""
    pieces = [piece.strip(" ?") for piece in _NEXT_QUESTION.split(question)]
    if len(pieces) == 1 or len(pieces[0].split()) < 3:
        return [question]
    return [f"{piece}?" for piece in pieces]


def stands_alone(clause: str) -> bool:
    """Not "when was it sold?", nor "when was the company sold?"."""
    has_name = re.search(r"\s[A-Z\d\"“]", clause)
    is_specific = has_name or len(_GRAMMAR.sub("", clause).split()) > 2
    return bool(is_specific) and not _REFERS_BACK.search(clause)


def has_unresolved_pronoun(clause: str) -> bool:
    """Says too little to be searched for without what its pronoun stands for."""
    rest, pronouns = _REFERS_BACK.subn("", re.sub(r"\b(?:is|are|was|were) there\b", "", clause))
    has_name = re.search(r"\s[A-Z]\w", clause)
    words = set(re.findall(r"\w+", _GRAMMAR.sub("", rest).lower())) - FUNCTION_WORDS
    return pronouns > 0 and not has_name and len(words) <= _DANGLING_WORDS


def may_have_parts(question: str) -> bool:
    return bool(re.search(r"\band\b|[;?] +\w", question, re.IGNORECASE))


def without_requests(question: str) -> str:
    """Without what follows it about the answer's form: "Show me the code.", "If so, say how."."""
    asked, mark, rest = question.rpartition("?")
    return asked + mark if mark and _REQUEST.match(rest.strip()) else question


def question_words(question: str) -> set[str]:
    return set(re.findall(rf"\b{_ASKS}", question.lower()))


def asks_one_thing(question: str) -> bool:
    """Its "and" joins words, and not questions: "between 2018 and 2019"."""
    return not re.search(
        rf"(?:\band|[;?]) +(?:\w+ )?(?:{_ASKS}|(?:{_AUXILIARY})\b)", question, re.I
    )


def as_searched(question: str) -> str:
    """A web-search reranker scores "Do you…?" low, and a source says "we"."""
    asked = without_requests(question)
    is_to_us = answer_type(asked) == "yes_no" and re.search(r"\byour?\b", asked)
    return as_statement(asked) if is_to_us else asked


def _last_clause(question: str) -> str:
    return re.split(
        rf"(?i)(?:[.:;] +|--|—)(?=(?:{_AUXILIARY}) )", without_requests(question).strip()
    )[-1]


def answer_type(question: str) -> str:
    """The name of the answer type that the wording asks for, or `explanation`."""
    clause = _last_clause(question)
    # "Encrypted at rest?" has no verb to put first, and no other word that asks.
    is_bare = clause.endswith("?") and not (question_words(question) or _REQUEST.search(question))
    if (_YES_NO.match(clause) or is_bare) and not _ALTERNATIVES.search(clause):
        return "yes_no"
    if needs_explanation(question) and not _NUMBER.search(question):
        return "list" if _LIST.search(question) else "explanation"
    kinds = {"list": _LIST, "number": _NUMBER, "date": _DATE}
    return next((name for name, rule in kinds.items() if rule.search(question)), "text")


_AUXILIARY = "is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|shall|must|may"
_REQUEST = _pattern(
    "if (?:yes|so|no|not)|please|show|give|provide|include|explain|describe|state|specify|attach"
    "|answer|list|elaborate"
)
_YES_NO = re.compile(
    rf"(?:{_AUXILIARY})\b(?! you (?:please )?(?:tell|explain|describe|list|give|show|name))",
    re.IGNORECASE,
)
_ALTERNATIVES = re.compile(r"\b[A-Z]\w+,? or (?:the )?[A-Z][a-z]|\b(?:first|older|larger)\b.* or ")
_LIST = re.compile(
    r"^(?:please )?(?:list|enumerate|name (?:all|the|some|\w+ \w+s))\b"
    r"|^(?:what|which) (?:are|were) (?:all|some|the (?:\w+ )?(?:two|three|four|five|six|seven))\b"
    r"|^(?:what|which) (?:\w+ )?\w+[^s\W]s (?:are|were|do|have)\b",
    re.IGNORECASE,
)
_NUMBER = _pattern("how (?:many|much|old|tall|far)|what (?:percentage|percent|proportion)")
_DATE = re.compile(r"^(?:when|(?:in |on )?(?:what|which) (?:year|date))\b", re.IGNORECASE)

# Yes or no.

_DETERMINERS = _list("a an the any all your our some each every")
_VERB = re.compile(r"\w{2,}ed$|(?:kept|held|done|made|sent|built|run|written|given|taken|known)$")
_BOUNDS = (
    (
        operator.ge,
        r"(?:at least|minimum(?: \w+)? of|no (?:less|fewer) than) \W?#|# (?:\w+ )?or more",
    ),
    (
        operator.le,
        r"(?:at most|maximum(?: \w+)? of|no more than|within|up to) \W?#|# (?:\w+ )?or less",
    ),
    (operator.gt, r"(?:(?:more|longer|higher|greater) than|over|above|exceeds?) \W?#"),
    (operator.lt, r"(?:(?:less|fewer|shorter|lower) than|under|below) \W?#"),
)


def as_statement(question: str) -> str:
    """A yes-or-no question as its source would put it: "Do you log?" becomes "We log."."""
    text = _last_clause(question).rstrip("?. ")
    if not _YES_NO.match(text) or len(text.split()) < 3:
        return without_requests(question)
    auxiliary, *words = text.split()
    if words[0].lower() in _list("you we i it they he she there this"):
        subject = 1
    else:
        # The subject ends where the verb begins.
        verbs = [k for k, word in enumerate(words) if k and _VERB.match(word)]
        later = [k for k in verbs if words[k - 1].lower() not in _DETERMINERS]
        nouns = [k for k, word in enumerate(words) if k > 1 and word in _DETERMINERS]
        subject = next(iter(later + nouns), 1 + (words[0].lower() in _DETERMINERS))
    helps = auxiliary.lower() not in ("do", "does")
    text = " ".join([*words[:subject], *[auxiliary.lower()] * helps, *words[subject:]])
    text = re.sub(r"\byour\b", "our", re.sub(r"\byou\b", "we", text))
    return f"{text[0].upper()}{text[1:]}."


def as_question(text: str) -> str:
    asked = without_requests(text).strip()
    return asked if "?" in asked or _YES_NO.match(asked) else f'Is it true that "{asked}"?'


def bound_of(before: str, after: str) -> Callable[[Any, Any], bool] | None:
    """The comparison that the words around a number ask a figure to pass against it."""
    return next(
        (test for test, rule in _BOUNDS if re.search(rule, f"{before}#{after}", re.I)), None
    )


# Sentences.

_OPENS_WITH_PRONOUN = _pattern("he|she|it|they|his|her|its|their|this|these|those|such|however|but")
_RAISES = re.compile(
    r"^To \w+ (?!.*, (?:we|you|the)\b)|\bwhether (?!or not .*,)"
    r"|\b(?:hypothesi[sz]ed?|sought to|aim(?:ed|s)? to)\b"
    r"|\b(?:aim|purpose|objective|goal)s? of (?:this|the|our)\b",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"^(?:(?:the|this) (?:passage|text)s? (?:also )?\w+ (?:that|as follows:)"
    r"|(?:according to|based on) the (?:\w+ )?(?:passage|text)s?(?: provided)?,) +",
    re.IGNORECASE,
)
ABOUT_THE_PROMPT = _pattern(r"(?:the|this|these) (?:given |provided )?passages?(?! of)")
SAYS_NEGATIVE = _pattern(
    r"loss\w*|lost|deficit|negative|minus|below zero|used in|outflow\w*|expense\w*|decreas\w+"
    r"|declin\w+|fell|down|drop\w*"
)
ITEM_SEPARATOR = re.compile(r" ?[,;] (?:and |or )?| and | or ")


def only_asks(sentence: str) -> bool:
    """It raises a matter and does not settle it: an aim, a question or a hypothesis."""
    return bool(_RAISES.search(sentence))


def opens_with_pronoun(sentence: str) -> bool:
    return bool(_OPENS_WITH_PRONOUN.match(sentence))


def unit_after_number(text: str) -> str:
    """What the text's first number counts: "arches" in "eleven granite arches"."""
    number = rf"(?:\d[\d,.]*|\b(?:{'|'.join(NUMBER_WORDS)})\b)"
    found = re.search(rf"{number}(?:[ -]{number})*[ -]?([a-z/]+)?(?: ([a-z]+s)\b)?", text, re.I)
    words = [word for word in (found.groups() if found else ()) if word]
    if not words or words[0] in FUNCTION_WORDS:
        return ""
    return words[0] if words[0].endswith("s") or words[-1] in FUNCTION_WORDS else words[-1]


def whole_enumeration(phrase: str, sentence: str) -> str:
    """The phrase with the items that the sentence lists beside it: "A" becomes "A, B and C"."""
    item = r"(?:the )?[\w'’-]+(?: [\w'’-]+){0,3}?"
    found = re.search(
        rf"{re.escape(phrase)}(?: ?, {item})*(?: ?,)? (?:and|or) {item}(?= ?[.,;(]|$)", sentence
    )
    return found[0] if found else phrase


def without_preamble(sentence: str) -> str:
    return _PREAMBLE.sub("", sentence)


# Tables.

_SCALE_NOTES = {
    10**3: r"thousand|[$€£'’] ?000s?\b(?![,.]\d)|\(000s?\)|[$€£]k\b",
    10**6: r"million|[$€£] ?['’]?(?:m|mn|mm)\b",
    10**9: r"billion|[$€£] ?bn?\b",
}
_OPERATIONS = {
    "percent_change": _pattern(
        r"(?:percent(?:age)?|%) (?:of )?(?:change|increase|decrease|growth|difference)"
        r"|(?:growth|change) rate|by what percent(?:age)?"
    ),
    "percentage_of": _pattern(
        r"as an? (?:percent(?:age)?|%|proportion|share) of|proportion|in percentage"
        r"|what (?:percent(?:age)?|share) of"
    ),
    "ratio": _pattern("(?:as a )?ratio"),
    "average": _pattern("(?<!weighted.)average|mean"),
    "difference": _pattern(r"difference|how much (?:more|less|higher|lower|larger)"),
    "change": _pattern(r"changed?|increased?|decreased?|gr[eo]w(?:th)?|rise|fall|declined?|drop"),
    "sum": _pattern("sum|total|combined|altogether|together"),
}
PARTS_OPERANDS = _pattern(
    r"(?:expressed )?as an? (?:percent(?:age)?|%|ratio|proportion|share) of|over|to|than|versus|vs"
    r"|compared (?:to|with)|and"
)
SPANS_YEARS = re.compile(r"\b((?:19|20)\d\d) ?(?:[-–]|to|through) ?((?:19|20)\d\d)\b")
ASKS_WHICH = _pattern(r"which|(?:what|whose) (?:year|quarter|period|month)s?")
_LARGEST = _pattern("higher|highest|larger|largest|greater|greatest|most|more|bigger|biggest|above")
_SMALLEST = _pattern("lower|lowest|smaller|smallest|least|less|fewer|fewest|cheapest|below")
# Words that ask for a figure, and name none.
_FIGURE_WORDS = _pattern(
    r"amounts?|values?|much|many|company|company['’]s|there|between|during|fiscal|years?|periods?"
    r"|ended|ending|latest|current quarter|end|report(?:ed)?|respectively|across|over|take|make"
)
_PERIOD_NAMES = {
    "quarter": _pattern(r"quarter(?:ly)?|q[1-4]|(?:three|3) months|1[234] weeks"),
    "annual": _pattern(
        r"full.year|whole year|(?:twelve|12) months|5[23] weeks|years? ended|annual"
    ),
}


def stated_scale(note: str) -> int | None:
    """The scale that a caption or a header sets for figures: "in thousands", "$m"."""
    places = [
        (found.start(), scale)
        for scale, pattern in _SCALE_NOTES.items()
        for found in re.finditer(pattern, note, re.IGNORECASE)
        # "$5 million" is a figure, and "shares in thousands" is for shares alone.
        if not re.search(
            r"(?<![\d,.])(?!(?:19|20)\d\d )[\d,.]+ ?$|shares (?:\w+ )*in $",
            note[: found.start()],
            re.IGNORECASE,
        )
    ]
    return min(places)[1] if places else None


def without_scale_note(label: str) -> str:
    return re.sub(r" ?\([^()]*(?:thousands|millions|billions)[^()]*\)", "", label, flags=re.I)


def takes_no_scale(row: str, column: str, caption: str) -> bool:
    """Figures for each share or other unit are never in thousands or millions."""
    for_each = r"\bper (?:\w+ ){0,2}(?:share|unit)|\bEPS\b|\b(?:price|ratio|rate|cents)\b"
    is_shares = re.search(r"\bshares\b|^(?:number of|employees)", row, re.IGNORECASE)
    if is_shares or re.search(r"\bshares used", column, re.IGNORECASE):
        return bool(re.search(r"except (?:for )?(?:number of )?share|shares in", caption, re.I))
    return bool(re.search(for_each, f"{row} {column}", re.IGNORECASE))


def is_percentage(label: str) -> bool:
    return bool(re.search(r"(?<![\d.] )(?<!\d)%|\bpercent", label, re.IGNORECASE))


def is_count(label: str) -> bool:
    return bool(re.search(r"\b(?:number of|shares|employees|units)\b", label, re.IGNORECASE))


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
    return bool(asked & {"percent_change", "percentage_of", "ratio"} or (asked and has_years))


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

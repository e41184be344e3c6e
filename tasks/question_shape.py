"""What the wording of an English question says about the answer that it needs."""

import re

from ragenta.schemas.settings import Settings
from ragenta.tasks.text.word_overlap import stems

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
_KEYWORD_QUERY_WORDS = 5
_DANGLING_WORDS = 3


def needs_explanation(question: str, settings: Settings) -> bool:
    """Paragraphs, rather than a sentence that states a fact."""
    if settings.length != "auto":
        return settings.length == "long"
    words = len(question.split())
    is_topic = words >= _KEYWORD_QUERY_WORDS and not _GRAMMAR.search(question)
    asks_for_one = _EXPLANATION.search(question) or _PREMISE.search(question)
    is_broad = _BROAD_NOUN.search(question) and not _ASKS_FOR_ONE_THING.search(question)
    return words > _LONG_QUESTION_WORDS or is_topic or bool(asks_for_one or is_broad)


def may_have_hops(question: str) -> bool:
    return bool(_DESCRIBES.search(question))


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


def dangles(clause: str) -> bool:
    """Says too little to be searched for without what its pronoun stands for."""
    rest, pronouns = _REFERS_BACK.subn("", re.sub(r"\b(?:is|are|was|were) there\b", "", clause))
    has_name = re.search(r"\s[A-Z]\w", clause)
    return pronouns > 0 and not has_name and len(stems(_GRAMMAR.sub("", rest))) <= _DANGLING_WORDS


def may_have_parts(question: str) -> bool:
    return bool(re.search(r"\band\b|[;?] +\w", question, re.IGNORECASE))

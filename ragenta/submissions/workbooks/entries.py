"""What goes in a response cell: the answer's value, or the option of a drop-down that says it."""

import re

from ragenta.schemas.records import Answer
from ragenta.tasks.text.citations import strip_marks
from ragenta.workers.io.inputs.question_tables import yes_and_no

Entry = str | float | bool

_YES = (
    "yes ja oui sí si sì sim tak ano áno da igen evet kyllä да так ναι 是 是的 はい 예 "
    "true wahr vrai compliant fullycompliant comply"
)
_NO = (
    "no nein nee nej nei non não nie ne nu nem hayır ei нет ні όχι 否 不是 いいえ 아니오 아니요 "
    "false falsch faux noncompliant notcompliant donotcomply doesnotcomply"
)
_VERDICTS = {
    word.casefold(): says for says, words in ((True, _YES), (False, _NO)) for word in words.split()
}
_YES_LETTERS = ("y", "j", "o", "s")
# Not "No records are kept", "No. 10" or "Non-applicable".
_OPENING = re.compile(r"([^\W\d]+)\s*(?:[,:;!—–(\[，。、：（]|\.(?!\s*\d)|-\s|$)")


def entry(answer: Answer, options: tuple[str, ...] | None) -> Entry | None:
    """For a cell with this drop-down, if it has one. None if no option fits."""
    value, opening = answer.choice or answer.value, _opening(answer.answer)
    if value is None and options:
        value = verdict(opening)
    if isinstance(value, bool):
        if options is not None:
            return _as_picked(_option_for(value, options))
        # The answer's own first word is in the question's language.
        return opening if verdict(opening) is value else ("No", "Yes")[value]
    if isinstance(value, int | float) and (answer.unit or abs(value) >= 10**15):
        # Excel keeps 15 digits of a number.
        value = f"{value:,}{'' if answer.unit == '%' else ' '}{answer.unit or ''}".rstrip()
    elif isinstance(value, list):
        value = "\n".join(value)
    if options is None:
        return answer.answer if value is None else value
    said = value, answer.value, strip_marks(answer.answer)
    wanted = {comparable(each) for each in said if each is not None}
    return _as_picked(next((each for each in options if comparable(each) in wanted), None))


def verdict(text: str) -> bool | None:
    """Of a text that says yes or no and nothing more, such as "✔ Yes" or "Ja / Yes"."""
    words = (re.sub(r"^[\W\d]+|\W", "", part).casefold() for part in text.split("/"))
    found = {*map(_VERDICTS.get, words)}
    return found.pop() if len(found) == 1 else None


def says_more(option: Entry, answer: Answer) -> bool:
    """Whether the option adds words to a yes or no, as "Yes, in part" does."""
    text = str(option)
    is_own = comparable(text) == comparable(strip_marks(answer.answer))
    return not is_own and verdict(text) is None and _leaning(text) is not None


def comparable(value: object) -> str:
    """One spelling for "1,000.0 GB." and "1000 gb"."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0\b|\s", "", str(value))
    return text.rstrip(".").casefold()


def _opening(text: str) -> str:
    found = _OPENING.match(text)
    return found[1] if found else ""


def _leaning(option: str) -> bool | None:
    """The yes or no that an option opens with, after any tick or number."""
    return verdict(_opening(re.sub(r"^[\W\d]+", "", option)))


def _option_for(value: bool, options: tuple[str, ...]) -> str | None:
    if words := yes_and_no(options):
        return words[not value]
    # Alone, a letter may stand for anything.
    by_text = {each.casefold(): each for each in options}
    if "n" in by_text and (yes := next(filter(by_text.__contains__, _YES_LETTERS), None)):
        return by_text[yes if value else "n"]
    plain = [each for each in options if verdict(each) is value]
    longer = [each for each in options if _leaning(each) is value]
    # Between "Yes, always" and "Yes, on request", a person has to choose.
    return plain[0] if plain else longer[0] if len(longer) == 1 else None


def _as_picked(option: str | None) -> Entry | None:
    """Picked from a list, a number or TRUE is no text, and the sheet's formulas count on that."""
    if option and re.fullmatch(r"-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]{0,3}[1-9])?", option):
        return float(option) if "." in option else int(option)
    return {"true": True, "false": False}.get(option.casefold(), option) if option else None

"""Which of a drop-down's options say yes and no."""

import re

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


def verdict(text: str) -> bool | None:
    """Of a text that says yes or no and nothing more, such as "✔ Yes" or "Ja / Yes"."""
    words = (re.sub(r"^[\W\d]+|\W", "", part).casefold() for part in text.split("/"))
    found = {*map(_VERDICTS.get, words)}
    return found.pop() if len(found) == 1 else None


def opening_word(text: str) -> str:
    found = _OPENING.match(text)
    return found[1] if found else ""


def leaning(option: str) -> bool | None:
    """The yes or no that an option opens with, after any tick or number."""
    return verdict(opening_word(re.sub(r"^[\W\d]+", "", option)))


def option_for(value: bool, options: tuple[str, ...]) -> str | None:
    """The option that says yes, or no."""
    # Alone, a letter may stand for anything.
    by_text = {each.casefold(): each for each in options}
    if "n" in by_text and (yes := next(filter(by_text.__contains__, _YES_LETTERS), None)):
        return by_text[yes if value else "n"]
    plain = [each for each in options if verdict(each) is value]
    longer = [each for each in options if leaning(each) is value]
    # Between "Yes, always" and "Yes, on request", a person has to choose.
    return plain[0] if plain else longer[0] if len(longer) == 1 else None


def has_yes_and_no(options: tuple[str, ...] | None) -> bool:
    return all(option_for(value, options or ()) for value in (True, False))

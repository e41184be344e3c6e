"""What goes in a response cell: the answer's value, or the option of a drop-down that says it."""

import re

from ragenta.schemas.records import Answer
from ragenta.tasks.text.citations import strip_marks
from ragenta.workers.io.inputs.drop_downs import leaning, opening_word, option_for, verdict

Entry = str | float | bool


def entry(answer: Answer, options: tuple[str, ...] | None) -> Entry | None:
    """For a cell with this drop-down, if it has one. None if no option fits."""
    value, opening = answer.choice or answer.value, opening_word(answer.answer)
    if value is None and options:
        value = verdict(opening)
    if isinstance(value, bool):
        if options is not None:
            return _as_picked(option_for(value, options))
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


def says_more(option: Entry, answer: Answer) -> bool:
    """Whether the option adds words to a yes or no, as "Yes, in part" does."""
    text = str(option)
    if "compl" in text.casefold() and "?" in answer.question:
        # Whoever says No to "Do you store passwords in plain text?" complies.
        return True
    is_own = comparable(text) == comparable(strip_marks(answer.answer))
    return not is_own and verdict(text) is None and leaning(text) is not None


def comparable(value: object) -> str:
    """One spelling for "1,000.0 GB." and "1000 gb"."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0\b|\s", "", str(value))
    return text.rstrip(".").casefold()


def _as_picked(option: str | None) -> Entry | None:
    """Picked from a list, a number or TRUE is no text, and the sheet's formulas count on that."""
    if option and re.fullmatch(r"-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]{0,3}[1-9])?", option):
        return float(option) if "." in option else int(option)
    return {"true": True, "false": False}.get(option.casefold(), option) if option else None

"""Text, yes or no, numbers, dates and lists."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ragenta.schemas.records import Claim
from ragenta.tasks.answer_types.protocol import AnswerType, TypedValue
from ragenta.tasks.text import english
from ragenta.tasks.text.arithmetic import OPERATIONS, compute
from ragenta.tasks.text.dates import Date, dates
from ragenta.tasks.text.figures import has_unsupported_number
from ragenta.tasks.text.languages import ENGLISH, Language, language_of
from ragenta.tasks.text.numbers import Quantity, quantities
from ragenta.tasks.text.word_overlap import stems


class TextType(AnswerType):
    pass


class YesNoType(AnswerType):
    instruction = (
        "true if the passages show that the answer is yes, or that the statement holds, and false "
        "if they show the opposite. Their silence is not false"
    )
    schema = {"type": "boolean"}  # noqa: RUF012
    is_its_value = True
    finders = ("comparison", "verdict", "foreign")

    def parse(self, reply: Any) -> TypedValue | None:
        word = re.split(r"[,.:]", str(reply).lower())[0]
        value = {"true": True, "yes": True, "false": False, "no": False}.get(word)
        return None if value is None else TypedValue(value)

    def checked(self, typed: TypedValue, said: str, sources: str) -> TypedValue | None:
        return typed if self.parse(said) in (None, typed) else None

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        word = "" if not typed else "Yes. " if typed.value else "No. "
        return word + super().claim(typed, claims)

    def show(
        self, typed: TypedValue | None, claims: list[Claim], language: Language
    ) -> list[Claim]:
        if not typed:
            return claims
        word, first = language.yes if typed.value else language.no, claims[0]
        if re.match(rf"{word}\b[,.:;]", first.text):
            return claims
        return [first.model_copy(update={"text": f"{word}: {first.text}"}), *claims[1:]]


class NumberType(AnswerType):
    instruction = (
        'an object with "figures", "operation" and "unit". Copy each figure from the passages with '
        "its sign, currency and scale, with a decimal point and English words. "
        "For a number that they state, give "
        'that one figure and the operation "none". Otherwise do no arithmetic: give the figures '
        f"and one of {', '.join(OPERATIONS)}. For a change, the earlier figure comes first"
    )
    schema = {  # noqa: RUF012
        "type": "object",
        "properties": {
            "figures": {"type": "array", "items": {"type": "string"}},
            "operation": {"enum": ["none", *OPERATIONS]},
            "unit": {"type": "string"},
        },
        "required": ["figures", "operation", "unit"],
        "additionalProperties": False,
    }
    finders = ("cells", "hop", "fact", "foreign")

    def parse(self, reply: Any) -> TypedValue | None:
        reply = reply if isinstance(reply, dict) else {"figures": [reply]}
        listed = reply.get("figures")
        figures = [_only_number(str(each)) for each in listed] if isinstance(listed, list) else []
        operands = [each for each in figures if each]
        if not operands or len(operands) < len(figures):
            return None
        return number_value(str(reply.get("operation")), operands, str(reply.get("unit") or ""))

    def extract(self, phrase: str, sentence: str) -> TypedValue | None:
        # The reader may have left out the sign before it, or the scale after it.
        start = max(0, sentence.find(phrase))
        end = start + len(phrase)
        whole = [at[0] for _, at in quantities(sentence) if at.start() < end and at.end() > start]
        figure = _only_number(" ".join(whole) or phrase)
        if not figure:
            return None
        return number_value("none", [figure], english.unit_after_number(sentence[start:]))

    def checked(self, typed: TypedValue, said: str, sources: str) -> TypedValue | None:
        # "1.250" is over a thousand in many languages.
        if language_of(said) is not ENGLISH and re.search(r"\d\.\d{3}\b", str(typed.figures)):
            return None
        return None if any(has_unsupported_number(f, sources) for f in typed.figures) else typed

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        stated = f"{typed.working or typed.figures[0]}. " if typed else ""
        return stated + super().claim(typed, claims)

    def show(
        self, typed: TypedValue | None, claims: list[Claim], language: Language
    ) -> list[Claim]:
        if not (typed and typed.working):
            return claims
        sum_, _, result = typed.working.rpartition(" = ")
        cited = list(dict.fromkeys(number for claim in claims for number in claim.citations))
        update = {"text": f"{result} = {sum_}.", "citations": cited}
        return [claims[0].model_copy(update=update), *claims]


class DateType(AnswerType):
    instruction = "the date as YYYY-MM-DD, or as YYYY-MM or YYYY if the passages give no more"
    schema = {"type": "string"}  # noqa: RUF012
    finders = ("cells", "hop", "fact", "foreign")

    def parse(self, reply: Any) -> TypedValue | None:
        if re.fullmatch(r"\d{4}-[01]\d", str(reply)):
            return TypedValue(reply)
        return next((TypedValue(each.iso()) for each in dates(str(reply)) if each.year), None)

    def checked(self, typed: TypedValue, said: str, sources: str) -> TypedValue | None:
        """Its year and day have to be in the sentences, and its month where we can read one."""
        date = Date(*map(int, str(typed.value).split("-")))
        numbers = set(map(int, re.findall(r"\d{1,4}", said))) | {0}
        months = {each.month for each in dates(said)} - {0}
        is_said = {date.year, date.day} <= numbers and (not months or date.month in {0, *months})
        return typed if is_said else None


class ListType(AnswerType):
    instruction = "a list of every item that the passages give, each in their words"
    schema = {"type": "array", "items": {"type": "string"}}  # noqa: RUF012
    finders = ("items", "fact", "foreign")

    def parse(self, reply: Any) -> TypedValue | None:
        listed = reply if isinstance(reply, list) else english.ITEM_SEPARATOR.split(str(reply))
        items = list(filter(None, (str(each).strip(" .;,") for each in listed)))
        return TypedValue(items) if items else None

    def checked(self, typed: TypedValue, said: str, sources: str) -> TypedValue | None:
        assert isinstance(typed.value, list)
        return self.parse([each for each in typed.value if stems(each) <= stems(said)])


def number_value(operation: str, operands: list[Quantity], unit: str = "") -> TypedValue | None:
    """The one operand, or what the operation makes of several. `unit` is for one that has none."""
    if len(operands) == 1:
        result, working = operands[0], None
    elif operation in OPERATIONS and (computed := compute(operation, operands)):
        result, working = computed
    else:
        return None
    figures = tuple(map(str, operands))
    return TypedValue(result.as_number(), result.unit or unit or None, working, figures)


def _only_number(text: str) -> Quantity | None:
    """None for a range, a fraction or another language's number, which would be read wrongly."""
    if found := list(quantities(text, accounting=text.startswith("("))):
        figure, place = found[0]
        if found[1:] or re.match(r" ?(?:mill?i?[aoó]|mio|mrd|[万亿])", text[place.end() :], re.I):
            return None
        return replace(figure, unit=figure.unit or english.unit_after_number(text) or None)
    run: list[tuple[Decimal, re.Match[str]]] = []
    for value, word in english.spelled_numbers(text):
        if run and word.start() > run[-1][1].end() + len(" and "):
            break
        run.append((value, word))
    return Quantity(run[-1][0]) if run else None

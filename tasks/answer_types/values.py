"""Text, yes or no, numbers, dates and lists."""

import re
from decimal import Decimal
from typing import Any

from ragenta.schemas.records import Claim
from ragenta.tasks.answer_types.protocol import AnswerType, TypedValue
from ragenta.tasks.text import english
from ragenta.tasks.text.arithmetic import OPERATIONS, compute
from ragenta.tasks.text.dates import dates
from ragenta.tasks.text.languages import Language
from ragenta.tasks.text.numbers import Quantity, quantities, spelled_numbers


class TextType(AnswerType):
    pass


class YesNoType(AnswerType):
    instruction = (
        "true if the passages show that the answer is yes, or that the statement holds, and false "
        "if they show the opposite. Their silence is not false"
    )
    schema = {"type": "boolean"}  # noqa: RUF012
    finders = ("verdict",)

    def parse(self, reply: Any) -> TypedValue | None:
        value = {"true": True, "yes": True, "false": False, "no": False}.get(str(reply).lower())
        return None if value is None else TypedValue(value)

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        return f"{'Yes' if typed and typed.value else 'No'}. {super().claim(typed, claims)}"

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
        'its sign, currency and scale, like "$17,003 million". For a number that they state, give '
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
    finders = ("cells", "fact")

    def parse(self, reply: Any) -> TypedValue | None:
        reply = reply if isinstance(reply, dict) else {"figures": [reply]}
        listed = reply.get("figures")
        figures = [_first_number(str(each)) for each in listed] if isinstance(listed, list) else []
        operands = [each for each in figures if each]
        if not operands or len(operands) < len(figures):
            return None
        return number_value(str(reply.get("operation")), operands, str(reply.get("unit") or ""))

    def extract(self, phrase: str, sentence: str) -> TypedValue | None:
        start = max(0, sentence.find(phrase))
        figure = _first_number(phrase) and _first_number(sentence[start : start + len(phrase) + 12])
        if not figure:
            return None
        return number_value("none", [figure], english.unit_after_number(sentence[start:]))

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        stated = (typed.working or typed.figures[0]) if typed else ""
        return f"{stated}. {super().claim(typed, claims)}"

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
    finders = ("cells", "fact")

    def parse(self, reply: Any) -> TypedValue | None:
        if re.fullmatch(r"\d{4}-[01]\d", str(reply)):
            return TypedValue(reply)
        return next((TypedValue(each.iso()) for each in dates(str(reply)) if each.year), None)


class ListType(AnswerType):
    instruction = "a list of every item that the passages give, each in their words"
    schema = {"type": "array", "items": {"type": "string"}}  # noqa: RUF012
    finders = ("items", "fact")

    def parse(self, reply: Any) -> TypedValue | None:
        listed = reply if isinstance(reply, list) else english.ITEM_SEPARATOR.split(str(reply))
        items = list(filter(None, (str(each).strip(" .;,") for each in listed)))
        return TypedValue(items) if items else None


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


def _first_number(text: str) -> Quantity | None:
    if found := next(quantities(text, accounting=text.startswith("(")), None):
        return found[0]
    run: list[tuple[Decimal, re.Match[str]]] = []
    for value, word in spelled_numbers(text):
        if run and word.start() > run[-1][1].end() + len(" and "):
            break
        run.append((value, word))
    return Quantity(run[-1][0]) if run else None

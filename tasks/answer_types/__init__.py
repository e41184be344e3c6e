"""What an answer can be. No code outside this package branches on the type."""

from ragenta.schemas.questions import Question
from ragenta.tasks.answer_types.choice import ChoiceType
from ragenta.tasks.answer_types.protocol import AnswerType, TypedValue
from ragenta.tasks.answer_types.values import DateType, ListType, NumberType, TextType, YesNoType

__all__ = ["TYPES", "AnswerType", "TypedValue", "type_of"]

TYPES: dict[str, AnswerType] = {
    "text": TextType(),
    "yes_no": YesNoType(),
    "number": NumberType(),
    "date": DateType(),
    "list": ListType(),
}


def type_of(question: Question, answer_as: str) -> AnswerType | None:
    """The type that the question or the setting names. None leaves it to the wording."""
    if question.choices:
        return ChoiceType(question.choices)
    return TYPES.get(question.answer_as or answer_as)

"""Multiple choice, and which option a reply chose."""

import re
from collections.abc import Sequence
from typing import Any

from ragenta.schemas.questions import Choice
from ragenta.schemas.records import Claim
from ragenta.tasks.answer_types.protocol import AnswerType, TypedValue
from ragenta.tasks.text.citations import strip_marks
from ragenta.tasks.text.languages import Language


class ChoiceType(AnswerType):
    instruction = "Reply with the label of the correct choice."
    finders = ("option",)

    def __init__(self, options: tuple[Choice, ...]) -> None:
        self.options = options

    def parse(self, reply: Any) -> TypedValue | None:
        label = parse_choice(reply, self.options)
        return TypedValue(label) if label else None

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        return next(each.text for each in self.options if typed and each.label == typed.value)

    def show(
        self, typed: TypedValue | None, claims: list[Claim], language: Language
    ) -> list[Claim]:
        assert typed
        text = f"The answer is {typed.value}: {self.claim(typed, claims)}"
        return [claims[0].model_copy(update={"text": text})]


def parse_choice(text: str, choices: Sequence[Choice]) -> str | None:
    """The chosen label, or None. An "A" that merely occurs in the text is no choice."""
    text = strip_marks(text).replace("*", "").strip()
    bare = text.strip("(). ")
    by_label = [choice for choice in choices if choice.label == bare]
    by_text = [choice for choice in choices if choice.text.strip("(). ").lower() == bare.lower()]
    if exact := by_label or by_text:
        return exact[0].label
    label = "(" + "|".join(re.escape(choice.label) for choice in choices) + ")"
    # Not the article of "the answer is A dog", nor the start of "1.5".
    ends = r"(?=[.):,](?!\d)|[ \t]*(?:$|\n|[-–—(])| (?:because|since|as)\b)"
    stated = r"(?i:answer|choice|option)(?: is)?:?\s*(?i:option |choice )?"
    for pattern in (
        rf"(?i:answer)(?: is:?|:)\s*\(?{label}{ends}",
        rf"^(?:{stated})?\(?{label}{ends}",
    ):
        if found := re.search(pattern, text):
            return found[1]
    if (
        len(named := set(re.findall(rf"{stated}\(?{label}(?:{ends}| is (?:correct|right))", text)))
        == 1
    ):
        return named.pop()
    quoted = [
        each for each in choices if _words(each.text).strip() and _words(each.text) in _words(text)
    ]
    longest = max(quoted, key=lambda choice: len(choice.text), default=None)
    if longest and all(_words(choice.text) in _words(longest.text) for choice in quoted):
        return longest.label
    return None


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"-?\d+(?:\.\d+)?|\w+", text.lower())) + " "

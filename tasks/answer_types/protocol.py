"""What every answer type has. A type inherits the plain behaviour of text."""

from dataclasses import dataclass
from typing import Any, Protocol

from ragenta.schemas.questions import Choice
from ragenta.schemas.records import Claim, Value
from ragenta.tasks.text.languages import Language


@dataclass(frozen=True)
class TypedValue:
    value: Value
    unit: str | None = None
    working: str | None = None
    # Figures that have to stand in a source: a number itself, or the operands of its sum.
    figures: tuple[str, ...] = ()


class AnswerType(Protocol):
    # Tells the writer the form of its reply. Empty for prose.
    instruction: str = ""
    # Of the "value" in the writer's JSON reply. None where the reply is plain text.
    schema: dict[str, Any] | None = None
    # One of these is the answer, whatever the passages say.
    options: tuple[Choice, ...] = ()
    # Sentences without the value would be no answer.
    is_its_value: bool = False
    # Under the small profile, what looks for the answer, in turn.
    finders: tuple[str, ...] = ("cells", "excerpt", "hop", "fact", "foreign")

    def parse(self, reply: Any) -> TypedValue | None:
        """From the "value" of the writer's reply, or from all of a plain reply."""
        return None

    def extract(self, phrase: str, sentence: str) -> TypedValue | None:
        """From the words that a reader marked in a source's sentence."""
        return self.parse(phrase)

    def checked(self, typed: TypedValue, said: str, sources: str) -> TypedValue | None:
        """As much of a writer's value as its supported sentences and their sources bear out."""
        return typed

    def claim(self, typed: TypedValue | None, claims: list[Claim]) -> str:
        """The answer in words that can be checked against the question and the sources."""
        return " ".join(claim.text for claim in claims)

    def show(
        self, typed: TypedValue | None, claims: list[Claim], language: Language
    ) -> list[Claim]:
        """The sentences as they are printed."""
        return claims

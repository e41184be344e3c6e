"""A question and its passages, as the pipeline sees them whatever file they came from."""

from dataclasses import dataclass, field
from typing import Any

QuestionId = int | str

ANSWER_TYPES = ("text", "yes_no", "number", "date", "list")


@dataclass(frozen=True, slots=True)
class Passage:
    """`id` names this piece of text; `doc_id` names the user's document that holds it."""

    id: str
    doc_id: str
    text: str
    title: str = ""
    page: int | None = None
    # The headings above it, such as "Fares > Children".
    section: str = ""


@dataclass(frozen=True, slots=True)
class Hit:
    """A retrieved passage. A side's score is scaled to 0..1, and None if it was not asked."""

    passage: Passage
    score: float | None = None
    dense_score: float | None = None
    keyword_score: float | None = None


@dataclass(frozen=True, slots=True)
class Choice:
    label: str
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    id: QuestionId
    text: str
    choices: tuple[Choice, ...] = ()
    # Given in the question file, best first. None where the file has no such field.
    passages: tuple[Passage, ...] | None = None
    # The row's other fields, such as gold answers. They never reach a prompt.
    fields: dict[str, Any] = field(default_factory=dict)
    # One of ANSWER_TYPES. None leaves it to the setting of that name.
    answer_as: str | None = None
    # Only these documents are searched: ids, folders or globs. Empty means all.
    within: tuple[str, ...] = ()
    # Added to the run's instructions for this question.
    answer_instructions: str = ""

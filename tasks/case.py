"""One question on its way through the stages, and what the stages are handed."""

from dataclasses import dataclass, field
from typing import Protocol

from ragenta.schemas.questions import Hit, Question
from ragenta.schemas.records import Answer, Judgment
from ragenta.schemas.requests import Models, Usage
from ragenta.schemas.settings import Settings


class Retriever(Protocol):
    """Searches made at the same time are batched. Raises `QuestionError` or `FatalError`."""

    async def search(self, query: str, top_k: int) -> list[Hit]: ...


@dataclass(frozen=True)
class Toolkit:
    settings: Settings
    models: Models
    # None where the passages come with the questions.
    retriever: Retriever | None = None


@dataclass(frozen=True)
class Effort:
    """How much optional work to do. A deadline lowers it."""

    follow_ups: bool = True
    # Judge only this many of the best-ranked passages. With 0, the writer gets the best few.
    judged_passages: int | None = None


@dataclass
class Case:
    question: Question
    # Read at the start of each stage.
    effort: Effort = field(default_factory=Effort)
    usage: Usage = field(default_factory=Usage)
    # Set by the last stage, or by the one that failed.
    answer: Answer | None = None
    judgments: list[Judgment] = field(default_factory=list)

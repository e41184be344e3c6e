"""One question on its way through the stages, and what the stages are handed."""

from dataclasses import dataclass, field
from typing import Protocol

from ragenta.schemas.questions import Hit, Passage, Question
from ragenta.schemas.records import Answer, Judgment, OptionalWork
from ragenta.schemas.requests import Models, Usage, YesNoScore
from ragenta.schemas.settings import Settings


class Retriever(Protocol):
    """Searches made at the same time are batched. Raises `QuestionError` or `FatalError`."""

    async def search(self, query: str, top_k: int) -> list[Hit]: ...


@dataclass(frozen=True)
class Context:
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


@dataclass(frozen=True)
class Reading:
    """Where the extractive reader finds the answer in a passage."""

    answer: str
    sentence: str
    # The log odds that the passage answers the question at all.
    score: float


@dataclass
class Candidate:
    """A retrieved passage, and what each step found out about it."""

    hit: Hit
    rerank_score: float | None = None
    reading: Reading | None = None
    draft: str | None = None
    judge_score: YesNoScore | None = None
    # What the threshold is applied to.
    score: float | None = None

    @property
    def passage(self) -> Passage:
        return self.hit.passage


@dataclass
class Round:
    """The search for one question: the user's own, or a follow-up."""

    question: Question
    # In retrieval order.
    candidates: list[Candidate]
    threshold: float | None = None
    # Best first.
    kept: list[Candidate] = field(default_factory=list)


@dataclass
class QuestionState:
    question: Question
    # Read at the start of each stage.
    effort: Effort = field(default_factory=Effort)
    usage: Usage = field(default_factory=Usage)
    # The things that the question asks, each as a question that stands alone.
    parts: list[str] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    gave_up: set[OptionalWork] = field(default_factory=set)
    # Set by the last stage, or by the one that failed.
    answer: Answer | None = None
    judgments: list[Judgment] = field(default_factory=list)

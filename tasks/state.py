"""One question on its way through the loop, and what a step is handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ragenta.schemas.questions import Hit, Passage, Question
from ragenta.schemas.records import (
    Answer,
    Claim,
    Dropped,
    Judgment,
    OptionalWork,
    Part,
    Reason,
)
from ragenta.schemas.requests import Models, Usage, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.tasks.answer_types import AnswerType, TypedValue
from ragenta.tasks.text.languages import ENGLISH, is_foreign_text, language_of
from ragenta.tasks.text.units import Unit, units
from ragenta.tasks.text.word_overlap import rare_share


class Retriever(Protocol):
    """Hits for a query, best first. Raises `QuestionError` or `FatalError`.

    `within` is passed only for a question that has it.
    """

    async def search(self, query: str, top_k: int, within: tuple[str, ...] = ()) -> list[Hit]: ...


@dataclass(frozen=True)
class Context:
    settings: Settings
    models: Models
    # None where the passages come with the questions.
    retriever: Retriever | None = None

    @property
    def is_large(self) -> bool:
        """The language model plans, judges and verifies."""
        return self.settings.profile == "large"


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
    # The log odds that the passage answers the question at all.
    score: float
    # The sentence, item or row that it stands in.
    unit: Unit


@dataclass(eq=False)
class Candidate:
    """A retrieved passage, and what each step found out about it."""

    hit: Hit
    rerank_score: float | None = None
    reading: Reading | None = None
    draft: str | None = None
    judge_score: YesNoScore | None = None
    # Each step that scores adds its log odds. The threshold is applied to the sum.
    fused_score: float | None = None
    dropped_by: str | None = None

    @property
    def passage(self) -> Passage:
        return self.hit.passage

    def add_score(self, log_odds: float) -> None:
        self.fused_score = (self.fused_score or 0) + log_odds


@dataclass
class DraftAnswer:
    """An answer in the making. Citations count `passages` from 1."""

    claims: list[Claim] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    prompt: str = ""
    typed: TypedValue | None = None

    def number(self, passage: Passage) -> int:
        """The passage's number. A new passage gets the next one."""
        for number, shown in enumerate(self.passages, 1):
            if shown.id == passage.id:
                return number
        self.passages.append(passage)
        return len(self.passages)

    def merge(self, other: "DraftAnswer") -> list[Claim]:
        """Take over the other's passages and new claims, renumbered. Returns those claims."""
        numbers = [self.number(passage) for passage in other.passages]
        said = {claim.text for claim in self.claims}
        added = [
            claim.model_copy(update={"citations": [numbers[k - 1] for k in claim.citations]})
            for claim in other.claims
            if claim.text not in said
        ]
        self.claims += added
        self.prompt = self.prompt or other.prompt
        return added


@dataclass
class Finding:
    """An answer that small models found in the sources, stated in the sources' own words."""

    # Names the weights that turn `signals` into a confidence.
    kind: str
    draft: DraftAnswer
    signals: dict[str, float]
    # What a writer's sentence has to hold to stand in for `draft`.
    phrase: str = ""
    # A whole list or block of code, which no other finder could better.
    is_final: bool = False
    # The type that the answer turned out to have, where the wording did not tell.
    answer_type: AnswerType | None = None


@dataclass(eq=False)
class SubQuestion:
    """What one pass of the loop answers: the question, a part of it, a hop or a follow-up."""

    text: str
    answer_type: AnswerType
    max_words: int
    # What is searched for and reranked against.
    query: str
    # It needs paragraphs, and not a sentence.
    explain: bool = False
    # The part of the question whose coverage it decides.
    part: Part | None = None
    # An earlier try at the same. This one starts from its passages, and its answer replaces that.
    depends_on: "SubQuestion | None" = None
    # How many follow-ups lead up to it.
    depth: int = 0
    # The user chose its answer type, so no step may change that.
    is_typed: bool = False
    # The documents of the company that it named. Its text then says "the company".
    within: tuple[str, ...] = ()

    # In retrieval order.
    candidates: list[Candidate] = field(default_factory=list)
    # Those that are still in the running, best first.
    kept: list[Candidate] = field(default_factory=list)
    threshold: float | None = None
    finding: Finding | None = None
    draft: DraftAnswer = field(default_factory=DraftAnswer)
    confidence: float | None = None
    # Why there is no answer.
    reason: Reason | None = None

    @property
    def shown(self) -> str:
        """As a language model sees it, with any choices."""
        options = self.answer_type.options
        return self.text + "".join(f"\n{choice.label}. {choice.text}" for choice in options)

    @property
    def is_english(self) -> bool:
        """The question is, and so are most of its first passages."""
        foreign = [is_foreign_text(each.passage.text) for each in self.candidates[:3]]
        return language_of(self.text) is ENGLISH and 2 * sum(foreign) <= len(foreign)

    def rare_share(self) -> Callable[[str], float]:
        """A text's share of the query's words, weighted by how rare each is in the candidates."""
        among = (unit.text for each in self.candidates for unit in units(each.passage.text))
        return rare_share(self.query, among)

    def keep(self, candidates: Sequence[Candidate], step: str) -> None:
        """These stay in the running, in this order. The others are recorded as dropped."""
        for candidate in self.kept:
            candidate.dropped_by = step
        self.kept = list(candidates)
        for candidate in self.kept:
            candidate.dropped_by = None

    def leaders(self, margin: float) -> list[Candidate]:
        """Those in the running whose fused score is within the margin of the best, best first."""
        ranked = [each for each in self.ranked() if each in self.kept]
        return [c for c in ranked if (c.fused_score or 0) >= (ranked[0].fused_score or 0) - margin]

    def ranked(self) -> list[Candidate]:
        """All candidates, dropped or not, best first."""
        scored = [each for each in self.candidates if each.fused_score is not None]
        scored.sort(key=lambda each: -(each.fused_score or 0))
        return scored + [each for each in self.candidates if each.fused_score is None]


@dataclass
class QuestionState:
    question: Question
    # Read at the start of each stage.
    effort: Effort = field(default_factory=Effort)
    usage: Usage = field(default_factory=Usage)
    # Those that have had their pass, and last the one whose pass it is.
    asked: list[SubQuestion] = field(default_factory=list)
    # Those that wait for theirs.
    waiting: list[SubQuestion] = field(default_factory=list)
    passes: int = 0
    parts: list[Part] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    gave_up: set[OptionalWork] = field(default_factory=set)
    # Set when the loop ends, or by the stage that failed.
    answer: Answer | None = None
    judgments: list[Judgment] = field(default_factory=list)

    @property
    def current(self) -> SubQuestion:
        return self.asked[-1]

    def instructions(self, settings: Settings) -> str:
        return " ".join(filter(None, (settings.instructions, self.question.answer_instructions)))

    def keep_claims(self, claims: Sequence[Claim], step: str, reason: str) -> None:
        """Only these stay in the current draft. The others are recorded as dropped."""
        draft, kept = self.current.draft, set(map(id, claims))
        self.dropped += [
            Dropped(step=step, reason=reason, text=claim.text)
            for claim in draft.claims
            if id(claim) not in kept
        ]
        draft.claims = list(claims)

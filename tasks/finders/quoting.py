"""A source's own words as claims, and the pieces of the passages that fit a question best."""

from dataclasses import dataclass
from itertools import groupby

from ragenta.schemas.questions import Passage
from ragenta.schemas.records import Claim
from ragenta.tasks.prompts.passages import heading, with_heading
from ragenta.tasks.state import Candidate, Context, DraftAnswer, SubQuestion
from ragenta.tasks.steps.rerank import relevance
from ragenta.tasks.text import english
from ragenta.tasks.text.citations import disarm_marks
from ragenta.tasks.text.tables import cells
from ragenta.tasks.text.units import Unit, units
from ragenta.tasks.text.word_overlap import share_found

_MOST_UNITS = 32
# A piece of a passage that fits as a whole is more likely about the right thing.
_PASSAGE_WEIGHT = 0.3


@dataclass(frozen=True)
class Piece:
    candidate: Candidate
    unit: Unit
    relevance: float

    @property
    def passage(self) -> Passage:
        return self.candidate.passage

    @property
    def score(self) -> float:
        return self.relevance + _PASSAGE_WEIGHT * (self.candidate.fused_score or 0)


def quotable(passage: Passage) -> list[Unit]:
    """Its units, without questions, and without rows of figures, which are read cell by cell."""
    rows = groupby(cells(passage.text), key=lambda cell: cell.span)
    figures = {span for span, row in rows if all(c.quantity or len(c.text) < 3 for c in row)}
    every = units(passage.text)
    leads = {unit.lead for unit in every}
    return [
        unit
        for unit in every
        if (unit.start, unit.end) not in figures and not unit.text.endswith("?")
        if unit in leads or not unit.text.endswith(":")
    ]


async def best_pieces(sub: SubQuestion, passages: int, context: Context) -> list[Piece]:
    """The sentences, items, rows and code blocks of the best passages, best first."""
    found = [(each, unit) for each in sub.kept[:passages] for unit in quotable(each.passage)]
    found.sort(key=lambda pair: -share_found(sub.query, pair[1].with_lead))
    del found[_MOST_UNITS:]
    texts = [with_heading(each.passage, unit.with_lead) for each, unit in found]
    scores = await relevance(sub, texts, context)
    pieces = [Piece(*pair, score) for pair, score in zip(found, scores, strict=True)]
    return sorted(pieces, key=lambda piece: -piece.score)


def quote(
    draft: DraftAnswer, passage: Passage, quoted: list[Unit], with_title: bool = False
) -> None:
    """Adds the units as claims. One that opens with a pronoun is told what it is about."""
    for unit in quoted:
        text = unit.text if unit.kind == "code" else disarm_marks(unit.text)
        if (
            unit is quoted[0]
            and heading(passage)
            and (with_title or english.opens_with_pronoun(text))
        ):
            text = f"{disarm_marks(passage.title or heading(passage))}: {text}"
        add_claim(draft, text, passage, (unit.start, unit.end))


def add_claim(draft: DraftAnswer, text: str, passage: Passage, span: tuple[int, int]) -> None:
    """A claim that code made from the span, and that so needs no model's check."""
    evidence = passage.text[slice(*span)].strip()
    draft.claims.append(
        Claim(text=text, citations=[draft.number(passage)], support=1, evidence=evidence)
    )


def in_context(passage: Passage, unit: Unit) -> list[Unit]:
    """The unit with what it cannot be read without: its list, its code, or whom it is about."""
    every = units(passage.text)
    led = [each for each in every if each.lead == unit]
    if led:
        return [unit, *(each for each in every if led[0].start <= each.start <= led[-1].start)]
    before = [each for each in every if each.end <= unit.start][-1:]
    if unit.lead:
        return [unit.lead, unit]
    is_bare = english.opens_with_pronoun(unit.text) and not heading(passage)
    return [*before, unit] if is_bare else [unit]


def names_found(question: str, passage: Passage) -> float:
    """The share of the question's names and numbers that the passage or its file's name has."""
    names = " ".join(english.names(question))
    text = f"{passage.doc_id.replace('_', ' ')} {heading(passage)} {passage.text}"
    return share_found(names, text) if names else 1.0

"""The questions that the report lists and can open, within its size."""

import base64
import dataclasses
import zlib
from dataclasses import dataclass, field
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from pydantic_core import to_json

from ragenta.evaluation.gold import Gold
from ragenta.evaluation.scoring import filter_score
from ragenta.report.sources import SourceLinks
from ragenta.report.summary import Row, Summary, with_candidates
from ragenta.report.wording import option_text
from ragenta.schemas.records import Answer, Judgment
from ragenta.tasks.text.citations import strip_marks

# Shared between the report's runs. Together they keep the file at about 60 MB or less.
LIST_BYTES = 20_000_000
DETAIL_BYTES = 30_000_000
# Apart from the details, so that dropped passages never take the place of evidence.
DROPPED_BYTES = 10_000_000


@dataclass
class Packs:
    """Values by position in the run, each compressed and in base64, until one does not fit."""

    room: float
    packed: dict[int, str] = field(default_factory=dict)

    def add(self, position: int, value: Any) -> None:
        if self.room >= 0:
            text = base64.b64encode(zlib.compress(_json(value).encode())).decode()
            self.room -= len(text)
            if self.room >= 0:
                self.packed[position] = text


@dataclass
class Listing:
    # Each as JSON, by position in the run.
    rows: dict[int, Markup]
    details: Packs
    # The texts of dropped passages, by passage id.
    dropped: Packs


def list_questions(summary: Summary, links: SourceLinks, share: float) -> Listing:
    """Where not all fit, those that need attention come first."""
    rows = _rows_that_fit(summary.rows, LIST_BYTES * share)
    listing = Listing(rows, Packs(DETAIL_BYTES * share), Packs(DROPPED_BYTES * share))
    for urgent in sorted({row.needs_attention for row in summary.rows}, reverse=True):
        for row, (answer, candidates) in zip(
            summary.rows, with_candidates(summary.run), strict=True
        ):
            if listing.details.room < 0:
                break
            if row.needs_attention == urgent and row.position in rows:
                gold = summary.evaluation.questions[row.position].gold
                listing.details.add(row.position, _details(answer, candidates, gold, links))
                if texts := {each.passage_id: each.text for each in candidates if each.text}:
                    listing.dropped.add(row.position, texts)
    return listing


def _rows_that_fit(rows: list[Row], room: float) -> dict[int, Markup]:
    listed = {}
    for row in sorted(rows, key=lambda row: not row.needs_attention):
        text = htmlsafe_json_dumps(dataclasses.asdict(row), dumps=_json)
        room -= len(text.encode())
        if room < 0:
            break
        listed[row.position] = text
    return dict(sorted(listed.items()))


def _details(
    answer: Answer, candidates: list[Judgment], gold: Gold, links: SourceLinks
) -> dict[str, Any]:
    passages = [
        vars(each) | {"link": links.link(each.doc_IDs[0], each.page) if each.doc_IDs else None}
        for each in answer.passages
    ]
    return vars(answer) | {
        "prose": weave(answer),
        "passages": passages,
        "candidates": [_candidate(each, links) for each in candidates],
        "gold_answers": _gold_answers(gold),
        "gold_documents": [name for name, grade in gold.documents.items() if grade > 0],
    }


def _candidate(judgment: Judgment, links: SourceLinks) -> dict[str, Any]:
    fields = vars(judgment) | {
        "text": None,
        "stored": bool(judgment.text),
        "score": filter_score(judgment),
        "link": links.link(judgment.doc_id, judgment.page),
    }
    # Digits that nobody reads would be much of the report's size.
    return {
        name: round(value, 4) if isinstance(value, float) else value
        for name, value in fields.items()
        if value is not None
    }


def _gold_answers(gold: Gold) -> list[str]:
    if gold.choice:
        return [option_text(gold.choice, gold.choices)]
    scaled = [
        f"{each.figure:,.15g} {gold.scale}" for each in gold.numbers if gold.scale is not None
    ]
    parts = [" or ".join(part) for part in gold.parts]
    return scaled or parts or gold.items or gold.answers


def weave(answer: Answer) -> list[str | int]:
    """The answer as the numbers of its claims, and the text between them that is no claim."""
    rest = strip_marks(answer.answer)
    pieces: list[str | int] = []
    for number, claim in enumerate(answer.claims):
        before, found, after = rest.partition(claim.text or "\0")
        if not found:
            return [piece for each in range(len(answer.claims)) for piece in (each, " ")]
        pieces += [before, number]
        rest = after
    return [piece for piece in (*pieces, rest) if piece != ""]


def _json(value: Any) -> str:
    # A browser's JSON has no NaN.
    return to_json(value, inf_nan_mode="null").decode()

"""The questions that the report lists and can open, within its size."""

import base64
import dataclasses
import zlib
from dataclasses import dataclass
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from pydantic_core import to_json

from ragenta.report.summary import Row, Summary
from ragenta.schemas.records import Answer
from ragenta.tasks.text.citations import strip_marks

# Shared between the report's runs. Together they keep the file at about 50 MB or less.
LIST_BYTES = 20_000_000
DETAIL_BYTES = 30_000_000


@dataclass
class Listing:
    # Each as JSON, by position in the run.
    rows: dict[int, Markup]
    # Each compressed, in base64.
    details: dict[int, str]


def list_questions(summary: Summary, share: float) -> Listing:
    """Where not all fit, those that need attention come first."""
    rows = _rows_that_fit(summary.rows, LIST_BYTES * share)
    return Listing(rows, _details_that_fit(summary, rows, DETAIL_BYTES * share))


def _rows_that_fit(rows: list[Row], room: float) -> dict[int, Markup]:
    listed = {}
    for row in sorted(rows, key=lambda row: not row.needs_attention):
        text = htmlsafe_json_dumps(dataclasses.asdict(row), dumps=_json)
        room -= len(text.encode())
        if room < 0:
            break
        listed[row.position] = text
    return dict(sorted(listed.items()))


def _details_that_fit(summary: Summary, listed: dict[int, Markup], room: float) -> dict[int, str]:
    details: dict[int, str] = {}
    for urgent in (True, False):
        for row, answer in zip(summary.rows, summary.run.records(), strict=True):
            if row.needs_attention == urgent and row.position in listed:
                packed = base64.b64encode(
                    zlib.compress(_json(_details(summary, row, answer)).encode())
                )
                room -= len(packed)
                if room < 0:
                    return details
                details[row.position] = packed.decode()
    return details


def _details(summary: Summary, row: Row, answer: Answer) -> dict[str, Any]:
    gold = summary.evaluation.questions[row.position].gold
    parts = [" or ".join(part) for part in gold.parts]
    return vars(answer) | {
        "prose": weave(answer),
        "candidates": summary.candidates.of(row.id),
        "gold_answers": [gold.choice] if gold.choice else parts or gold.answers,
        "gold_documents": [name for name, grade in gold.documents.items() if grade > 0],
    }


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

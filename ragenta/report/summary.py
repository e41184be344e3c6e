"""What the report says of a whole run, and a row for each question. Nothing here is left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ragenta.evaluation import (
    CoveragePoint,
    Evaluation,
    Scored,
    accuracy_by_coverage,
    headline_metric,
)
from ragenta.evaluation.scoring import cached_replies, filter_score
from ragenta.evaluation.values import is_number
from ragenta.report.charts import Histogram, histogram
from ragenta.report.losses import Loss, is_right, where_lost
from ragenta.report.wording import value_text
from ragenta.schemas.records import Answer, Judgment, Status
from ragenta.submissions.workbooks.wording import evidence
from ragenta.workers.storage.run import Run

# An answer is weakly supported if its weakest sentence scores under this.
WEAK_BELOW = 0.75
_TITLES_SHOWN = 3
_EVIDENCE_CHARACTERS = 500


@dataclass(slots=True)
class Cell:
    """A question's place in a grid."""

    question_id: str
    within: str
    # To sort by.
    number: float | None
    # In short, since a large grid's details do not all fit.
    evidence: str


@dataclass(slots=True)
class Row:
    """A question in the list."""

    position: int
    id: str
    question: str
    answer: str
    # With its unit. Empty where the answer is only text.
    value: str
    confidence: float | None
    # Why it abstained.
    reason: str | None
    status: Status
    flags: list[str]
    lost: Loss | None
    # By the run's headline metric.
    score: float | None
    # Of the weakest sentence.
    support: float | None
    tokens: int
    cell: Cell | None

    @property
    def needs_attention(self) -> bool:
        return not {"wrong", "failed", "weak"}.isdisjoint(self.flags)


@dataclass
class Failure:
    example: Row
    count: int = 0


@dataclass
class Summary:
    name: str
    run: Run
    evaluation: Evaluation
    rows: list[Row] = field(default_factory=list)
    # Of every sentence that was verified.
    supports: list[float] = field(default_factory=list)
    # Of every judged passage: its score, and whether it was kept.
    judged: list[tuple[float, bool]] = field(default_factory=list)

    @property
    def headline(self) -> str | None:
        return headline_metric(self.evaluation.metrics)

    @property
    def each(self) -> str | None:
        return self.run.manifest.settings.get("each")

    @property
    def grid_width(self) -> int:
        return len({row.cell.question_id for row in self.rows if row.cell})

    @property
    def cached_replies(self) -> int:
        return cached_replies(self.run.manifest)

    def coverage(self) -> list[CoveragePoint]:
        return accuracy_by_coverage(self.evaluation.questions)

    def counts(self) -> Counter[str]:
        """The questions that each filter lets through."""
        return Counter(name for row in self.rows for name in ("all", *row.flags, row.lost) if name)

    def failures(self) -> list[Failure]:
        """Commonest first. Messages that differ only in numbers are one cause."""
        causes: dict[str, Failure] = {}
        for row in self.rows:
            if row.status == "failed":
                causes.setdefault(re.sub(r"\d[\d,.]*", "0", row.answer), Failure(row)).count += 1
        return sorted(causes.values(), key=lambda failure: -failure.count)

    def judge_scores(self) -> Histogram | None:
        scores, kept = np.array(self.judged).reshape(-1, 2).T
        return histogram(scores[np.isfinite(scores)], kept[np.isfinite(scores)] > 0)

    def support_scores(self) -> Histogram | None:
        supports = np.array(self.supports)
        return histogram(supports, supports >= WEAK_BELOW, span=(0, 1))


def with_candidates(run: Run) -> Iterator[tuple[Answer, list[Judgment]]]:
    """Each answer with its judgments. One question's at a time, since they hold passages."""
    groups = groupby(run.judgment_rows(), key=lambda row: row["id"])
    name, rows = next(groups, (None, ()))
    for answer in run.records():
        candidates = []
        if name == str(answer.id):
            candidates = [Judgment(**row) for row in rows]
            name, rows = next(groups, (None, ()))
        yield answer, candidates


def summarize(run: Run, name: str, evaluation: Evaluation) -> Summary:
    summary = Summary(name, run, evaluation)
    for (answer, candidates), scored in zip(
        with_candidates(run), evaluation.questions, strict=True
    ):
        summary.rows.append(_row(summary, answer, scored, candidates))
        summary.supports += _supports(answer)
        scores = ((filter_score(each), each.kept) for each in candidates)
        summary.judged += [(score, kept) for score, kept in scores if score is not None]
    return summary


def _supports(answer: Answer) -> list[float]:
    return [claim.support for claim in answer.claims if claim.support is not None]


def _row(summary: Summary, answer: Answer, scored: Scored, candidates: Sequence[Judgment]) -> Row:
    settings, supports = summary.run.manifest.settings, _supports(answer)
    right = is_right(scored, wrote=settings.get("write", True))
    searched = settings.get("retrieve", True)
    flags = {
        "right": right,
        "wrong": right is False,
        "abstained": answer.status == "abstained",
        "failed": answer.status == "failed",
        "weak": min(supports, default=1) < WEAK_BELOW,
        "follow_up": bool(answer.follow_ups),
    }
    found = (each.title or ", ".join(each.doc_IDs) for each in answer.passages[:_TITLES_SHOWN])
    return Row(
        position=len(summary.rows),
        id=str(answer.id),
        question=answer.question,
        answer=answer.error or scored.answer or answer.answer or " · ".join(found),
        value=value_text(answer, scored.gold.choices),
        confidence=scored.confidence,
        reason=answer.reason,
        status=answer.status,
        flags=[flag for flag, holds in flags.items() if holds],
        lost=where_lost(answer, scored, candidates, searched) if right is False else None,
        score=scored.scores.get(summary.headline or ""),
        support=min(supports, default=None),
        tokens=answer.usage.prompt_tokens + answer.usage.completion_tokens,
        cell=_cell(answer),
    )


def _cell(answer: Answer) -> Cell | None:
    if answer.within is None:
        return None
    number = float(str(answer.value)) if is_number(answer.value) else None
    lines = "\n".join(evidence(answer))
    shown = lines[:_EVIDENCE_CHARACTERS] + "…" * (len(lines) > _EVIDENCE_CHARACTERS)
    return Cell(str(answer.question_id), answer.within, number, shown)

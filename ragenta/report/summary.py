"""What the report says of a whole run, and a row for each question. Nothing here is left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ragenta.evaluation import Evaluation, Scored, evaluate_run, headline_metric
from ragenta.report.charts import Histogram, histogram
from ragenta.report.losses import Loss, is_right, where_lost
from ragenta.schemas.records import Answer, Judgment, Status
from ragenta.workers.storage.run import Run

# An answer is weakly supported if its weakest sentence scores under this.
WEAK_BELOW = 0.75
_TITLES_SHOWN = 3


@dataclass(slots=True)
class Row:
    """A question in the list."""

    position: int
    id: str
    question: str
    answer: str
    status: Status
    flags: list[str]
    lost: Loss | None
    # By the run's headline metric.
    score: float | None
    # Of the weakest sentence.
    support: float | None
    tokens: int

    @property
    def needs_attention(self) -> bool:
        return not {"wrong", "failed", "weak"}.isdisjoint(self.flags)


@dataclass
class Failure:
    example: Row
    count: int = 0


class Candidates:
    """A run's judgments by question. They stay in columns until one question's are asked for."""

    def __init__(self, run: Run) -> None:
        # Digits that nobody reads would be much of the report's size.
        rounded = run.judgments.collect().with_columns(pl.col(pl.Float64).round(4))
        self.table = rounded.sort("id", "round", "rank")
        spans = self.table.with_row_index().group_by("id").agg(pl.first("index"), pl.len())
        self._spans = {name: (start, length) for name, start, length in spans.iter_rows()}

    def of(self, question_id: str) -> list[Judgment]:
        rows = self.table.slice(*self._spans.get(question_id, (0, 0)))
        return [Judgment(**row) for row in rows.to_dicts()]


@dataclass
class Summary:
    name: str
    run: Run
    evaluation: Evaluation
    candidates: Candidates
    rows: list[Row] = field(default_factory=list)
    # Of every sentence that was verified.
    supports: list[float] = field(default_factory=list)

    @property
    def headline(self) -> str | None:
        return headline_metric(self.evaluation.metrics)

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
        judged = self.candidates.table.filter(pl.col("judge_score").is_finite())
        return histogram(judged["judge_score"].to_numpy(), judged["kept"].to_numpy())

    def support_scores(self) -> Histogram | None:
        supports = np.array(self.supports)
        return histogram(supports, supports >= WEAK_BELOW, span=(0, 1))


def summarize(run: Run, name: str) -> Summary:
    summary = Summary(name, run, evaluate_run(run), Candidates(run))
    for answer, scored in zip(run.records(), summary.evaluation.questions, strict=True):
        supports = [claim.support for claim in answer.claims if claim.support is not None]
        summary.supports += supports
        summary.rows.append(_row(summary, answer, scored, supports))
    return summary


def _row(summary: Summary, answer: Answer, scored: Scored, supports: Sequence[float]) -> Row:
    right = is_right(scored, wrote=summary.run.manifest.settings.get("write", True))
    flags = {
        "right": right,
        "wrong": right is False,
        "abstained": answer.status == "abstained",
        "failed": answer.status == "failed",
        "weak": min(supports, default=1) < WEAK_BELOW,
        "follow_up": bool(answer.follow_ups),
    }
    name = str(answer.id)
    found = (each.title or ", ".join(each.doc_IDs) for each in answer.passages[:_TITLES_SHOWN])
    return Row(
        position=len(summary.rows),
        id=name,
        question=answer.question,
        answer=answer.error or scored.answer or answer.answer or " · ".join(found),
        status=answer.status,
        flags=[flag for flag, holds in flags.items() if holds],
        lost=where_lost(answer, scored, summary.candidates.of(name)) if right is False else None,
        score=scored.scores.get(summary.headline or ""),
        support=min(supports, default=None),
        tokens=answer.usage.prompt_tokens + answer.usage.completion_tokens,
    )

"""Evaluations and comparisons as plain text and as JSON."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ragenta.evaluation.comparison import MIN_CHANGED, Comparison, Difference, headline_metric
from ragenta.evaluation.confidence import CoveragePoint
from ragenta.evaluation.intervals import Estimate
from ragenta.evaluation.results import Scored

_QUESTION_CHARACTERS = 70


def align(rows: Iterable[Sequence[str]]) -> str:
    table = [[*map(_one_line, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def metrics_text(metrics: Mapping[str, Estimate], graded_by: Mapping[str, str]) -> str:
    rows = [("metric", "value", "95% interval", "n", "model" if graded_by else "")]
    for name in sorted(metrics, key=_group):
        found, spec = metrics[name], _spec(name)
        interval = f"[{found.low:{spec}}, {found.high:{spec}}]"
        if name == "seconds_per_question" or found.n < 2:
            interval = "-"
        rows.append(
            (name, f"{found.value:{spec}}", interval, str(found.n), graded_by.get(name, ""))
        )
    return align(rows)


def metrics_json(metrics: Mapping[str, Estimate], graded_by: Mapping[str, str]) -> dict[str, Any]:
    return {
        name: asdict(metrics[name]) | ({"model": graded_by[name]} if name in graded_by else {})
        for name in sorted(metrics, key=_group)
    }


def coverage_text(points: Sequence[CoveragePoint]) -> str:
    rows = [("confidence from", "coverage", "accuracy [95% interval]", "n")]
    for each in points:
        shares = f"{each.min_confidence:.1f}", f"{each.coverage:.3f}", f"{each.accuracy:.3f}"
        rows.append((*shares, str(each.accuracy.n)))
    return align(rows)


def coverage_json(points: Sequence[CoveragePoint]) -> dict[str, Any]:
    """In the shape of `metrics_json`, so that the two make one object."""
    return {
        f"accuracy_from_confidence_{each.min_confidence:.1f}": asdict(each.accuracy)
        | {"coverage": each.coverage}
        for each in points
    }


def comparison_text(
    comparison: Comparison, baseline: str, other: str, metric: str | None, listed: int
) -> str:
    """`metric` decides the questions won and lost, of which `listed` each are shown."""
    rows = [("metric", "baseline", "this run", "difference [95% interval]", "n", "verdict")]
    for name in sorted(comparison.differences, key=_group):
        each, spec = comparison.differences[name], _spec(name)
        values = f"{each.baseline:{spec}}", f"{each.other:{spec}}", f"{each.change:+{spec}}"
        rows.append((name, *values, str(each.change.n), each.verdict))
    parts = [f"{other} against the baseline {baseline}", align(rows)]
    if metric := metric or headline_metric(comparison.differences):
        headline = comparison.differences[metric]
        parts.append(_conclusion(headline))
        for title, pairs in (("Won", headline.won), ("Lost", headline.lost)):
            lines = [_changed(*pair, metric) for pair in pairs[:listed]]
            if lines:
                more = f", the first {listed} of {len(pairs)}" if pairs[listed:] else ""
                parts.append(f"{title}{more}:\n{align(lines)}")
    return "\n\n".join(parts)


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        name: asdict(each.change)
        | {
            "baseline": each.baseline,
            "other": each.other,
            "verdict": each.verdict,
            "won": [before.id for before, _ in each.won],
            "lost": [before.id for before, _ in each.lost],
        }
        for name, each in comparison.differences.items()
    }


def _conclusion(difference: Difference) -> str:
    won, lost = len(difference.won), len(difference.lost)
    counts = f"{won} won, {lost} lost, {difference.change.n - won - lost} unchanged"
    if difference.within_noise:
        if 0 < won + lost < MIN_CHANGED:
            counts += f". Fewer than {MIN_CHANGED} changes can always be chance"
        return f"On {difference.metric} the difference is within noise: {counts}."
    return f"On {difference.metric} this run is {difference.verdict}, beyond noise: {counts}."


def _changed(before: Scored, after: Scored, metric: str) -> tuple[str, ...]:
    text = before.question
    if len(text) > _QUESTION_CHARACTERS:
        text = text[: _QUESTION_CHARACTERS - 1] + "…"
    return "", str(before.id), f"{before.scores[metric]:.2f} -> {after.scores[metric]:.2f}", text


def _one_line(text: str) -> str:
    """Users' text must neither break the table nor steer the terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def _spec(metric: str) -> str:
    return ".1f" if "_per_" in metric and "seconds" not in metric else ".3f"


def _group(metric: str) -> int:
    """Answers, then retrieval, then rates, then costs."""
    return 3 if "_per_" in metric else 2 if metric.endswith("_rate") else int("@" in metric)

"""Several runs: the winner, differences from a baseline, a sweep's plots, and changed answers."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ragenta.evaluation import Difference, Estimate, compare, headline_metric
from ragenta.evaluation.comparison import compare_on, pair_questions
from ragenta.report.charts import Axis, axis
from ragenta.report.summary import Row, Summary
from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings

MAX_CHANGES = 300
# Each baseline that the reader can choose costs a comparison with every other run.
MAX_COMPARISONS = 132
MAX_COMPARED_QUESTIONS = 300_000


@dataclass(frozen=True)
class Point:
    # From 0 to 100.
    x: float
    run: str
    estimate: Estimate


@dataclass(frozen=True)
class Plot:
    y: Axis
    # A line for each combination of the other settings that vary.
    lines: dict[str, list[Point]]


@dataclass(frozen=True)
class Sweep:
    setting: str
    numeric: bool
    # Where each of the setting's values is, from 0 to 100.
    places: dict[str, float]
    # For each run, its line and its value.
    runs: list[tuple[Summary, str, str]]

    def plot(self, metric: str) -> Plot | None:
        lines = defaultdict(list)
        for summary, line, value in sorted(self.runs, key=lambda run: self.places[run[2]]):
            if estimate := summary.evaluation.metrics.get(metric):
                lines[line].append(Point(self.places[value], summary.name, estimate))
        estimates = [point.estimate for points in lines.values() for point in points]
        if len(estimates) < 2:
            return None
        low, high = min(each.low for each in estimates), max(each.high for each in estimates)
        return Plot(axis(low, high), {line: lines[line] for _, line, _ in self.runs})


@dataclass(frozen=True)
class Version:
    """One answer to a question, and the numbers of the runs that gave it."""

    row: Row
    runs: list[int]


@dataclass(frozen=True)
class Ranking:
    metric: str
    # The numbers of the runs, best first.
    order: list[int]
    # The other runs that the best does not beat beyond noise.
    close: list[int]
    # The second is as good as the first.
    is_tied: bool


def rank_runs(summaries: Sequence[Summary]) -> Ranking | None:
    """By the main metric. None where the runs share none, or are on different questions."""
    evaluations = [summary.evaluation for summary in summaries]
    shared = [
        name for name in evaluations[0].metrics if all(name in e.metrics for e in evaluations)
    ]
    if not (metric := headline_metric(shared)) or not _share_questions(summaries):
        return None
    means = [round(each.metrics[metric].value, 12) for each in evaluations]
    best, *others = order = sorted(range(len(means)), key=lambda run: -means[run])
    leads = {run: compare_on(metric, evaluations[run], evaluations[best]) for run in others}
    close = [run for run, lead in leads.items() if not lead or lead.verdict != "better"]
    return Ranking(metric, order, close, is_tied=means[best] == means[others[0]])


def baselines(summaries: Sequence[Summary], ranking: Ranking | None) -> list[int]:
    """The runs that the reader can choose from. Where not all fit: the first, and the best."""
    comparisons = min(MAX_COMPARISONS, MAX_COMPARED_QUESTIONS // len(summaries[0].rows))
    wanted = dict.fromkeys([0, *(ranking.order if ranking else range(len(summaries)))])
    return sorted([*wanted][: max(2, comparisons // (len(summaries) - 1))])


def differences(summaries: Sequence[Summary], baseline: int) -> list[dict[str, Difference] | str]:
    """For each run, its differences from the baseline by metric, or why they cannot be paired."""
    first = summaries[baseline]
    return [{} if other is first else _differences(first, other) for other in summaries]


def _differences(baseline: Summary, other: Summary) -> dict[str, Difference] | str:
    try:
        return compare(baseline.evaluation, other.evaluation).differences
    except InputError as error:
        # The advice that follows names flags of `compare`.
        return str(error).partition(" Pass --")[0]


def _share_questions(summaries: Sequence[Summary]) -> bool:
    """Runs on different questions, or with different gold, have no winner and make no curve."""
    try:
        return all(pair_questions(summaries[0].evaluation, each.evaluation) for each in summaries)
    except InputError:
        return False


def varied_settings(summaries: Sequence[Summary]) -> dict[str, list[Any]]:
    """Each run's value of those that differ, and not merely because the methods' presets do."""
    stored = [summary.run.manifest.settings for summary in summaries]
    presets = [Settings(method=each.get("method", "verified")).deciding() for each in stored]
    varied = {}
    for name in presets[0]:
        values = [each.get(name) for each in stored]
        by_preset = name != "method" and values == [preset[name] for preset in presets]
        if not by_preset and any(value != values[0] for value in values):
            varied[name] = values
    return varied


def find_sweep(summaries: Sequence[Summary]) -> Sweep | None:
    """The setting with the most values goes along the axis, a number for choice."""
    varied = varied_settings(summaries)
    if not varied or not _share_questions(summaries):
        return None
    texts = {name: [*map(setting_text, values)] for name, values in varied.items()}
    numeric = {name: all(type(each) in (int, float) for each in varied[name]) for name in varied}
    setting = max(varied, key=lambda name: (len(set(texts[name])), numeric[name]))
    along = texts.pop(setting)
    spots = varied[setting] if numeric[setting] else [*map([*dict.fromkeys(along)].index, along)]
    scale = Axis([min(spots), max(spots)])
    places = {text: 12 + 0.76 * scale.place(spot) for text, spot in zip(along, spots, strict=True)}
    lines = [", ".join(f"{name}={texts[name][at]}" for name in texts) for at in range(len(along))]
    return Sweep(setting, numeric[setting], places, [*zip(summaries, lines, along, strict=True)])


def changed_answers(summaries: Sequence[Summary]) -> list[list[Version]]:
    """For each question that the runs answer differently, its versions. Largest change first."""
    questions: dict[tuple[str, str], dict[Any, Version]] = defaultdict(dict)
    for number, summary in enumerate(summaries):
        for row in summary.rows:
            said = (row.status, row.answer, "right" in row.flags)
            questions[row.id, row.question].setdefault(said, Version(row, [])).runs.append(number)

    def spread(versions: list[Version]) -> float:
        scores = [each.row.score for each in versions if each.row.score is not None]
        return max(scores, default=0) - min(scores, default=0)

    changed = [[*versions.values()] for versions in questions.values() if len(versions) > 1]
    return sorted(changed, key=spread, reverse=True)


def setting_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

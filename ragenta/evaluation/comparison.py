"""Two runs on the same questions, paired by question."""

from collections.abc import Collection
from dataclasses import dataclass

from ragenta.evaluation.intervals import Estimate, estimate
from ragenta.evaluation.results import Evaluation, Scored
from ragenta.schemas.errors import InputError

# Even if all of them move one way, fewer changed questions than this do so by chance more than
# one time in twenty (the sign test). A bootstrap of so few does not see that.
MIN_CHANGED = 6

_HEADLINES = (
    # Where the set has other kinds of gold, `accuracy` leaves their questions out.
    *(
        "correctness",
        "overall_accuracy",
        "accuracy",
        "str_em",
        "item_recall",
        "token_f1",
        "rouge_l",
    ),
    "correct_abstention",
    *("kept_ndcg@10", "ndcg@10", "kept_ndcg@", "ndcg@", "citation_recall", "faithfulness"),
)
# More of these is not better, or not always, so they are higher or lower, never won or lost.
_DESCRIPTIVE = ("_rate", "_per_question", "_per_answer")

Pair = tuple[Scored, Scored]


@dataclass(frozen=True, slots=True)
class Difference:
    metric: str
    # Means over the questions that have the metric in both runs.
    baseline: float
    other: float
    # other - baseline.
    change: Estimate
    # The questions that score higher, and lower, than in the baseline; largest change first.
    won: list[Pair]
    lost: list[Pair]

    @property
    def within_noise(self) -> bool:
        changed = len(self.won) + len(self.lost)
        return self.change.low <= 0 <= self.change.high or changed < MIN_CHANGED

    @property
    def verdict(self) -> str:
        if not self.won and not self.lost:
            return "no change"
        if self.within_noise:
            return "within noise"
        up, down = (
            ("higher", "lower") if self.metric.endswith(_DESCRIPTIVE) else ("better", "worse")
        )
        return up if self.change.value > 0 else down


@dataclass(frozen=True, slots=True)
class Comparison:
    pairs: list[Pair]
    differences: dict[str, Difference]


def headline_metric(metrics: Collection[str]) -> str | None:
    """The one that best says whether a question went well. None where there is no gold."""
    return next((name for start in _HEADLINES for name in metrics if name.startswith(start)), None)


def compare(baseline: Evaluation, other: Evaluation, shared: bool = False) -> Comparison:
    pairs = pair_questions(baseline, other, shared)
    differences = (_difference(metric, pairs) for metric in baseline.metrics)
    return Comparison(pairs, {each.metric: each for each in differences if each})


def compare_on(metric: str, baseline: Evaluation, other: Evaluation) -> Difference | None:
    """One metric of `compare`. None where no question has it in both runs."""
    return _difference(metric, pair_questions(baseline, other))


def pair_questions(baseline: Evaluation, other: Evaluation, shared: bool = False) -> list[Pair]:
    """Refuses runs on different questions. With `shared`, pairs those that are in both."""
    others = {str(each.id): each for each in other.questions}
    matches = ((each, others.get(str(each.id))) for each in baseline.questions)
    pairs = [(before, after) for before, after in matches if after and _same_text(before, after)]
    sizes = len(baseline.questions), len(other.questions)
    if not pairs or (len(pairs) < max(sizes) and not shared):
        advice = " Pass --shared to compare those alone." if pairs else ""
        raise InputError(
            f"The runs are on different questions: of {sizes[0]} and {sizes[1]}, "
            f"{len(pairs) or 'none'} have the same id and text.{advice}"
        )
    if changed := next((pair[0] for pair in pairs if pair[0].gold != pair[1].gold), None):
        raise InputError(
            f"The runs have different gold, first for question {changed.id}. "
            "Pass --questions to score both against one file."
        )
    return pairs


def _same_text(one: Scored, other: Scored) -> bool:
    # A TREC run file has no texts.
    return not (one.question and other.question) or one.question.split() == other.question.split()


def _difference(metric: str, pairs: list[Pair]) -> Difference | None:
    def change(pair: Pair) -> float:
        # Rounded, so that equal scores reached by different sums are a tie.
        return round(pair[1].scores[metric] - pair[0].scores[metric], 12)

    pairs = [pair for pair in pairs if all(metric in side.scores for side in pair)]
    if not pairs:
        return None
    moved = sorted(filter(change, pairs), key=lambda pair: -abs(change(pair)))
    return Difference(
        metric,
        baseline=sum(before.scores[metric] for before, _ in pairs) / len(pairs),
        other=sum(after.scores[metric] for _, after in pairs) / len(pairs),
        change=estimate(map(change, pairs)),
        won=[pair for pair in moved if change(pair) > 0],
        lost=[pair for pair in moved if change(pair) < 0],
    )

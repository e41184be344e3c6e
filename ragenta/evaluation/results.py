"""The scores of one run."""

import json
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragenta.evaluation.confidence import confidence_metrics
from ragenta.evaluation.gold import Gold
from ragenta.evaluation.intervals import Estimate, estimate
from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import QuestionId
from ragenta.schemas.records import Status
from ragenta.workers.io.inputs.fields import field_value, find_field

NO_VALUE = "(none)"
# The metrics that say right or wrong. Overlap with a long gold answer says neither.
VERDICTS = ("accuracy", "str_em", "item_recall", "correct_abstention")


@dataclass(slots=True)
class Scored:
    """One question. It has the metrics that its own gold allows."""

    id: QuestionId
    question: str
    status: Status
    # Without citation marks. Empty unless it was answered.
    answer: str
    input: dict[str, Any]
    gold: Gold
    scores: dict[str, float] = field(default_factory=dict)
    # None unless it was answered.
    confidence: float | None = None

    @property
    def right(self) -> bool | None:
        """Whether the whole answer is right. None where the gold cannot tell."""
        return next((self.scores[name] == 1 for name in VERDICTS if name in self.scores), None)


@dataclass
class Evaluation:
    questions: list[Scored]
    metrics: dict[str, Estimate]
    # What the reader must know: why a metric is missing, and which questions it leaves out.
    notes: list[str] = field(default_factory=list)
    # The model behind each model-based metric.
    graded_by: dict[str, str] = field(default_factory=dict)

    def by(self, name: str) -> dict[str, dict[str, Estimate]]:
        """The metrics for each value of an input field, or of `status`."""
        return {value: summarize(group) for value, group in self.groups(name).items()}

    def groups(self, name: str) -> dict[str, list[Scored]]:
        """`a.b` looks inside `a`. A question with a list of values is in the group of each."""
        groups = defaultdict(list)
        for question in self.questions:
            values = _values({"status": question.status} | question.input, name)
            for value in dict.fromkeys(values or [NO_VALUE]):
                groups[value].append(question)
        if set(groups) == {NO_VALUE}:
            known = {key for question in self.questions for key in question.input} | {"status"}
            raise InputError(f"No question has the field {name}. Try: {', '.join(sorted(known))}.")
        return {value: groups[value] for value in sorted(groups)}


def summarize(
    questions: Sequence[Scored], only: Container[str] | None = None
) -> dict[str, Estimate]:
    """Every metric over these questions, which may come from several evaluations."""
    columns = defaultdict(list)
    for question in questions:
        for metric, score in question.scores.items():
            if only is None or metric in only:
                columns[metric].append(score)
    means = {metric: estimate(scores) for metric, scores in columns.items()}
    return means | (confidence_metrics(questions) if only is None else {})


def _values(value: Any, path: str) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _values(item, path)]
    if not path:
        if isinstance(value, dict):
            return [": ".join(map(str, value.values()))]
        text = value.strip() if isinstance(value, str) else json.dumps(value)
        return [text] if text and value is not None else []
    if not isinstance(value, dict):
        return []
    head, _, rest = (path, "", "") if find_field(value, path) else path.partition(".")
    return _values(field_value(value, head), rest)

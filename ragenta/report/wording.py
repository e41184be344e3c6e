"""How the report writes names and numbers."""

import math
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ragenta.schemas.questions import Choice
from ragenta.schemas.records import Answer

_METRIC_NAMES = {
    "mrr": "MRR",
    "ndcg": "nDCG",
    "f1": "F1",
    "token_f1": "Token F1",
    "str_em": "Parts answered (str-em)",
    "rouge_l": "ROUGE-L",
    "computed_tokens_per_question": "Computed tokens",
    "confidence_auc": "AUC of confidence",
    "item_recall": "Items found",
    "overall_accuracy": "Right, or rightly abstained",
    "wrong_answer_rate": "Answered and wrong",
    "strict_accuracy": "Accuracy, whole words",
}
_MAIN_RANKING_METRICS = ("recall@20", "mrr@20", "ndcg@10", "kept_recall@20")


def metric_name(metric: str) -> str:
    kind, at, cutoff = metric.removeprefix("kept_").partition("@")
    name = _METRIC_NAMES.get(kind, kind.replace("_", " ").capitalize())
    return name + at + cutoff + (", kept" if metric.startswith("kept_") else "")


def is_share(metric: str) -> bool:
    return "_per_" not in metric


def metric_value(value: float, metric: str, signed: bool = False) -> str:
    digits = 3 if is_share(metric) else 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2
    return f"{value:{'+' if signed else ''}z,.{digits}f}".replace("-", "−")


def group_metrics(metrics: Iterable[str]) -> dict[str, list[str]]:
    """By heading. Those under `More` are folded away."""
    groups: dict[str, list[str]] = {"Answers": [], "Retrieval": [], "Cost": [], "More": []}
    last = ("_rate", "_per_answer")
    for metric in sorted(dict.fromkeys(metrics), key=lambda name: name.endswith(last)):
        if "@" in metric:
            groups["Retrieval" if metric in _MAIN_RANKING_METRICS else "More"].append(metric)
        else:
            groups["Cost" if metric.endswith("_per_question") else "Answers"].append(metric)
    return {heading: names for heading, names in groups.items() if names}


def number(value: float) -> str:
    return f"{value:z,.10g}".replace("-", "−")


def money(amount: float) -> str:
    """In the currency of the run's prices. A small amount keeps two digits that are not 0."""
    return f"{amount:,.{max(2, 1 - math.floor(math.log10(amount)))}f}"


def option_text(label: str, choices: Sequence[Choice]) -> str:
    return next((f"{label}. {each.text}" for each in choices if each.label == label), label)


def value_text(answer: Answer, choices: Sequence[Choice]) -> str:
    """The chosen option, or the typed value with its unit. Empty where there is neither."""
    value = option_text(answer.choice, choices) if answer.choice else answer.value
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return " · ".join(value)
    if isinstance(value, int | float):
        # A year has no separator.
        figure = f"{value:z{',' if abs(value) >= 10_000 else ''}.15g}".replace("-", "−")
        return f"{figure}%" if answer.unit == "%" else f"{figure} {answer.unit or ''}".strip()
    return value or ""


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def run_names(locations: Sequence[str]) -> list[str]:
    """The last parts of their paths: as few as tell them apart."""
    paths = [PurePosixPath(location).parts for location in locations]
    depths = range(1, max(map(len, paths)) + 1)
    depth = next((at for at in depths if len({path[-at:] for path in paths}) == len(paths)), 1)
    return [str(PurePosixPath(*path[-depth:])) for path in paths]

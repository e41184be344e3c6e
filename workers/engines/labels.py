"""Yes and No as a model's first token, or as a verdict that it grades."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Message

YES, NO = "yes", "no"

PROBE = (Message("user", "Is Paris in France? Reply with one word, Yes or No."),)
_LEAST_PROBE_MASS = 0.01

GRADE_TASK = (
    "After Yes or No, give the chance in percent, from 0 to 100, that Yes is right. "
    "Write nothing else."
)
_GRADE = re.compile(r"\W*(?:(yes|no)\b\W*)?(\d{1,3}(?:\.\d+)?(?!\d))?(\W*$)?", re.IGNORECASE)
# What a Yes with no number stands for, and the most that any verdict does.
_PLAIN_PERCENT, _MOST_PERCENT = 90, 99


@dataclass(frozen=True, slots=True)
class LabelOdds:
    """Log probabilities, each summed over the label's spellings."""

    yes: float
    no: float

    @property
    def score(self) -> float:
        return self.yes - self.no


def spellings(label: str) -> list[str]:
    return [space + word for space in ("", " ") for word in (label, label.title(), label.upper())]


def log_sum(log_probabilities: Iterable[float]) -> float:
    values = list(log_probabilities)
    largest = max(values, default=-math.inf)
    if largest == -math.inf:
        return largest
    return largest + math.log(sum(math.exp(value - largest) for value in values))


def odds_among(top_tokens: Iterable[tuple[str, float]]) -> LabelOdds:
    """From a server's list of first tokens with their log probabilities."""
    # Some servers give a tokenizer's own marks for a leading space.
    words = [(token.lstrip("▁Ġ").strip().lower(), logprob) for token, logprob in top_tokens]
    yes, no = (log_sum(value for word, value in words if word == label) for label in (YES, NO))
    return LabelOdds(yes, no)


def graded_odds(reply: str) -> float | None:
    """The log odds of Yes in a reply to `GRADE_TASK`. None if it holds no verdict."""
    found = _GRADE.match(reply)
    if not found or not (found[1] or (found[2] and found[3] is not None)):
        return None
    label, percent = (found[1] or "").lower(), float(found[2] or _PLAIN_PERCENT)
    if "." in (found[2] or "") and percent <= 1:
        percent *= 100
    # The word decides the side. After No, a high number says how sure the model is of that.
    if label == NO:
        percent = min(percent, 100 - percent, 49)
    elif label == YES:
        percent = max(percent, 51)
    percent = min(max(percent, 100 - _MOST_PERCENT), _MOST_PERCENT)
    return math.log(percent / (100 - percent))


def answers_at_once(probe: LabelOdds) -> bool:
    return math.exp(log_sum([probe.yes, probe.no])) >= _LEAST_PROBE_MASS


def check_answers_at_once(model: str, probe: LabelOdds) -> None:
    """Refuse a model whose reply to `PROBE` starts with neither label: its scores are noise."""
    if not answers_at_once(probe):
        raise InputError(
            f"The model {model} does not start its reply to a yes-or-no question with Yes or No. "
            "It may think aloud first, which could not be turned off. "
            "Use an instruction-tuned model that answers directly."
        )

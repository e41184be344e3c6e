"""Yes and No as a model's first token."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Message

YES, NO = "yes", "no"

PROBE = (Message("user", "Is Paris in France? Reply with one word, Yes or No."),)
_LEAST_PROBE_MASS = 0.01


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

"""The chance that a finding is right. `benchmarks/fit_confidence.py` writes the weights."""

import json
from importlib.resources import files

from ragenta.tasks.calibration import probability
from ragenta.tasks.state import Finding

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("confidence.json").read_bytes()
)


def weighted(kind: str, signals: dict[str, float]) -> float:
    """The log odds of a logistic regression."""
    weights = WEIGHTS[kind]
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in signals.items())


def confidence(finding: Finding) -> float:
    return probability(weighted(finding.kind, finding.signals))

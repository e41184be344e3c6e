"""95% percentile bootstrap intervals of a mean, seeded so that a score never changes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
_BATCH = 100


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    # The number of questions behind it.
    n: int

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def estimate(values: Iterable[float]) -> Estimate:
    """The mean of at least one value."""
    sample = np.fromiter(values, float)
    # Most metrics take few distinct values. Drawing how often each occurs is the same as
    # resampling the questions, at a cost that does not grow with their number.
    distinct, counts = np.unique(sample, return_counts=True)
    random = np.random.default_rng(0)
    sums = [
        random.multinomial(sample.size, counts / sample.size, _BATCH) @ distinct
        for _ in range(RESAMPLES // _BATCH)
    ]
    low, high = np.percentile(np.concatenate(sums) / sample.size, [2.5, 97.5])
    mean = float(sample.mean())
    return Estimate(mean, min(float(low), mean), max(float(high), mean), sample.size)

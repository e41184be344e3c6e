"""95% percentile bootstrap intervals, seeded so that a score never changes."""

from collections.abc import Callable, Iterable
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
    mean = float(sample.mean())
    found = estimate_statistic(counts, lambda samples: samples @ distinct / sample.size)
    return Estimate(mean, min(found.low, mean), max(found.high, mean), sample.size)


def estimate_statistic(
    counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]
) -> Estimate:
    """`counts` says how often each outcome occurs. `statistic` takes rows of such counts."""
    total, random = int(counts.sum()), np.random.default_rng(0)
    resampled = [
        statistic(random.multinomial(total, counts / total, _BATCH))
        for _ in range(RESAMPLES // _BATCH)
    ]
    low, high = np.percentile(np.concatenate(resampled), [2.5, 97.5])
    value = float(statistic(counts[None])[0])
    return Estimate(value, min(float(low), value), max(float(high), value), total)

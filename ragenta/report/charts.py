"""The numbers behind the charts. The templates draw them."""

import math
from dataclasses import dataclass

import numpy as np

_BINS = 20


@dataclass(frozen=True)
class Axis:
    """Round numbers from the first tick to the last."""

    ticks: list[float]

    def place(self, value: float) -> float:
        """From 0 to 100."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def axis(low: float, high: float) -> Axis:
    """A few ticks that take in both values."""
    if math.isclose(low, high, abs_tol=1e-9):
        low, high = (0, max(high, 1)) if low >= 0 else (min(low, -1), 0)
    rough = (high - low) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * (1 - 1e-9))
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return Axis([round(count * step, 12) for count in range(first, last + 1)])


@dataclass(frozen=True)
class Bin:
    start: float
    end: float
    marked: int
    others: int


@dataclass(frozen=True)
class Histogram:
    axis: Axis
    bins: list[Bin]

    @property
    def tallest(self) -> int:
        return max(each.marked + each.others for each in self.bins)


def histogram(
    values: np.ndarray, marked: np.ndarray, span: tuple[float, float] | None = None
) -> Histogram | None:
    if not values.size:
        return None
    scale = axis(*(span or (values.min(), values.max())))
    steps = len(scale.ticks) - 1
    edges = np.linspace(scale.ticks[0], scale.ticks[-1], steps * round(_BINS / steps) + 1).round(12)
    inside = values.clip(edges[0], edges[-1])
    counts = (np.histogram(inside[side], edges)[0].tolist() for side in (marked, ~marked))
    return Histogram(scale, [*map(Bin, edges[:-1].tolist(), edges[1:].tolist(), *counts)])

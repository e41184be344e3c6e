"""Where a model's Yes begins. A small one says No to nearly everything, only less firmly."""

import asyncio
import math
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import Self


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@dataclass(frozen=True)
class Calibration:
    """The lowest score that a model gave a plain Yes, and the highest that it gave a plain No."""

    yes: float
    no: float

    @classmethod
    async def measure(cls, yes: Iterable[Awaitable[float]], no: Iterable[Awaitable[float]]) -> Self:
        yes, no = list(yes), list(no)
        scores = await asyncio.gather(*yes, *no)
        return cls(min(scores[: len(yes)]), max(scores[len(yes) :]))

    def rating(self, score: float) -> float:
        """1 for the score of a plain Yes, and 0 for that of a plain No."""
        return (score - self.no) / max(self.yes - self.no, 1)

    @property
    def threshold(self) -> float:
        """0, unless the model tells the plain cases apart and puts both on one side of it."""
        is_shifted = self.no < self.yes and not self.no <= 0 < self.yes
        return (self.yes + self.no) / 2 if is_shifted else 0

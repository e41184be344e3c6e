"""A cross-encoder's score for how well a passage fits a question."""

import math
from collections.abc import Sequence
from typing import Any

from transformers import AutoModelForSequenceClassification

from ragenta.schemas.requests import Rerank
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.pairs import PairModel, regroup


class Reranker(PairModel):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings, "reranker", AutoModelForSequenceClassification)

    def read(self, inputs: Any) -> list[float]:
        return self.model(**inputs).logits[:, -1].tolist()

    def run(self, requests: Sequence[Rerank]) -> list[list[float]]:
        pairs = [(request.question, text) for request in requests for text in request.texts]
        best = [-math.inf] * len(pairs)
        for window, logit in self.results(pairs):
            best[window.pair] = max(best[window.pair], logit)
        return regroup(best, [request.texts for request in requests])

"""A cross-encoder's score for how well a passage fits a question."""

import math
from collections.abc import Sequence

from transformers import AutoModelForSequenceClassification

from ragenta.schemas.requests import Rerank
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.pairs import PairModel, regroup


class Reranker(PairModel):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings, "reranker", AutoModelForSequenceClassification)

    def run(self, requests: Sequence[Rerank]) -> list[list[float]]:
        pairs = [(request.question, text) for request in requests for text in request.texts]
        best = [-math.inf] * len(pairs)
        for batch in self.batches(pairs):
            inputs = self.encode(batch)
            logits = self.forward(inputs).logits[:, -1].tolist()
            for window, logit in zip(batch, logits, strict=True):
                best[window.pair] = max(best[window.pair], logit)
        return regroup(best, [request.texts for request in requests])

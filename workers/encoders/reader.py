"""An extractive model, trained on SQuAD 2.0, that points at the answer in a passage."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering

from ragenta.schemas.requests import Extract, Span
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.pairs import PairModel, regroup

_MAX_SPAN_TOKENS = 30
_NO_SPAN = Span(0, 0, -100.0)


class Reader(PairModel):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings, "reader", AutoModelForQuestionAnswering)

    def read(self, inputs: Any) -> list[tuple[torch.Tensor, torch.Tensor]]:
        output = self.model(**inputs)
        return list(zip(output.start_logits.cpu(), output.end_logits.cpu(), strict=True))

    def run(self, requests: Sequence[Extract]) -> list[list[Span]]:
        pairs = [(request.question, text) for request in requests for text in request.texts]
        best = [_NO_SPAN] * len(pairs)
        for window, (starts, ends) in self.results(pairs):
            span = _best_span(window.tokens, starts, ends, window.offset)
            best[window.pair] = max(best[window.pair], span, key=lambda each: each.score)
        return regroup(best, [request.texts for request in requests])


def _best_span(encoding: Any, starts: torch.Tensor, ends: torch.Tensor, offset: int) -> Span:
    in_passage = torch.tensor([sequence == 1 for sequence in encoding.sequence_ids])
    allowed = (in_passage[:, None] & in_passage[None, :]).triu().tril(_MAX_SPAN_TOKENS)
    if not allowed.any():
        return _NO_SPAN
    scores = (starts[:, None] + ends[None, :]).masked_fill(~allowed, -math.inf)
    first, last = divmod(int(scores.argmax()), len(starts))
    # The first token stands for "no answer".
    odds = float(scores[first, last] - starts[0] - ends[0])
    return Span(offset + encoding.offsets[first][0], offset + encoding.offsets[last][1], odds)

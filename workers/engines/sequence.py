"""One request inside the transformers engine."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from llguidance import LLMatcher

from ragenta.schemas.requests import Usage
from ragenta.workers.engines.labels import LabelOdds


@dataclass(eq=False)
class Sequence:
    # The prompt, then the reply so far.
    tokens: list[int]
    max_tokens: int
    stop_ids: frozenset[int] = frozenset()
    # The Yes and the No tokens, where the request is for their odds and not for a reply.
    label_ids: tuple[list[int], list[int]] | None = None
    grammar: LLMatcher | None = None
    prefix_key: str = ""

    # The model's memory of the first `computed` tokens, `reused` of them copied from another.
    memory: Any = None
    computed: int = 0
    reused: int = 0
    finished: bool = False
    truncated: bool = False
    abandoned: bool = False
    odds: LabelOdds | None = None
    prompt: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.prompt = np.array(self.tokens)

    @property
    def reply(self) -> list[int]:
        return self.tokens[len(self.prompt) :]

    @property
    def capacity(self) -> int:
        return len(self.prompt) + self.max_tokens

    @property
    def usage(self) -> Usage:
        return Usage(1, len(self.prompt), self.reused, max(len(self.reply), 1))

    def shared_prefix(self, other: "Sequence") -> int:
        """Prompt tokens in common. The last never counts: the reply needs its logits."""
        length = min(len(self.prompt) - 1, len(other.prompt))
        differences = np.flatnonzero(self.prompt[:length] != other.prompt[:length])
        return int(differences[0]) if len(differences) else length

    def advance(self, logits: torch.Tensor) -> None:
        """Take the logits that follow the last token."""
        if self.label_ids:
            log_probabilities = logits.float().log_softmax(-1)
            yes, no = (log_probabilities[ids].logsumexp(0).item() for ids in self.label_ids)
            self.odds, self.finished = LabelOdds(yes, no), True
            return
        scores = logits.float().cpu().numpy()
        if self.grammar:
            allowed = np.frombuffer(self.grammar.compute_logit_bias(), np.uint8)[: len(scores)]
            scores = np.where(allowed, scores[: len(allowed)], -np.inf)
        elif len(self.tokens) == len(self.prompt):
            # Greedy decoding would give the same empty reply on every try.
            is_stop = np.isin(np.arange(len(scores)), list(self.stop_ids))
            scores = np.where(is_stop, -np.inf, scores)
        token = int(scores.argmax())
        self.tokens.append(token)
        self.finished = token in self.stop_ids
        if self.grammar and not self.finished:
            self.grammar.consume_token(token)
            self.finished = self.grammar.is_stopped()
        if not self.finished and len(self.tokens) >= self.capacity:
            self.finished = self.truncated = True

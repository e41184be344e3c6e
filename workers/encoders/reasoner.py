"""A Flan-T5 model's short replies: a few words, or the odds of given ones."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from ragenta.schemas.requests import Complete, Completion, ScoreWords
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.loading import Runner, batch_size, loading

_MOST_PROMPT_TOKENS, _MOST_REPLY_TOKENS = 900, 24


class Reasoner:
    def __init__(self, name: str, settings: Settings) -> None:
        with loading(name, "reasoner"):
            # The question comes last, so a prompt that is too long loses its start.
            self._tokenizer = AutoTokenizer.from_pretrained(
                name, split_special_tokens=True, truncation_side="left"
            )
            self._model = AutoModelForSeq2SeqLM.from_pretrained(name)
        self._runner = Runner(self._model, self._tokenizer, name, settings, generates=True)
        self.identity = self._runner.identity
        self._batch_size = batch_size(settings)

    def run(self, requests: Sequence[Any]) -> list[Any]:
        """The requests are all `Complete` or all `ScoreWords`."""
        ordered = sorted(requests, key=lambda request: -len(request.prompt))
        size, is_scored = self._batch_size, isinstance(requests[0], ScoreWords)
        batches = [
            self._tokenizer(
                [each.prompt for each in ordered[start : start + size]],
                padding=True,
                truncation=True,
                max_length=_MOST_PROMPT_TOKENS,
                return_tensors="pt",
            )
            for start in range(0, len(ordered), size)
        ]
        generate = functools.partial(self._generate, 1 if is_scored else _MOST_REPLY_TOKENS)
        rows = (row for batch in self._runner.map(generate, batches) for row in batch)
        reply = self._score if is_scored else self._complete
        replies = {each: reply(each, *row) for each, row in zip(ordered, rows, strict=True)}
        return [replies[request] for request in requests]

    def _generate(self, most_tokens: int, inputs: Any) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each row's tokens, and the log probabilities of all tokens at each of its steps."""
        output = self._model.generate(
            **inputs.to(self._model.device),
            max_new_tokens=most_tokens,
            output_logits=True,
            return_dict_in_generate=True,
        )
        logs = torch.stack(output.logits, 1).log_softmax(-1)
        return list(zip(output.sequences[:, 1:].cpu(), logs.cpu(), strict=True))

    def _complete(self, _: Complete, tokens: torch.Tensor, logs: torch.Tensor) -> Completion:
        chosen = logs.gather(1, tokens[:, None])[tokens != self._tokenizer.pad_token_id]
        return Completion(
            self._tokenizer.decode(tokens, skip_special_tokens=True), float(chosen.sum())
        )

    def _score(self, request: ScoreWords, _: torch.Tensor, logs: torch.Tensor) -> list[float]:
        spellings = (self._tokenizer([word, word.title()]).input_ids for word in request.words)
        return [float(logs[0, list({ids[0] for ids in each})].logsumexp(0)) for each in spellings]

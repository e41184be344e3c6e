"""A Flan-T5 model's short replies: a few words, or the odds of given ones."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from ragenta.schemas.requests import Complete, Completion, ScoreWords
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.loading import batch_size, loading, prepare

_MOST_PROMPT_TOKENS, _MOST_REPLY_TOKENS = 900, 24


class Reasoner:
    def __init__(self, name: str, settings: Settings) -> None:
        with loading(name, "reasoner"):
            # The question comes last, so a prompt that is too long loses its start.
            self._tokenizer = AutoTokenizer.from_pretrained(
                name, split_special_tokens=True, truncation_side="left"
            )
            self._model = AutoModelForSeq2SeqLM.from_pretrained(name)
        self.identity = prepare(self._model, self._tokenizer, name, settings, generates=True)
        self._batch_size = batch_size(settings)

    @torch.inference_mode()
    def run(self, requests: Sequence[Any]) -> list[Any]:
        """The requests are all `Complete` or all `ScoreWords`."""
        replies: list[Any] = []
        for start in range(0, len(requests), self._batch_size):
            batch = requests[start : start + self._batch_size]
            inputs = self._tokenizer(
                [each.prompt for each in batch],
                padding=True,
                truncation=True,
                max_length=_MOST_PROMPT_TOKENS,
                return_tensors="pt",
            ).to(self._model.device)
            is_scored = isinstance(batch[0], ScoreWords)
            output = self._model.generate(
                **inputs,
                max_new_tokens=1 if is_scored else _MOST_REPLY_TOKENS,
                output_logits=True,
                return_dict_in_generate=True,
            )
            logs = torch.stack(output.logits, 1).log_softmax(-1)
            reply = self._score if is_scored else self._complete
            replies += map(reply, batch, output.sequences[:, 1:], logs)
        return replies

    def _complete(self, _: Complete, tokens: torch.Tensor, logs: torch.Tensor) -> Completion:
        chosen = logs.gather(1, tokens[:, None])[tokens != self._tokenizer.pad_token_id]
        return Completion(
            self._tokenizer.decode(tokens, skip_special_tokens=True), float(chosen.sum())
        )

    def _score(self, request: ScoreWords, _: torch.Tensor, logs: torch.Tensor) -> list[float]:
        spellings = (self._tokenizer([word, word.title()]).input_ids for word in request.words)
        return [float(logs[0, list({ids[0] for ids in each})].logsumexp(0)) for each in spellings]

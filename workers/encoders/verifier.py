"""The probability that a passage entails a claim, by NLI classifiers or Flan-T5 models."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Entail
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.method import model_names
from ragenta.workers.encoders.classifier import Classifier
from ragenta.workers.encoders.loading import loading
from ragenta.workers.encoders.pairs import PairModel, Window, regroup

_PROMPT = '{}\n\nBased on the text above, can we conclude that "{}"? Answer yes or no.'
_YES, _NO = ("yes", "Yes"), ("no", "No")
# A classifier's log odds spread about four times as wide as Flan-T5's, and say no more.
_CLASSIFIER_WEIGHT = 0.25
# Beyond this, or as near to 0, the first model decides alone: it would seldom be outvoted.
_SURE = 0.9


class Verifier:
    """Several models vote with their log odds. Two kinds seldom make the same mistake."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._members = [_member(each, settings) for each in model_names(name)]
        identities = [member.identity for member in self._members]
        self.identity = ModelIdentity(
            name=name,
            revision=" + ".join(each.revision or "" for each in identities),
            engine="transformers",
            dtype=" + ".join(dict.fromkeys(each.dtype or "" for each in identities)),
        )

    def run(self, requests: Sequence[Entail]) -> list[list[float]]:
        pairs = [(request.claim, premise) for request in requests for premise in request.premises]
        first, *others = self._members
        probabilities = first.rate(pairs)
        unsure = [index for index, each in enumerate(probabilities) if 1 - _SURE < each < _SURE]
        if others and unsure:
            votes = [[probabilities[index] for index in unsure]]
            votes += [member.rate([pairs[index] for index in unsure]) for member in others]
            weights = torch.tensor(
                [_CLASSIFIER_WEIGHT if isinstance(m, Classifier) else 1.0 for m in self._members]
            )
            odds = weights @ torch.tensor(votes).logit(1e-6) / weights.sum()
            for index, probability in zip(unsure, odds.sigmoid().tolist(), strict=True):
                probabilities[index] = probability
        return regroup(probabilities, [request.premises for request in requests])


def _member(name: str, settings: Settings) -> "Classifier | _Flan":
    with loading(name, "verifier"):
        config = AutoConfig.from_pretrained(name)
    answers_in_words = config.architectures[0].endswith("ForConditionalGeneration")
    return (_Flan if answers_in_words else Classifier)(name, settings)


class _Flan(PairModel):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings, "verifier", AutoModelForSeq2SeqLM)
        spellings = self.tokenizer([*_YES, *_NO], add_special_tokens=False)["input_ids"]
        self._label_tokens = [tokens[0] for tokens in spellings]

    def texts(self, window: Window) -> tuple[str, ...]:
        return (_PROMPT.format(window.text, window.short),)

    def rate(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        best = [0.0] * len(pairs)
        for window, probability in self.results(pairs):
            # A claim too long to be read whole has not been shown to hold.
            if window.short == pairs[window.pair][0]:
                best[window.pair] = max(best[window.pair], probability)
        return best

    def read(self, inputs: Any) -> list[float]:
        start = torch.full_like(inputs.input_ids[:, :1], self.model.config.decoder_start_token_id)
        logits = self.model(**inputs, decoder_input_ids=start).logits[:, 0, self._label_tokens]
        return logits.softmax(-1)[:, : len(_YES)].sum(-1).tolist()

"""The probability that a passage entails a claim, by an NLI classifier or a Flan-T5 model."""

from collections.abc import Sequence

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Entail
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.loading import DEVICE, loading
from ragenta.workers.encoders.pairs import PairModel, Window, regroup

_PROMPT = '{}\n\nBased on the text above, can we conclude that "{}"? Answer yes or no.'
_YES, _NO = ("yes", "Yes"), ("no", "No")


class Verifier(PairModel):
    def __init__(self, name: str, settings: Settings) -> None:
        with loading(name, "verifier"):
            config = AutoConfig.from_pretrained(name)
        self._answers_in_words = config.architectures[0].endswith("ForConditionalGeneration")
        if self._answers_in_words:
            super().__init__(name, settings, "verifier", AutoModelForSeq2SeqLM)
            spellings = self.tokenizer([*_YES, *_NO], add_special_tokens=False)["input_ids"]
            self._label_tokens = [tokens[0] for tokens in spellings]
            return
        labels = {label.lower(): index for index, label in config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"The verifier {name} has no label called 'entailment'.")
        self._entailment = labels["entailment"]
        super().__init__(name, settings, "verifier", AutoModelForSequenceClassification)

    def run(self, requests: Sequence[Entail]) -> list[list[float]]:
        pairs = [(request.claim, premise) for request in requests for premise in request.premises]
        best = [0.0] * len(pairs)
        score = self._ask if self._answers_in_words else self._classify
        for batch in self.batches(pairs):
            for window, probability in zip(batch, score(batch).tolist(), strict=True):
                # A claim too long to be read whole has not been shown to hold.
                if window.short == pairs[window.pair][0]:
                    best[window.pair] = max(best[window.pair], probability)
        return regroup(best, [request.premises for request in requests])

    def _classify(self, batch: list[Window]) -> torch.Tensor:
        inputs = self.encode([each.text for each in batch], [each.short for each in batch])
        return self.forward(inputs).logits.softmax(-1)[:, self._entailment]

    def _ask(self, batch: list[Window]) -> torch.Tensor:
        inputs = self.encode([_PROMPT.format(each.text, each.short) for each in batch])
        start = torch.full((len(batch), 1), self.model.config.decoder_start_token_id, device=DEVICE)
        logits = self.forward(inputs, decoder_input_ids=start).logits[:, 0, self._label_tokens]
        return logits.softmax(-1)[:, : len(_YES)].sum(-1)

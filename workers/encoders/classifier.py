"""An NLI classifier's probabilities that a passage entails a claim, and that it contradicts it."""

import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from transformers import AutoModelForSequenceClassification

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Infer, Inference
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.pairs import PairModel, Window, regroup


class Classifier(PairModel):
    # The verifier may have the same model among its own.
    _loaded: ClassVar[weakref.WeakValueDictionary[tuple[str, ...], Any]] = (
        weakref.WeakValueDictionary()
    )

    def __new__(cls, name: str, settings: Settings) -> Self:
        return cls._loaded.get((name, settings.dtype, settings.device)) or super().__new__(cls)

    def __init__(self, name: str, settings: Settings) -> None:
        if (name, settings.dtype, settings.device) in self._loaded:
            return
        super().__init__(name, settings, "classifier", AutoModelForSequenceClassification)
        self._labels = {label.lower(): k for k, label in self.model.config.id2label.items()}
        if "entailment" not in self._labels:
            raise InputError(f"The classifier {name} has no label called 'entailment'.")
        self._loaded[name, settings.dtype, settings.device] = self

    def texts(self, window: Window) -> tuple[str, ...]:
        return window.text, window.short

    def read(self, inputs: Any) -> list[list[float]]:
        return self.model(**inputs).logits.softmax(-1).tolist()

    def run(self, requests: Sequence[Infer]) -> list[list[Inference]]:
        pairs = [(request.claim, premise) for request in requests for premise in request.premises]
        return regroup(self.infer(pairs), [request.premises for request in requests])

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each claim and premise, the highest probabilities over the premise's windows."""
        best = [Inference(0.0, 0.0)] * len(pairs)
        for window, row in self.results(pairs):
            # A claim too long to be read whole has not been shown to hold.
            if window.short == pairs[window.pair][0]:
                own = {label: row[k] for label, k in self._labels.items()}
                best[window.pair] = Inference(
                    max(best[window.pair].entailment, own["entailment"]),
                    max(best[window.pair].contradiction, own.get("contradiction", 0)),
                )
        return best

    def rate(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [each.entailment for each in self.infer(pairs)]

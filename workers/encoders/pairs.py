"""Runs a model over pairs of a short text and a long one, the long one in windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoTokenizer

from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.loading import BATCH_SIZE, DEVICE, loading, prepare

_MAX_TOKENS = 512
# For special tokens, a prompt, and a window that starts inside a word.
_RESERVED_TOKENS = 40


@dataclass(frozen=True)
class Window:
    pair: int
    short: str
    text: str
    offset: int


class PairModel:
    def __init__(self, name: str, settings: Settings, role: str, architecture: Any) -> None:
        with loading(name, role):
            self.tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
            self.model = architecture.from_pretrained(name)
        self.identity = prepare(self.model, self.tokenizer, name, settings)
        self._room = min(self.tokenizer.model_max_length, _MAX_TOKENS) - _RESERVED_TOKENS

    def batches(self, pairs: Sequence[tuple[str, str]]) -> Iterator[list[Window]]:
        """Windows that together hold every long text whole, batched by length."""
        windows = [
            window for index, pair in enumerate(pairs) for window in self._windows(index, *pair)
        ]
        windows.sort(key=lambda window: len(window.short) + len(window.text))
        for start in range(0, len(windows), BATCH_SIZE):
            yield windows[start : start + BATCH_SIZE]

    def encode(self, *columns: list[str]) -> Any:
        return self.tokenizer(*columns, padding=True, return_tensors="pt").to(DEVICE)

    def forward(self, inputs: Any, **more: Any) -> Any:
        with torch.inference_mode():
            return self.model(**inputs, **more)

    def _windows(self, pair: int, short: str, long: str) -> Iterator[Window]:
        short_tokens = self._offsets(short)
        most = self._room * 3 // 4
        if len(short_tokens) > most:
            short = short[: short_tokens[most][0]]
        size = self._room - min(len(short_tokens), most)
        tokens = self._offsets(long)
        overlap = size // 4
        for first in range(0, max(1, len(tokens) - overlap), size - overlap):
            start = tokens[first][0] if first else 0
            end = tokens[first + size][0] if first + size < len(tokens) else len(long)
            yield Window(pair, short, long[start:end], start)

    def _offsets(self, text: str) -> list[tuple[int, int]]:
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return list(encoded["offset_mapping"])


def regroup(values: Sequence[Any], groups: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Cut `values` into lists as long as the groups."""
    remaining = iter(values)
    return [[next(remaining) for _ in group] for group in groups]

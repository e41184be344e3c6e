"""Runs a model over pairs of a short text and a long one, the long one in windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from transformers import AutoTokenizer, BatchEncoding

from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.loading import Runner, batch_size, loading

_MAX_TOKENS = 512
# For special tokens, a prompt, and a window that starts inside a word.
_RESERVED_TOKENS = 40
# A model's inputs, and what an `Encoding` calls them.
_INPUTS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}


@dataclass(frozen=True)
class Window:
    pair: int
    short: str
    text: str
    offset: int
    # The tokenizer's `Encoding` of the model's whole input.
    tokens: Any = None


class PairModel:
    def __init__(self, name: str, settings: Settings, role: str, architecture: Any) -> None:
        with loading(name, role):
            self.tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
            self.model = architecture.from_pretrained(name)
        self._runner = Runner(self.model, self.tokenizer, name, settings)
        self.identity = self._runner.identity
        self._room = min(self.tokenizer.model_max_length, _MAX_TOKENS) - _RESERVED_TOKENS
        self._batch_size = batch_size(settings)

    def texts(self, window: Window) -> tuple[str, ...]:
        """The one or two texts that the model reads."""
        return window.short, window.text

    def read(self, inputs: Any) -> Sequence[Any]:
        """The model's result for each row of a batch."""
        raise NotImplementedError

    def results(self, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[Window, Any]]:
        """Each window of the pairs, with its result."""
        batches = list(self._batches(pairs))
        outputs = self._runner.map(lambda batch: self.read(self._encode(batch)), batches)
        for batch, rows in zip(batches, outputs, strict=True):
            yield from zip(batch, rows, strict=True)

    def _batches(self, pairs: Sequence[tuple[str, str]]) -> Iterator[list[Window]]:
        """Windows that together hold every long text whole, batched by length."""
        windows = []
        for whole in self._tokenized([Window(index, *pair, 0) for index, pair in enumerate(pairs)]):
            # Most pairs plainly fit, and are tokenized only this once.
            if len(whole.tokens) <= self._room and len(whole.short.encode()) < self._room // 2:
                windows.append(whole)
            else:
                windows += self._tokenized([*self._windows(whole.pair, whole.short, whole.text)])
        windows.sort(key=lambda window: -len(window.tokens))
        for start in range(0, len(windows), self._batch_size):
            yield windows[start : start + self._batch_size]

    def _encode(self, batch: Sequence[Window]) -> Any:
        """The model's inputs, padded and on its device."""
        tokenizer, rows = self.tokenizer, [window.tokens for window in batch]
        longest = max(map(len, rows))
        for row in rows:
            row.pad(
                longest,
                direction=tokenizer.padding_side,
                pad_id=tokenizer.pad_token_id,
                pad_type_id=tokenizer.pad_token_type_id,
            )
        inputs = {
            name: [getattr(row, field) for row in rows]
            for name, field in _INPUTS.items()
            if name in tokenizer.model_input_names
        }
        return BatchEncoding(inputs, rows, tensor_type="pt").to(self.model.device)

    def _tokenized(self, windows: list[Window]) -> list[Window]:
        if not windows:
            return []
        columns = map(list, zip(*map(self.texts, windows), strict=True))
        rows = self.tokenizer(*columns, verbose=False).encodings
        return [replace(window, tokens=row) for window, row in zip(windows, rows, strict=True)]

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

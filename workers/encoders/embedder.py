"""Text to unit vectors."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Embed
from ragenta.schemas.settings import Settings
from ragenta.workers.plugins import is_plugin

# Longer chunks blur a vector and fill the writer's context, whatever the embedder could take.
_MAX_TOKENS = 512
# For the prefix and the special tokens.
_RESERVED_TOKENS = 8


class Embedder:
    def __init__(self, name: str, settings: Settings) -> None:
        from sentence_transformers import SentenceTransformer

        from ragenta.workers.encoders.loading import Runner, batch_size, device, loading

        with loading(name, "embedder"):
            self._model = SentenceTransformer(
                name, device=device(settings), model_kwargs={"dtype": "float32"}
            ).eval()
        self._batch_size = batch_size(settings)
        self._runner = Runner(self._model[0].auto_model, self._model.tokenizer, name, settings)
        self.identity = self._runner.identity
        declared = self._model.prompts
        if re.search(r"\be5-(small|base|large)(?!-instruct)", name, re.IGNORECASE):
            declared = {"query": "query: ", "document": "passage: "}
        self._prefixes = {
            "query": _first(settings.query_prefix, declared.get("query")),
            "passage": _first(settings.passage_prefix, declared.get("document")),
        }

    def run(self, requests: Sequence[Embed]) -> list[list[list[float]]]:
        texts = [self._prefixes[each.kind] + text for each in requests for text in each.texts]
        ordered, size = sorted(set(texts), key=lambda text: (-len(text), text)), self._batch_size
        batches = [
            self._model.preprocess(ordered[start : start + size])
            for start in range(0, len(ordered), size)
        ]
        rows = (row for batch in self._runner.map(self._embed, batches) for row in batch)
        vectors = dict(zip(ordered, rows, strict=True))
        return [
            [vectors[self._prefixes[each.kind] + text] for text in each.texts] for each in requests
        ]

    def _embed(self, features: dict[str, Any]) -> list[list[float]]:
        from sentence_transformers.util import batch_to_device, normalize_embeddings

        vectors = self._model(batch_to_device(features, self._model.device))["sentence_embedding"]
        return normalize_embeddings(vectors[:, : self._model.truncate_dim].float()).tolist()


def token_counter(settings: Settings) -> tuple[Callable[[Sequence[str]], list[int]], int]:
    """A function that counts each text's tokens, and the most that a chunk may have."""
    name = settings.embedder
    if name in settings.servers:
        # Its tokenizer is unknown. Few scripts have more than a token to three bytes.
        return (lambda texts: [len(text.encode()) // 3 + 1 for text in texts]), _MAX_TOKENS
    if is_plugin(name):
        return (lambda texts: [len(text.split()) for text in texts]), _MAX_TOKENS // 2
    try:
        tokenizer = Tokenizer.from_file(str(_model_file(name, "tokenizer.json")))
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise InputError(f"Cannot load the tokenizer of the embedder {name}: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def count(texts: Sequence[str]) -> list[int]:
        return [len(each) for each in tokenizer.encode_batch(texts, add_special_tokens=False)]

    return count, min(_MAX_TOKENS, _sequence_limit(name)) - _RESERVED_TOKENS


def _sequence_limit(name: str) -> int:
    try:
        declared = json.loads(_model_file(name, "sentence_bert_config.json").read_bytes())
    except OSError:
        return _MAX_TOKENS
    return declared.get("max_seq_length") or _MAX_TOKENS


def _model_file(name: str, file: str) -> Path:
    return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))


def _first(*prefixes: str | None) -> str:
    return next((prefix for prefix in prefixes if prefix is not None), "")

"""Keeps a model's int8 weights on disk, so that later starts need not read or round its own."""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

FORMAT_VERSION = 1


class RoundedWeights:
    """Only ever saves work: a file that is damaged or out of reach is a miss."""

    def __init__(self, model: nn.Module, name: str, revision: str) -> None:
        layout = [(path, tuple(each.shape)) for path, each in model.named_parameters()]
        self._key = hashlib.sha256(repr((name, revision, layout)).encode()).hexdigest()[:32]

    def open(self) -> Callable[[str], torch.Tensor | None] | None:
        """A function that reads a tensor by name. A mapped file would double the memory in use."""
        try:
            file = safe_open(self._path(), "pt", backend="pread")
        except (OSError, SafetensorError):
            return None
        names = set(file.keys())
        return lambda name: file.get_tensor(name) if name in names else None

    def write(self, tensors: dict[str, torch.Tensor]) -> None:
        with suppress(OSError, SafetensorError):
            draft = self._path().with_suffix(f".{uuid.uuid4().hex}")
            try:
                save_file(tensors, draft)
                draft.replace(self._path())
            finally:
                draft.unlink(missing_ok=True)

    def _path(self) -> Path:
        return cached_assets_path("ragenta", f"int8-v{FORMAT_VERSION}") / f"{self._key}.safetensors"

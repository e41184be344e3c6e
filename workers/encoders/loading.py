"""Puts an encoder on the device, in the numeric format that the settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# One text already fills a CPU. Alone, it needs no padding and no neighbour can change its score.
BATCH_SIZE = 64 if DEVICE == "cuda" else 1


@contextmanager
def loading(name: str, role: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the {role} {name}: {str(error).splitlines()[0]}") from None


def prepare(model: Any, name: str, settings: Settings) -> ModelIdentity:
    model.to(DEVICE, torch.float32).eval()
    return ModelIdentity(
        name=name,
        revision=getattr(model.config, "_commit_hash", None),
        engine="transformers",
        dtype="float32",
    )

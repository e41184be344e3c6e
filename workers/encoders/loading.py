"""Puts an encoder on the device, in the numeric format that the settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders.packed import pack
from ragenta.workers.engines import int8
from ragenta.workers.engines.allocator import release_freed_memory
from ragenta.workers.engines.chat import find_revision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# One text already fills a CPU. Alone, it needs no padding and no neighbour can change its score.
BATCH_SIZE = 64 if DEVICE == "cuda" else 1
# In narrower models, rounding the activations costs nearly as much time as int8 saves.
_INT8_WIDTH = 768
# Shows int8 which activations are large.
_SAMPLE = (
    "Who built the harbour, and when?",
    "The harbour of Port Ellery was built in 1896 by Marit Halloran, an engineer from Leeds. It "
    "cost £18,000 (about 2.4 million today) and sheltered 35 boats; most sailed north in winter.",
)


@contextmanager
def loading(name: str, role: str) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the {role} {name}: {str(error).splitlines()[0]}") from None


def prepare(
    model: Any, tokenizer: Any, name: str, settings: Settings, generates: bool = False
) -> ModelIdentity:
    model.eval()
    is_tuned = DEVICE == "cpu" and int8.is_supported() and settings.dtype in ("auto", "int8")
    dtype = "int8" if is_tuned and model.config.hidden_size >= _INT8_WIDTH else "float32"
    if dtype == "int8":
        sample, body = dict(tokenizer(*_SAMPLE, return_tensors="pt")), model
        if generates:
            sample["labels"] = tokenizer("Marit Halloran, in 1896", return_tensors="pt").input_ids
        elif model.config.is_encoder_decoder:
            # A decoder that writes one token costs little and decides much.
            body = model.get_encoder()
        int8.quantize(body, lambda: body(**sample))
        # One tensor that still lies in the checkpoint would keep the whole file mapped.
        for tensor in model.parameters():
            tensor.data = tensor.data.clone()
        release_freed_memory()
    model.to(DEVICE, torch.float32)
    if is_tuned:
        pack(model)
    return ModelIdentity(
        name=name, revision=find_revision(name), engine="transformers", dtype=dtype
    )

"""Puts an encoder on the device, in the numeric format that the settings ask for."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.workers.busy import BUSY
from ragenta.workers.encoders.packed import pack
from ragenta.workers.engines import int8
from ragenta.workers.engines.allocator import release_freed_memory
from ragenta.workers.engines.chat import find_revision
from ragenta.workers.hardware import GIB, usable_gpus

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


def device(settings: Settings) -> str:
    return "cuda" if usable_gpus(settings).cards else "cpu"


def batch_size(settings: Settings) -> int:
    """One text already fills a CPU. Alone, it needs no padding, and no other changes its score."""
    gpus = usable_gpus(settings)
    return 1 if not gpus.cards else 64 if gpus.smallest.free_bytes > 30 * GIB else 16


def prepare(
    model: Any, tokenizer: Any, name: str, settings: Settings, generates: bool = False
) -> ModelIdentity:
    model.eval()
    if device(settings) == "cpu":
        dtype = _prepare_for_cpu(model, tokenizer, settings, generates)
    else:
        dtype = _prepare_for_gpu(model, settings, generates)
    return ModelIdentity(
        name=name, revision=find_revision(name), engine="transformers", dtype=dtype
    )


def _prepare_for_gpu(model: Any, settings: Settings, generates: bool) -> str:
    dtype: str = settings.dtype
    if dtype in ("auto", "int8"):
        dtype = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    # These overflow in float16, as the last layer of T5's feed-forward blocks does.
    kept = set(model._keep_in_fp32_modules or ()) if dtype == "float16" else set()
    for path, tensor in model.named_parameters():
        own = "float32" if kept.intersection(path.split(".")) else dtype
        tensor.data = tensor.data.to(getattr(torch, own))
    model.to(device(settings))
    entry = "generate" if generates else "forward"
    setattr(model, entry, _on_gpu(getattr(model, entry)))
    return dtype


def _on_gpu(run: Callable[..., Any]) -> Callable[..., Any]:
    """Times a model's pass. Its scores and states come out in float32, for exact sums and odds."""

    @functools.wraps(run)
    def timed(*arguments: Any, **options: Any) -> Any:
        with BUSY:
            output = run(*arguments, **options)
            torch.cuda.synchronize()
        for name in ("logits", "start_logits", "end_logits", "last_hidden_state"):
            if torch.is_tensor(getattr(output, name, None)):
                output[name] = output[name].float()
        return output

    return timed


def _prepare_for_cpu(model: Any, tokenizer: Any, settings: Settings, generates: bool) -> str:
    is_tuned = int8.is_supported() and settings.dtype in ("auto", "int8")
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
    model.to("cpu", torch.float32)
    if is_tuned:
        pack(model)
    return dtype

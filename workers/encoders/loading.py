"""Puts an encoder on the device, in the numeric format that the settings ask for."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import transformers

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.workers.busy import BUSY
from ragenta.workers.encoders.shortcuts import take_shortcuts
from ragenta.workers.engines import int8
from ragenta.workers.engines.chat import find_revision
from ragenta.workers.engines.rounded import RoundedWeights
from ragenta.workers.engines.streams import side_by_side
from ragenta.workers.hardware import GIB, usable_gpus

BatchT = TypeVar("BatchT")
ResultT = TypeVar("ResultT")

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


class Runner:
    """Runs a model's passes. A CPU rounds the model to int8 only once it has work."""

    def __init__(
        self, model: Any, tokenizer: Any, name: str, settings: Settings, generates: bool = False
    ) -> None:
        model.eval()
        revision, self._on_cpu = find_revision(name), device(settings) == "cpu"
        self._round: Callable[[], None] | None = None
        if not self._on_cpu:
            dtype = _prepare_for_gpu(model, settings, generates)
        elif int8.is_supported() and settings.dtype in ("auto", "int8"):
            dtype = "int8"
            self._round = functools.partial(_to_int8, model, tokenizer, name, revision, generates)
        else:
            dtype = "float32"
            model.to("cpu", torch.float32)
        self.identity = ModelIdentity(
            name=name, revision=revision, engine="transformers", dtype=dtype
        )

    def map(self, run: Callable[[BatchT], ResultT], batches: Sequence[BatchT]) -> list[ResultT]:
        """`run` may be called from several threads at once."""
        if self._round and batches:
            self._round()
            self._round = None
        run = torch.inference_mode()(run)
        return side_by_side(run, batches) if self._on_cpu else list(map(run, batches))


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


def _to_int8(model: Any, tokenizer: Any, name: str, revision: str, generates: bool) -> None:
    sample, body = dict(tokenizer(*_SAMPLE, return_tensors="pt")), model
    if generates:
        sample["labels"] = tokenizer("Marit Halloran, in 1896", return_tensors="pt").input_ids
    elif model.config.is_encoder_decoder:
        # A decoder that writes one token costs little and decides much.
        body = model.get_encoder()
    int8.quantize(body, lambda: body(**sample), RoundedWeights(body, name, revision))
    model.to("cpu", torch.float32)
    take_shortcuts(model)

"""The default language model: the largest that fits the GPU memory that is free."""

import logging

from ragenta.schemas.settings import Settings
from ragenta.workers.hardware import GIB, Gpus, check_gpus

CPU_MODEL = "ibm-granite/granite-4.0-350m"
# Parameters and layers, largest first.
GPU_MODELS = {
    "tiiuae/Falcon3-10B-Instruct": (10.3e9, 40),
    "tiiuae/Falcon3-7B-Instruct": (7.5e9, 28),
    "tiiuae/Falcon3-3B-Instruct": (3.2e9, 22),
}
# A model of this size gets the large profile.
LARGE_PARAMETERS = 2_500_000_000
# The small profile's 1.7B parameters in 16 bits, and their batches.
SMALL_PROFILE_BYTES = 4.5 * GIB

# The embedder, the rerankers and their process's CUDA context.
_ENCODER_BYTES = GIB
# An engine's activations and CUDA graphs.
_WORKING_BYTES = 2 * GIB
# Twenty passages fit.
_LEAST_CONTEXT = 12_288
# For each token and layer: a key and a value, for four heads that are 256 wide.
_CACHED_NUMBERS = 2 * 4 * 256


def for_hardware(settings: Settings, gpus: Gpus, resumed: str | None = None) -> Settings:
    """With the model and the device filled in. On a GPU, the model `resumed` is kept."""
    check_gpus(settings, gpus)
    kept = resumed if gpus.cards else None
    chosen = {"model": settings.model or kept or default_model(settings, gpus) or None}
    if gpus.cards or gpus.problem:
        chosen["device"] = "cuda" if gpus.cards else "cpu"
    log = logging.getLogger("ragenta")
    if gpus.problem:
        log.warning("Running on the CPU. %s", gpus.problem)
    elif gpus.cards and chosen["model"] != settings.model:
        card = gpus.smallest
        reason = f"for the {card.name} with {card.free_bytes / GIB:.1f} GiB free"
        log.warning("The model is %s, %s.", chosen["model"], "as before" if kept else reason)
    return settings.model_copy(update=chosen)


def default_model(settings: Settings, gpus: Gpus) -> str:
    """An empty name stands for the only model of a server."""
    if settings.engine == "openai":
        return ""
    if not gpus.cards:
        return CPU_MODEL
    encoders = SMALL_PROFILE_BYTES if settings.profile == "small" else _ENCODER_BYTES
    each = settings.gpu_memory_share * (gpus.smallest.free_bytes - encoders) - _WORKING_BYTES
    room = each * (1 if settings.engine == "transformers" else settings.tensor_parallel)
    width = 4 if settings.dtype == "float32" else 2
    context = min(settings.context_tokens, _LEAST_CONTEXT)
    for name, (parameters, layers) in GPU_MODELS.items():
        if width * (parameters + context * layers * _CACHED_NUMBERS) <= room:
            return name
    return CPU_MODEL

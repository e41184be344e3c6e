"""The GPUs that torch can really compute on, found without importing torch here."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings

GIB = 1 << 30
# The small profile's models in 16 bits, and a little to work in.
_LEAST_FREE = 5.5 * GIB


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int


@dataclass(frozen=True)
class Gpus:
    cards: tuple[Gpu, ...] = ()
    # Why a GPU that is installed is not among them.
    problem: str = ""

    @property
    def smallest(self) -> Gpu:
        return min(self.cards, key=lambda card: card.free_bytes)


def usable_gpus(settings: Settings) -> Gpus:
    """Those of this process's GPUs that these settings would use. Memory is as first seen."""
    if settings.device == "cpu":
        return Gpus()
    found = visible_gpus()
    if settings.replicas and found.cards:
        found = Gpus(found.cards[: settings.replicas * settings.tensor_parallel])
    if found.cards and found.smallest.free_bytes < _LEAST_FREE and not asks_for_gpu(settings):
        card = found.smallest
        return Gpus(
            problem=f"The {card.name} has only {card.free_bytes / GIB:.1f} GiB free. Use it anyway "
            "with --device cuda, or choose other GPUs with CUDA_VISIBLE_DEVICES."
        )
    return found


def asks_for_gpu(settings: Settings) -> bool:
    if settings.device == "auto":
        return settings.engine == "vllm" or settings.tensor_parallel > 1
    return settings.device == "cuda"


def check_gpus(settings: Settings, gpus: Gpus) -> None:
    """Raises `InputError` if the settings cannot do without a GPU, and there is none."""
    # With no GPU at all, vLLM may be its CPU build.
    is_needed = settings.device == "cuda" or (asks_for_gpu(settings) and gpus.problem)
    if is_needed and not gpus.cards:
        raise InputError(f"These settings need a CUDA GPU. {gpus.problem or 'There is none.'}")


@functools.cache
def visible_gpus() -> Gpus:
    """Asks torch in a child process, because a CUDA context holds memory until its process ends."""
    has_tool = shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    has_driver = has_tool or Path("/dev/nvidiactl").exists()
    if not has_driver or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Gpus()
    probe = Path(__file__).with_name("gpu_probe.py")
    done = subprocess.run([sys.executable, "-P", probe], capture_output=True, text=True)
    reply = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else "It crashed."
    if isinstance(reply, str):
        return Gpus(
            problem=f"PyTorch cannot use the GPU: {reply.rstrip('.')}. Update the driver, "
            "or install a PyTorch that is built for this driver and card."
        )
    return Gpus(tuple(Gpu(*card) for card in reply))

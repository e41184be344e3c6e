"""What this process may compute on, found without importing torch."""

import functools
import itertools
import os
import shutil
import subprocess


def gpu_count() -> int:
    """The CUDA GPUs that this process may use."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not _installed_gpus():
        return _installed_gpus()
    # CUDA reads the list up to its first entry that names no device, such as -1.
    names = (name.strip() for name in visible.split(","))
    return len(list(itertools.takewhile(_names_a_gpu, names)))


def _names_a_gpu(name: str) -> bool:
    return name.startswith(("GPU-", "MIG-")) or (name.isdigit() and int(name) < _installed_gpus())


@functools.cache
def _installed_gpus() -> int:
    if shutil.which("nvidia-smi") is None:
        return 0
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True)
    return sum(line.startswith("GPU ") for line in listing.stdout.splitlines())

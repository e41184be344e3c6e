"""The probe of the GPUs, run in its own process on a stand-in for torch."""

import os

import pytest

from ragenta.workers.hardware import Gpu, Gpus, visible_gpus

TORCH = """
from types import SimpleNamespace

def fail(message):
    raise RuntimeError(message)

ones = lambda size, device: SimpleNamespace(item=lambda: {kernel})
cuda = SimpleNamespace(
    init=lambda: {start},
    device_count=lambda: 2,
    get_device_name=lambda index: f"Card {{index}}",
    mem_get_info=lambda index: (10 + index, 80),
)
"""


@pytest.fixture
def probe(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run(start="None", kernel="1"):
        (tmp_path / "torch.py").write_text(TORCH.format(start=start, kernel=kernel))
        return visible_gpus.__wrapped__()

    return run


def test_free_memory_is_what_counts(probe):
    assert probe(start="print('A warning.')") == Gpus((Gpu("Card 0", 10), Gpu("Card 1", 11)))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"start": "fail('The NVIDIA driver on your system is too old.')"}, "is too old. Update"),
        ({"kernel": "fail('CUDA error: no kernel image\\nMore.')"}, "no kernel image. Update"),
        ({"start": "exit(3)"}, "crashed"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_none_and_says_why(probe, fault, words):
    found = probe(**fault)
    assert not found.cards and words in found.problem


@pytest.mark.parametrize("visible", ["", "-1"])
def test_hidden_gpus_are_no_problem(probe, monkeypatch, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert probe(start="fail('No CUDA GPUs are available')") == Gpus()
